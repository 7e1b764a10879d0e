#include "jobs.h"

/* clang-format off */
#define PROCESS(type) PART("client_processing", type)
#define KEYS(type) PART("client_keys", type)
#define TABLE(type) ",`lookup`:{`type`:`" type "`,`table`:`t`}"
#define SELECTING(members) BROADCAST(PROCESS("(<int8,bool,str*> -> str)") SELECT(members))
#define GOOD_KEYS KEYS("(<int8,bool> -> int32[2])")
#define BUILT_IN(name, u, r) MAPREDUCE(",`aggregate`:`" name "`" \
    PART("work", "(<bool,int8> -> " u ")") PART("update", "(<int8," r "> -> <int8,str>)"))
#define DEFAULT(type, value) ",`lookup`:{`type`:`" type "`,`query`:`q`,`default`:" value "}"
#define AGGREGATE(members, u) MAPREDUCE(",`aggregate`:{" members "}" \
    PART("work", "(<bool,int8> -> " u ")") PART("update", "(<int8," u "> -> <int8,<>>)"))
#define WITH_GAPS(name, u) MAPREDUCE(",`aggregate`:`" name "`" \
    SQL_PART("work", "(<bool,int8> -> " u ")") PART("update", "(<int8,int8> -> <int8,str>)"))
#define CUSTOM(zero, update, merged, report) MAPREDUCE( \
    PART("work", "(<bool,int8> -> str)") PART("zero", zero) \
    PART("accumulate", "(<int64," update "> -> int64)") \
    PART("merge", "(<int64,int64> -> " merged ")") PART("report", report) \
    PART("update", "(<int8,float32> -> <int8,str>)"))
#define SECURE(u, r, bitwidth) MAPREDUCE(",`aggregate`:`sum`" \
    PART("work", "(<bool,int8> -> " u ")") PART("update", "(<int8," r "> -> <int8,str>)") \
    PART("secure_sum_bitwidth", "( -> " bitwidth ")") PART("secure_sum_max_input", "( -> <>)") \
    PART("secure_modular_sum_modulus", "( -> <>)"))
#define STATEFUL(first, updated) MAPREDUCE(",`aggregate`:`sum`" \
    PART("initialize", "( -> " first ")") PART("prepare", "(int8[?] -> str)") \
    PART("work", "(<bool,str> -> int8)") PART("update", "(<int8[2],int8> -> " updated ")"))

static const char *const broadcast_jobs[][2] = {
    {BROADCAST(PART("compute_server_context", "(str -> int8[2])")
               PROCESS("(<p=int8[?],q=bool> -> str)")), NULL},
    {BROADCAST(PART("compute_server_context", "(str -> float32[3])")
               PROCESS("(<int32,bool> -> str)")),
     "the context of client_processing does not accept the result of compute_server_context: "
     "int32 is not assignable from float32[3]"},
    {BROADCAST(PROCESS("(int32 -> str)")), "must be <context,data>, but is int32"},
    {BROADCAST(PROCESS("( -> str)")), "client_processing must take a parameter"},
    {BROADCAST(PROCESS("int32")), "expected a function type"},
    {BROADCAST(PROCESS("(<int8,flot32> -> str)")), "did you mean float32?"},
    {BROADCAST(PROCESS("(<int8@SERVER,int8> -> str)")), "int8@SERVER"},
};

