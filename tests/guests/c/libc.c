/* Exercises wasi-libc, and the parts of the header that scale.c leaves out. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorpen.h>

static int ascending(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

TP_FUNCTION(sorted_numbers, TP_DOC("Reads the \"numbers\" in a file — and sorts them.\nIt prints too."),
            TP_ATTRS(TP_ATTR(path, string), TP_ATTR(verbose, bool, TP_DEFAULT(TP_TRUE))),
            TP_RESULTS(TP_TENSOR(numbers, f64, "[n]"))) {
    char path[1024] = "";
    tp_attr(0, path, sizeof path - 1);
    FILE *file = fopen(path, "r");
    if (!file) {
        char text[1200];
        snprintf(text, sizeof text, "cannot open %s: %s", path, strerror(errno));
        return tp_error(TP_REJECTED, text);
    }
    double *numbers = NULL, number;
    uint64_t count = 0;
    while (fscanf(file, "%lf", &number) == 1) {
        numbers = realloc(numbers, (count + 1) * sizeof number);
        if (!numbers) abort();
        numbers[count++] = number;
    }
    fclose(file);
    qsort(numbers, count, sizeof number, ascending);
    /* Without a line's end, so that only the header's flush gets it out. */
    if (tp_attr_bool(1)) printf("read %d numbers", (int)count);
    tp_result(tp_tensor_from(TP_F64, &count, 1, numbers, count * sizeof number, 0));
    free(numbers);
    return TP_OK;
}

enum { CHUNK = 1 << 16 };

typedef struct {
    uint32_t *values;
    size_t count;
} Job;

TP_TASK(context, task, thread) {
    (void)thread;
    Job *job = context;
    size_t end = (task + 1) * CHUNK < job->count ? (task + 1) * CHUNK : job->count;
    for (size_t i = task * CHUNK; i < end; i++) job->values[i] = i * i;
}

/* A region and malloc grow the same memory, and must not overlap. */
TP_FUNCTION(squares, TP_ATTRS(TP_ATTR(count, int)), TP_RESULTS(TP_TENSOR(squares, u32, "[n]"))) {
    uint64_t count = tp_attr_int(0);
    size_t len = count * sizeof(uint32_t);
    Job job = {tp_region_alloc(len, 0), count};
    char *other = malloc(len);
    if (!job.values || !other) return tp_error(TP_FAILED, "there is no memory left");
    tp_parallel_for(&job, (count + CHUNK - 1) / CHUNK);
    explicit_bzero(other, len);
    free(other);
    tp_result(tp_tensor_from(TP_U32, &count, 1, job.values, len, TP_GIVE_REGION));
    return TP_OK;
}

static int64_t offset;

TP_INIT(set_up, TP_ATTRS(TP_ATTR(offset, int))) {
    offset = tp_attr_int(0);
    return TP_OK;
}

TP_FUNCTION(count_values, TP_USES_INIT(set_up), TP_CALLEES("scale"),
            TP_DTYPES(TP_AMONG(T, "bool", "i8")),
            TP_PARAMS(TP_TENSOR(many, T, "*", TP_LIST), TP_BYTES(blob, TP_OPTIONAL),
                      TP_TEXT(note, TP_OPTIONAL), TP_VARIABLE(total, accumulate, bool, "[]", TP_OPTIONAL)),
            TP_ATTRS(TP_ATTR(axes, ints, TP_DEFAULT([1, -2])), TP_ATTR(mode, string, TP_OPTIONAL)),
            TP_RESULTS(TP_TENSOR(count, i64, "[]", TP_ON("/device:CPU:0")))) {
    int64_t count = offset;
    for (uint32_t param = 0; param < 4; param++) count += tp_arg_count(param);
    tp_result(tp_tensor_from(TP_I64, NULL, 0, &count, sizeof count, 0));
    return TP_OK;
}

/* Imports every host call, so that the host checks the type that the header gives each. */
typedef void (*Import)(void);
static Import volatile imports[] = {
    (Import)tp_arg_count, (Import)tp_arg, (Import)tp_attr, (Import)tp_result, (Import)tp_fail,
    (Import)tp_panic, (Import)tp_tensor_info, (Import)tp_tensor_read, (Import)tp_tensor_from,
    (Import)tp_tensor_new, (Import)tp_tensor_write, (Import)tp_tensor_load, (Import)tp_drop,
    (Import)tp_region_alloc, (Import)tp_region_free, (Import)tp_thread_count,
    (Import)tp_parallel_for, (Import)tp_device_count, (Import)tp_device_current,
    (Import)tp_device_name, (Import)tp_call_new, (Import)tp_call_arg, (Import)tp_call_attr,
    (Import)tp_call_start, (Import)tp_call_result, (Import)tp_wait, (Import)tp_call_result_count,
    (Import)tp_error_text, (Import)tp_error_raise, (Import)tp_variable_new,
    (Import)tp_variable_read, (Import)tp_variable_rows, (Import)tp_variable_assign,
    (Import)tp_variable_add, (Import)tp_variable_scatter_add, (Import)tp_has_native_matmul,
    (Import)tp_native_matmul,
};

TP_FUNCTION(import_everything) {
    return imports[0] ? TP_OK : TP_FAILED;
}
