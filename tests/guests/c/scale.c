#include <stdlib.h>
#include <tensorpen.h>

TP_FUNCTION(scale, TP_DOC("Multiplies each element by `by`."),
            TP_PARAMS(TP_TENSOR(x, f32, "[...]")),
            TP_ATTRS(TP_ATTR(by, float, TP_DEFAULT(2.0))),
            TP_RESULTS(TP_TENSOR(y, f32, "[...]"))) {
    tp_id x = tp_arg(0, 0);
    tp_info info = tp_describe(x);
    if (info.count > 1 << 28) return tp_error(TP_REJECTED, "x has too many elements");
    size_t len = info.count * sizeof(float);
    float *values = malloc(len), by = tp_attr_float(0);
    if (len && !values) return tp_error(TP_FAILED, "there is no memory left");
    tp_tensor_read(x, 0, values, len);
    for (size_t i = 0; i < info.count; i++) values[i] *= by;
    tp_result(tp_tensor_from(TP_F32, info.dims, info.rank, values, len, 0));
    free(values);
    return TP_OK;
}
