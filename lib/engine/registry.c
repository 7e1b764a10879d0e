#include "engine/registry.h"

const fc_engine *const fc_engines[FC_ENGINE_COUNT] = {
    [FC_ENGINE_SQL] = &fc_sql_engine,
    [FC_ENGINE_NATIVE] = &fc_native_engine,
    [FC_ENGINE_TENSORFLOW] = &fc_tensorflow_engine,
    [FC_ENGINE_PYTHON] = &fc_python_engine,
};