static const char *const select_jobs[][2] = {
    {SELECTING(GOOD_KEYS TABLE("str")), NULL},
    {SELECTING(GOOD_KEYS TABLE("str") ",`max_key`:2147483647"), NULL},
    {SELECTING(GOOD_KEYS TABLE("str") ",`max_key`:2147483648"), "from 0 to 2147483647"},
    {SELECTING(GOOD_KEYS TABLE("str") ",`max_key`:-1"), "from 0 to 2147483647"},
    {SELECTING(GOOD_KEYS TABLE("str") PART("max_key", "(int8 -> int64)")),
     "max_key must be int32, but is int64"},
    {SELECTING(GOOD_KEYS TABLE("int8")), "str* is not assignable from int8*"},
    {SELECTING(GOOD_KEYS TABLE("str*")), "lookup cannot form a sequence"},
    {SELECTING(GOOD_KEYS ",`lookup`:{`type`:`str`,`query`:`q`}"), "\"max_key\" is missing"},
    {SELECTING(GOOD_KEYS), "either \"lookup\" or \"select_fn\""},
    {SELECTING(TABLE("str")), "\"client_keys\" is missing"},
    {SELECTING(KEYS("(<int8,bool> -> int64[2])") ",`lookup`:{`type`:`str`,`query`:`q`}"), NULL},
    {SELECTING(KEYS("(<int8,bool> -> str[?])") TABLE("str")), NULL},
    {SELECTING(KEYS("(<int8,bool> -> str[?])") TABLE("str") ",`max_key`:1"), "str keys have no"},
    {SELECTING(KEYS("(<int8,bool> -> uint8[2])") TABLE("str")), "a vector of int32, int64 or str"},
    {SELECTING(KEYS("(<int8,bool> -> str)") TABLE("str")), "a vector of int32, int64 or str"},
    {SELECTING(SQL_PART("client_keys", "(<int8,bool> -> int32[2]?)") TABLE("str")), "must be never missing"},
    {SELECTING(KEYS("(<int8,bool> -> int64[2])") ",`max_key`:0"
               PART("select_fn", "(<int8,int32> -> str)")), "int32[?] for a select_fn"},
    {SELECTING(GOOD_KEYS TABLE("str") SQL_PART("max_key", "(int8 -> int32?)")), "must be int32"},
    {SELECTING(GOOD_KEYS DEFAULT("str", "`none`")), NULL},
    {SELECTING(GOOD_KEYS DEFAULT("str", "null")), "lookup: default: "},
    {SELECTING(GOOD_KEYS DEFAULT("<seats=int8?>", "{`seat`:1}")), "did you mean \"seats\"?"},
    {SELECTING(KEYS("(<int8,str> -> int32[2])") TABLE("str")),
     "the data of client_processing does not accept the data of client_keys"},
    {SELECTING(GOOD_KEYS ",`max_key`:0" PART("select_fn", "(<int8,int32> -> str)")), NULL},
    {SELECTING(GOOD_KEYS ",`max_key`:0" PART("select_fn", "(<int8,int64> -> str)")),
     "the key of select_fn must be int32"},
    {SELECTING(GOOD_KEYS ",`max_key`:0" PART("select_fn", "(<str,int32> -> str)")),
     "the server data of select_fn"},
    {BROADCAST(PROCESS("(<int8,bool> -> str)") SELECT(GOOD_KEYS TABLE("str"))),
     "must be <context,data,selected*>"},
};

