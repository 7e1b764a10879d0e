#include "types/dtype.h"

#include "base/memory.h"
#include "base/text.h"

#include <assert.h>
#include <strings.h>

static const struct {
    const char *name;
    size_t size;
    fc_dtype_class class;
} dtypes[FC_DTYPE_COUNT] = {
    [FC_BOOL] = {"bool", 1, FC_CLASS_BOOL},
    [FC_INT8] = {"int8", 1, FC_CLASS_SIGNED},
    [FC_INT16] = {"int16", 2, FC_CLASS_SIGNED},
    [FC_INT32] = {"int32", 4, FC_CLASS_SIGNED},
    [FC_INT64] = {"int64", 8, FC_CLASS_SIGNED},
    [FC_UINT8] = {"uint8", 1, FC_CLASS_UNSIGNED},
    [FC_UINT16] = {"uint16", 2, FC_CLASS_UNSIGNED},
    [FC_UINT32] = {"uint32", 4, FC_CLASS_UNSIGNED},
    [FC_UINT64] = {"uint64", 8, FC_CLASS_UNSIGNED},
    [FC_FLOAT16] = {"float16", 2, FC_CLASS_FLOAT},
    [FC_FLOAT32] = {"float32", 4, FC_CLASS_FLOAT},
    [FC_FLOAT64] = {"float64", 8, FC_CLASS_FLOAT},
    [FC_BFLOAT16] = {"bfloat16", 2, FC_CLASS_FLOAT},
    [FC_COMPLEX64] = {"complex64", 8, FC_CLASS_COMPLEX},
    [FC_COMPLEX128] = {"complex128", 16, FC_CLASS_COMPLEX},
    [FC_STR] = {"str", 0, FC_CLASS_TEXT},
};

const char *fc_dtype_name(fc_dtype dtype) {
    assert((unsigned)dtype < FC_DTYPE_COUNT);
    return dtypes[dtype].name;
}

size_t fc_dtype_size(fc_dtype dtype) {
    assert((unsigned)dtype < FC_DTYPE_COUNT);
    return dtypes[dtype].size;
}

fc_dtype_class fc_dtype_class_of(fc_dtype dtype) {
    assert((unsigned)dtype < FC_DTYPE_COUNT);
    return dtypes[dtype].class;
}

bool fc_dtype_from_name(fc_bytes name, fc_dtype *dtype) {
    for (size_t i = 0; i < FC_DTYPE_COUNT; i++) {
        if (fc_bytes_equal(name, fc_bytes_of(dtypes[i].name))) {
            *dtype = (fc_dtype)i;
            return true;
        }
    }
    return false;
}

const char *fc_dtype_closest_name(const char *word) {
    /* What older TFF, C, Python and SQL call them. */
    static const struct {
        const char *word;
        fc_dtype dtype;
    } elsewhere[] = {
        {"string", FC_STR},    {"text", FC_STR},       {"boolean", FC_BOOL},
        {"float", FC_FLOAT64}, {"double", FC_FLOAT64}, {"real", FC_FLOAT64},
        {"int", FC_INT64},     {"integer", FC_INT64},  {"long", FC_INT64},
    };
    for (size_t i = 0; i < FC_COUNT_OF(elsewhere); i++) {
        if (strcasecmp(word, elsewhere[i].word) == 0) return dtypes[elsewhere[i].dtype].name;
    }
    const char *names[FC_DTYPE_COUNT];
    for (size_t i = 0; i < FC_DTYPE_COUNT; i++)
        names[i] = dtypes[i].name;
    return fc_text_closest(word, names, FC_DTYPE_COUNT);
}
