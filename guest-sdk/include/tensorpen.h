/* Write tensorpen functions in C or C++, with clang for wasm32. docs/abi.md describes each host
 * call, and docs/functions.md has an example. With wasi-libc, link with -mexec-model=reactor.
 * Names that end in an underscore are internal, and any release may change them.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef TENSORPEN_H
#define TENSORPEN_H

#include <stddef.h>
#include <stdint.h>
#if defined(__wasi__) && __STDC_HOSTED__
#include <stdio.h>
#define TP_FLUSH_() fflush(stdout)
#else
#define TP_FLUSH_() ((void)0)
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Names a tensor, a variable or a nested call until it is dropped or the call ends. */
typedef int64_t tp_id;

/* What a function returns. Only tp_wait gives TP_STOPPED. */
enum { TP_OK = 0, TP_REJECTED = 1, TP_FAILED = 2, TP_STOPPED = 3 };

enum {
    TP_F32 = 1, TP_U8 = 2, TP_I8 = 3, TP_U16 = 4, TP_I16 = 5, TP_I32 = 6, TP_I64 = 7, TP_BOOL = 9,
    TP_F16 = 10, TP_F64 = 11, TP_U32 = 12, TP_U64 = 13, TP_BF16 = 16
};

enum {
    TP_ATTR_INT = 1, TP_ATTR_FLOAT = 2, TP_ATTR_BOOL = 3, TP_ATTR_STRING = 4,
    TP_ATTR_INTS = 5, TP_ATTR_FLOATS = 6, TP_ATTR_BOOLS = 7, TP_ATTR_STRINGS = 8
};

/* The flags of tp_region_alloc, tp_tensor_load, tp_tensor_from and tp_native_matmul. */
enum { TP_ZEROED = 1, TP_KEEP_ID = 1, TP_GIVE_REGION = 1, TP_ACCUMULATE = 1 };

enum { TP_MAX_RANK = 64, TP_REGION_BLOCK = 2 << 20, TP_MAX_NATIVE_MATMUL_SIZE = 512 };

/* ---- Declaring a function ----
 *
 *     TP_FUNCTION(name, TP_DOC("..."), TP_PARAMS(...), TP_ATTRS(...), TP_RESULTS(...)) {
 *         ...
 *         return TP_OK;
 *     }
 *
 * Each part may be left out. Every string is a single literal. */
#define TP_FUNCTION(name, ...) TP_ENTRY_(name, #name, "abi": 1 __VA_OPT__(,) __VA_ARGS__)
/* Runs once in each instance, on what was bound to a function that has TP_USES_INIT(name). */
#define TP_INIT(name, ...) TP_ENTRY_(name, #name, "abi": 1, "role": "init" __VA_OPT__(,) __VA_ARGS__)

#define TP_DOC(text) "doc": text
#define TP_PARAMS(...) "params": [__VA_ARGS__]
#define TP_ATTRS(...) "attrs": [__VA_ARGS__]
#define TP_RESULTS(...) "results": [__VA_ARGS__]
/* TP_CALLEES("gradient", "model") */
#define TP_CALLEES(...) "callees": [__VA_ARGS__]
#define TP_USES_INIT(name) "init": #name
/* TP_DTYPES(TP_AMONG(T, "f32", "f64")) */
#define TP_DTYPES(...) "dtypes": {__VA_ARGS__}
#define TP_AMONG(variable, ...) #variable: [__VA_ARGS__]

/* Parameters and results, as in TP_TENSOR(x, f32, "[n, 3]"). TP_OPTIONAL or TP_LIST may follow. */
#define TP_TENSOR(name, dtype, shape, ...) \
    {"name": #name, "dtype": #dtype, "shape": shape __VA_OPT__(,) __VA_ARGS__}
#define TP_BYTES(name, ...) {"name": #name, "kind": "bytes" __VA_OPT__(,) __VA_ARGS__}
#define TP_TEXT(name, ...) {"name": #name, "kind": "text" __VA_OPT__(,) __VA_ARGS__}
/* The access is read, accumulate or mut. */
#define TP_VARIABLE(name, access, dtype, shape, ...) \
    {"name": #name, "kind": "variable", "access": #access, "dtype": #dtype, "shape": shape \
     __VA_OPT__(,) __VA_ARGS__}
#define TP_OPTIONAL "optional": TP_TRUE
#define TP_LIST "list": TP_TRUE
/* For a result: the device on which it lands, as in TP_ON("CPU:1"). */
#define TP_ON(name) "device": name

/* An attribute, as in TP_ATTR(k, int, TP_DEFAULT(1)). TP_OPTIONAL may stand for the default. */
#define TP_ATTR(name, type, ...) {"name": #name, "type": #type __VA_OPT__(,) __VA_ARGS__}
/* The value is JSON, such as 0.5, "same" or [1, 2], with TP_TRUE and TP_FALSE for bools. */
#define TP_DEFAULT(...) "default": __VA_ARGS__
/* In halves, since <stdbool.h> would turn the whole words into 1 and 0. */
#define TP_TRUE TP_SAME_(tr)TP_SAME_(ue)
#define TP_FALSE TP_SAME_(fal)TP_SAME_(se)

#define TP_SAME_(token) token
#define TP_QUOTE_(...) #__VA_ARGS__
#define TP_QUOTE_AGAIN_(...) TP_QUOTE_(__VA_ARGS__)
/* Only assembly can write a custom section. The JSON is quoted for it, and then again for C. */
#define TP_ENTRY_(name, quoted_name, ...) \
    __asm__(".section .custom_section.tensorpen,\"\",@\n.ascii " \
            TP_QUOTE_AGAIN_(TP_QUOTE_({"name": quoted_name, __VA_ARGS__})) \
            "\n.text\n"); \
    static int32_t tp_body_##name##_(void); \
    int32_t tp_export_##name##_(void); \
    __attribute__((export_name("tensorpen:" quoted_name))) int32_t tp_export_##name##_(void) { \
        int32_t status = tp_body_##name##_(); \
        TP_FLUSH_(); \
        return status; \
    } \
    static int32_t tp_body_##name##_(void)