static const char *const mapreduce_jobs[][2] = {
    {BUILT_IN("sum", "<int8,<float32[2]>>", "<int8,<float32[?]>>"), NULL},
    {BUILT_IN("sum", "<int8,bool>", "<int8,bool>"), "<int8,bool> holds bool"},
    {BUILT_IN("sum", "int8[?]", "int8[?]"), NULL},
    {BUILT_IN("sum", "int8", "int64"), "aggregate of update does not accept the result of work"},
    {BUILT_IN("mean", "<value=float32[2],weight=int64>", "float32[2]"), NULL},
    {BUILT_IN("mean", "<weight=float32,value=float32>", "float32"), "<value=V,weight=number>"},
    {BUILT_IN("mean", "<value=int32,weight=int64>", "int32"), "only float tensors"},
    {BUILT_IN("mean", "<value=float32,weight=int64[1]>", "float32"), "the weight of work"},
    {BUILT_IN("sum_by_key", "<str,<float32[2]>>*", "<str,<float32[2]>>*"), NULL},
    {BUILT_IN("sum_by_key", "<float32,int8>*", "<float32,int8>*"), "the key of work"},
    {BUILT_IN("sum_by_key", "<int8,str>*", "<int8,str>*"), "only numeric tensors"},
    {AGGREGATE("`name`:`sum_by_key`,`key_fields`:2", "<str,bool>*"), NULL},
    {AGGREGATE("`name`:`sum_by_key`,`key_fields`:3", "<str,bool>*"), "has only 2"},
    {AGGREGATE("`name`:`sum_by_key`,`key_fields`:0", "<str,int8>*"), "an integer, 1 or more"},
    {AGGREGATE("`name`:`sum_by_key`,`key_fields`:2", "<str,float32>*"), "the key of work"},
    {AGGREGATE("`name`:`sum_by_key`", "<str,str>*"), "only numeric tensors"},
    {AGGREGATE("`name`:`sum`,`key_fields`:1", "int8"), "only sum_by_key has"},
    {AGGREGATE("`name`:`sum`,`unchecked`:true", "int8"), NULL},
    {AGGREGATE("`name`:`min`,`unchecked`:true", "int8"), "only a sum can be"},
    {AGGREGATE("`name`:`min`", "<int8,float16[2]>"), NULL},
    {AGGREGATE("`name`:`max`", "complex64"), "only integer or float tensors"},
    {WITH_GAPS("max", "<int8,<int8?>>"), "may not hold missing values"},
    {WITH_GAPS("sum", "int8[2]?"), "as coalesce(x, 0) does"},
    {WITH_GAPS("sum_by_key", "<str?,int8>*"), "may not hold missing values"},
    {WITH_GAPS("mean", "<float32,int8?>"), "may not hold missing values"},
    {BUILT_IN("sum_by_key", "int8*", "int8*"), "a sequence of structs"},
    {BUILT_IN("meen", "int8", "int8"), "did you mean \"mean\"?"},
    {CUSTOM("( -> int64)", "str", "int64", "(int64 -> float32)"), NULL},
    {CUSTOM("(<> -> int64)", "str", "int64", "(int64 -> float32)"), "zero must be absent"},
    {CUSTOM("( -> int32)", "str", "int64", "(int64 -> float32)"), "accept the result of zero"},
    {CUSTOM("( -> int64)", "bool", "int64", "(int64 -> float32)"), "accept the result of work"},
    {CUSTOM("( -> int64)", "str", "int32", "(int64 -> float32)"), "accept the result of merge"},
    {CUSTOM("( -> int64)", "str", "int64", "(int32 -> float32)"), "the parameter of report"},
    {CUSTOM("( -> int64)", "str", "int64", "(int64 -> str)"), "accept the result of report"},
    {SECURE("<int8,<int32[2],int8>,<>,<>>", "<int8,<int32[2],int8>,<>,<>>", "int32"), NULL},
    {SECURE("<int8,<int32[2],int8>,<>,<>>", "<int8,<int32[2],int8>,<>,<>>", "<int8,int8>"), NULL},
    {SECURE("<int8,int32,<>,<>>", "<int8,int32,<>,<>>", "<>"), "must be one integer"},
    {SECURE("<int8,float32,<>,<>>", "<int8,float32,<>,<>>", "int32"), "only integer tensors"},
    {SECURE("<int8,int32,<>,<>>", "<int8,int64,<>,<>>", "int32"), "the V1 of update"},
    {SECURE("int8", "int8", "int32"), "must be <U,V1,V2,V3>"},
    {STATEFUL("int8[2]", "<int8[2],str>"), NULL},
    {STATEFUL("int8[3]", "<int8[2],str>"), "does not accept the result of initialize"},
    {STATEFUL("int8[2]", "<int8[?],str>"), "does not accept the new state of update"},
    {STATEFUL("int8[2]", "int8[2]"), "must be <state,output>"},
    {MAPREDUCE(PART("work", "(<bool,int8> -> str)")), "\"update\" is missing"},
};
/* clang-format on */

static void context_must_reach_the_client(void **state) {
    (void)state;
    check_jobs(broadcast_jobs, FC_COUNT_OF(broadcast_jobs));
}

static void select_must_fit(void **state) {
    (void)state;
    check_jobs(select_jobs, FC_COUNT_OF(select_jobs));
}

static void reductions_must_fit(void **state) {
    (void)state;
    check_jobs(mapreduce_jobs, FC_COUNT_OF(mapreduce_jobs));
}

static void the_state_takes_its_narrowest_type(void **state) {
    (void)state;
    fc_error err;
    fc_job *job;
    assert_ok(load_job(STATEFUL("int8[2]", "<int8[2],float32>"), &job, &err));
    assert_string_equal(fc_type_compact(job->server_type), "int8[2]");
    assert_string_equal(fc_type_compact(job->steps[0].context_type), "str");
    assert_string_equal(fc_type_compact(job->steps[0].data_type), "bool");
    assert_string_equal(fc_type_compact(job->steps[0].result_type), "int8");
    assert_string_equal(fc_type_compact(job->output_type), "float32");
    assert_int_equal(job->steps[0].context_index, 1);
    assert_int_equal(job->steps[0].data_index, 0);
    fc_job_free(job);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(context_must_reach_the_client),
        folder_test(select_must_fit),
        folder_test(reductions_must_fit),
        folder_test(the_state_takes_its_narrowest_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