/* Defines what tp_parallel_for runs. To get more than one thread, link with
 * -Wl,--export=__stack_pointer. A task must not allocate or print, and of the host calls has
 * only tp_panic and tp_native_matmul. */
#define TP_TASK(context, task, thread) \
    void tp_task_(void *, uint32_t, uint32_t); \
    __attribute__((export_name("tensorpen_task"))) \
    void tp_task_(void *context, uint32_t task, uint32_t thread)

/* ---- Host calls ---- */

#define TP_IMPORT_(result, name, ...) \
    __attribute__((import_module("tensorpen_v1"), import_name(#name))) result tp_##name(__VA_ARGS__)

TP_IMPORT_(uint32_t, arg_count, uint32_t param);
TP_IMPORT_(tp_id, arg, uint32_t param, uint32_t index);
TP_IMPORT_(int32_t, attr, uint32_t index, void *out, size_t capacity);
TP_IMPORT_(void, result, tp_id tensor);
TP_IMPORT_(void, fail, const char *text, size_t len);
TP_IMPORT_(__attribute__((noreturn)) void, panic, const char *text, size_t len, const char *at,
           size_t at_len);

TP_IMPORT_(uint32_t, tensor_info, tp_id id, uint32_t *dtype, uint64_t *dims, uint32_t capacity);
TP_IMPORT_(void, tensor_read, tp_id tensor, uint64_t offset, void *out, size_t len);
TP_IMPORT_(tp_id, tensor_from, uint32_t dtype, const uint64_t *dims, uint32_t rank,
           const void *data, size_t len, uint32_t flags);
TP_IMPORT_(tp_id, tensor_new, uint32_t dtype, const uint64_t *dims, uint32_t rank);
TP_IMPORT_(void, tensor_write, tp_id draft, uint64_t offset, const void *data, size_t len);
TP_IMPORT_(void *, tensor_load, tp_id tensor, uint32_t flags, uint32_t *shared);
TP_IMPORT_(void, drop, tp_id id);

TP_IMPORT_(void *, region_alloc, size_t len, uint32_t flags);
TP_IMPORT_(void, region_free, void *region);

TP_IMPORT_(uint32_t, thread_count, void);
TP_IMPORT_(void, parallel_for, void *context, uint32_t tasks);

TP_IMPORT_(uint32_t, has_native_matmul, void);
TP_IMPORT_(void, native_matmul, size_t m, size_t k, size_t n, const float *a, size_t a_row_stride,
           size_t a_col_stride, const float *b, size_t b_row_stride, size_t b_col_stride,
           float *out, size_t out_row_stride, uint32_t flags);

TP_IMPORT_(uint32_t, device_count, void);
TP_IMPORT_(uint32_t, device_current, void);
TP_IMPORT_(size_t, device_name, uint32_t index, char *out, size_t capacity);
TP_IMPORT_(tp_id, call_new, const char *name, size_t name_len);
TP_IMPORT_(void, call_arg, tp_id call, const char *name, size_t name_len, tp_id value);
TP_IMPORT_(void, call_attr, tp_id call, const char *name, size_t name_len, uint32_t type,
           const void *value, size_t len);
TP_IMPORT_(void, call_start, tp_id call, const char *device, size_t device_len);
TP_IMPORT_(tp_id, call_result, tp_id call, uint32_t index);
TP_IMPORT_(int32_t, wait, tp_id id);
TP_IMPORT_(uint32_t, call_result_count, tp_id call);
TP_IMPORT_(size_t, error_text, tp_id id, char *out, size_t capacity);
TP_IMPORT_(void, error_raise, tp_id id);

TP_IMPORT_(tp_id, variable_new, tp_id tensor);
TP_IMPORT_(tp_id, variable_read, tp_id variable);
TP_IMPORT_(tp_id, variable_rows, tp_id variable, tp_id rows);
TP_IMPORT_(void, variable_assign, tp_id variable, tp_id value);
TP_IMPORT_(void, variable_add, tp_id variable, tp_id value);
TP_IMPORT_(void, variable_scatter_add, tp_id variable, tp_id rows, tp_id values);

/* ---- Conveniences ---- */

/* Sets the error's text: return tp_error(TP_REJECTED, "x must not be empty"); */
static inline int32_t tp_error(int32_t status, const char *text) {
    tp_fail(text, __builtin_strlen(text));
    return status;
}

/* The value of an int, float or bool attribute, or 0 if it has none. */
static inline int64_t tp_attr_int(uint32_t index) {
    int64_t value = 0;
    tp_attr(index, &value, sizeof value);
    return value;
}

static inline double tp_attr_float(uint32_t index) {
    double value = 0;
    tp_attr(index, &value, sizeof value);
    return value;
}

static inline int tp_attr_bool(uint32_t index) {
    return tp_attr_int(index) != 0;
}

/* What a tensor or a variable holds. */
typedef struct {
    uint32_t dtype, rank;
    uint64_t dims[TP_MAX_RANK];
    /* The number of elements. It may be more than a size_t holds. */
    uint64_t count;
} tp_info;

static inline tp_info tp_describe(tp_id id) {
    tp_info info;
    info.rank = tp_tensor_info(id, &info.dtype, info.dims, TP_MAX_RANK);
    info.count = 1;
    for (uint32_t axis = 0; axis < info.rank; axis++) info.count *= info.dims[axis];
    return info;
}

#ifdef __cplusplus
}
#endif
#endif
