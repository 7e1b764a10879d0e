#include "jobs.h"

/* clang-format off */
#define STEPS(members, list) "{`format`:1,`form`:`steps`" members ",`steps`:[" list "]}"
#define SUM(name, members, s, work) "{`name`:`" name "`,`aggregate`:`sum`" members \
    PART("work", work) PART("update", "(<" s ",int8> -> <" s ",str>)") "}"
#define PLAIN(name, members) SUM(name, members, "int8", "(<bool,int8> -> int8)")
#define STATE(type) ",`client_state`:{`description`:``" PART("initialize", "( -> " type ")") "}"
#define USES ",`uses_client_state`:true"
#define KEEPER(name, in, out) SUM(name, USES, "int8", "(<bool,int8," in "> -> <int8," out ">)")
#define ONE(members, work) MAPREDUCE(",`aggregate`:`sum`" members PART("work", work) \
    PART("update", "(<int8,int8> -> <int8,str>)"))
#define LOOKUP(members) SELECT(PART("client_keys", "(<bool,int8> -> str[?])") ",`lookup`:{" members "}")
#define TABLE_T "`type`:`float32[2]`,`table`:`t`"
#define WRITES(type) PART("write_back", type)
#define GOOD_WRITE WRITES("(<float32[2],<str,float32>> -> float32[2])")
#define TRAINS(key, lookup) ",`aggregate`:`sum_by_key`" LOOKUP(lookup) \
    PART("work", "(<bool,int8,float32[2]*> -> <" key ",float32>*)") \
    PART("update", "(<int8,<" key ",float32>*> -> <int8,<>>)")
#define TRAINER(lookup) "{`name`:`train`" TRAINS("str", lookup GOOD_WRITE) "}"
#define READER(lookup, type) SUM("read", LOOKUP(lookup), "int8", "(<bool,int8," type "*> -> int8)")

static const char *const step_jobs[][2] = {
    {STEPS("", PLAIN("a", "") "," PLAIN("b-2", ",`every`:10")), NULL},
    {STEPS("", ""), "an array of 1 to 64 steps"},
    {STEPS("", "7"), "steps[0]"},
    {STEPS("", PLAIN("a", "") "," PLAIN("A", "")), "an earlier step is called a too"},
    {STEPS("", PLAIN("a=b", "")), "letters, digits"},
    {STEPS("", PLAIN("a", ",`every`:2")), "some step must run in every round"},
    {STEPS("", PLAIN("a", "") "," PLAIN("b", ",`every`:0")), "step b: \"every\" must be"},
    {STEPS("", PLAIN("a", "") "," PLAIN("b", ",`every`:2.5")), "step b: \"every\" must be"},
    {STEPS("", PLAIN("a", PART("initialize", "( -> int8)"))), "initialize"},
    {STEPS(",`aggregate`:`sum`", PLAIN("a", "")), "aggregate"},
    {STEPS("", PLAIN("a", "") "," SUM("b", "", "int16", "(<bool,int16> -> int8)")), "a.work"},
    {STEPS("", SUM("a", "", "int8[2]", "(<bool,int8[?]> -> int8)") ","
               SUM("b", "", "int8[2]", "(<str,int8[2]> -> int8)")), NULL},
    {STEPS(PART("initialize", "( -> str)"), PLAIN("a", "")), "the result of initialize"},
    {STEPS(PART("stop", "(int8 -> bool)"), PLAIN("a", "")), NULL},
    {STEPS(PART("stop", "(int8 -> int8)"), PLAIN("a", "")), "stop must be bool, but is int8"},
    {ONE(PART("stop", "(str -> bool)"), "(<bool,int8> -> int8)"), "stop"},
    {BROADCAST(PART("client_processing", "(<int8,int8> -> str)") PART("stop", "(int8 -> bool)")), "stop"},
};

static const char *const state_jobs[][2] = {
    {ONE(STATE("str"), "(<bool,int8,str> -> <int8,str>)"), NULL},
    {ONE(STATE("str"), "(<bool,int8> -> <int8,str>)"), "must be <data,context,client state>"},
    {ONE(STATE("str"), "(<bool,int8,str> -> int8)"), "must be <update,client state>"},
    {ONE(STATE("str"), "(<bool,int8,str> -> <int8,bool>)"), "the new client state of work"},
    {ONE(STATE("bool"), "(<bool,int8,str> -> <int8,str>)"), "the result of client_state.initialize"},
    {ONE(",`client_state`:{}", "(<bool,int8,str> -> <int8,str>)"), NULL},
    {STEPS(STATE("int8[1]"), KEEPER("a", "int8[?]", "int8[1]") "," PLAIN("b", "") ","
                             KEEPER("c", "int8[1]", "int8[1]")), NULL},
    {STEPS(STATE("int8[1]"), KEEPER("a", "int8[?]", "int8[?]") "," KEEPER("c", "int8[1]", "int8[1]")),
     "the client state of c.work does not accept the new client state of a.work"},
    {STEPS(STATE("str"), PLAIN("a", "")), "no step has \"uses_client_state\""},
    {STEPS("", KEEPER("a", "str", "str")), "the job has no \"client_state\""},
};

static const char *const table_jobs[][2] = {
    {MAPREDUCE(TRAINS("str", TABLE_T GOOD_WRITE)), NULL},
    {MAPREDUCE(TRAINS("int32", TABLE_T WRITES("(<float32[2],<int32,float32>> -> float32[2])"))),
     "the keys of the lookup are str, but those of work are int32"},
    {MAPREDUCE(TRAINS("str", TABLE_T WRITES("(<float32[2],<str,float32>> -> float32[?])"))),
     "the type of the lookup does not accept the result of write_back"},
    {MAPREDUCE(TRAINS("str", TABLE_T WRITES("(<float32[2],float32> -> float32[2])"))),
     "the total of write_back"},
    {ONE(LOOKUP(TABLE_T GOOD_WRITE), "(<bool,int8,float32[2]*> -> int8)"), "needs the aggregate"},
    {STEPS("", READER("`type`:`float32[2]`,`table`:`T`", "float32[2]") "," TRAINER(TABLE_T)), NULL},
    {STEPS("", TRAINER(TABLE_T) "," READER("`type`:`str`,`table`:`other`", "str")), NULL},
    {STEPS("", TRAINER(TABLE_T) "," READER("`type`:`float32[?]`,`table`:`t`", "float32[?]")),
     "both need the same type"},
    {STEPS("", TRAINER(TABLE_T) "," READER("`type`:`str`,`query`:`q`", "str")),
     "would not see the changes"},
};

#define EARLY(name, members, work, update) "{`name`:`" name "`,`aggregate`:`sum`" members \
    PART("work", work) PART("update", update) "}"
#define BEFORE(list) ",`before`:[" list "]"
#define TO_INT8(members, work) EARLY("early", members, work, "(<str,int8> -> int8)")
#define SIMPLE TO_INT8("", "(<bool,str> -> int8)")
#define KEEPS(kept) TO_INT8(",`keeps`:true", "(<bool,str> -> <int8," kept ">)")
#define AFTER(list, members, work) MAPREDUCE(BEFORE(list) ",`aggregate`:`sum`" members \
    PART("work", work) PART("update", "(<int8,int8> -> <str,bool>)"))
#define KEYS(type) SELECT(PART("client_keys", type) ",`lookup`:{" TABLE_T "}")

static const char *const before_jobs[][2] = {
    {AFTER(SIMPLE, "", "(<bool,int8> -> int8)"), NULL},
    {AFTER(SIMPLE, "", "(<bool,str> -> int8)"), "the context of work does not accept the result of early.update"},
    {AFTER(SIMPLE, PART("initialize", "( -> int8)"), "(<bool,int8> -> int8)"), "the result of initialize"},
    {ONE(BEFORE(SIMPLE), "(<bool,int8> -> int8)"), "does not accept the new state of update"},
    {ONE(",`before`:7", "(<bool,int8> -> int8)"), "must be an array of steps"},
    {ONE(BEFORE("7"), "(<bool,int8> -> int8)"), "before[0]"},
    {ONE(BEFORE(PLAIN("main", "")), "(<bool,int8> -> int8)"), "is called main too"},
    {ONE(BEFORE(PLAIN("a", ",`every`:2")), "(<bool,int8> -> int8)"), "every"},
    {ONE(BEFORE(PLAIN("a", BEFORE(SIMPLE))), "(<bool,int8> -> int8)"), "before"},
    {ONE(BEFORE(TRAINER(TABLE_T)), "(<bool,int8> -> int8)"), "step train: a step in \"before\" changes neither"},
    {ONE(",`keeps`:true", "(<bool,int8> -> <int8,int8>)"), "keeps"},
    {AFTER(KEEPS("int8[2]"), "", "(<bool,int8,int8[?]> -> int8)"), NULL},
    {AFTER(KEEPS("int8[?]"), "", "(<bool,int8,int8[2]> -> int8)"), "the kept value of work does not accept"},
    {AFTER(KEEPS("str"), "", "(<bool,int8> -> int8)"), "must be <data,context,kept value>"},
    {AFTER(TO_INT8(",`keeps`:true", "(<bool,str> -> int8)"), "", "(<bool,int8,str> -> int8)"), "must be <update,kept value>"},
    {AFTER(KEEPS("str"), KEYS("(<bool,int8,str> -> str[?])"), "(<bool,int8,float32[2]*,str> -> int8)"), NULL},
    {AFTER(KEEPS("str"), KEYS("(<bool,int8,bool> -> str[?])"), "(<bool,int8,float32[2]*,str> -> int8)"), "the kept value of client_keys"},
    {AFTER(SIMPLE, KEYS("(<bool,int8,str> -> str[?])"), "(<bool,int8,float32[2]*> -> int8)"), "must be <data,context>"},
    {AFTER(TO_INT8(",`keeps`:true", "(<bool,str,bool> -> <int8,str>)"), STATE("bool"), "(<bool,int8,str> -> <int8,bool>)"), NULL},
    {AFTER(TO_INT8("", "(<bool,str,bool> -> int8)"), STATE("bool"), "(<bool,int8,bool> -> <int8,bool>)"), NULL},
    {BROADCAST(BEFORE(SIMPLE) PART("client_processing", "(<int8,bool> -> str)") PART("server_result", "(int8 -> str)")), NULL},
    {BROADCAST(BEFORE(SIMPLE) PART("client_processing", "(<int8,bool> -> str)") PART("server_result", "(str -> str)")), "server_result does not accept"},
    {ONE(PART("server_result", "(int8 -> str)"), "(<bool,int8> -> int8)"), "server_result"},
    {MAPREDUCE(PART("update", "(<int8,<>> -> <int8,str>)")), NULL},
    {MAPREDUCE(PART("update", "(<int8,int8> -> <int8,str>)")), "must be <> in a job without \"work\""},
};

static const char whole_job[] =
    STEPS(PART("initialize", "( -> int8)") PART("stop", "(int8 -> bool)") STATE("str"),
          TRAINER(TABLE_T) "," KEEPER("keep", "str", "str") ","
          SUM("read", ",`every`:3" LOOKUP(TABLE_T), "int8", "(<bool,int8,float32[2]*> -> int8)"));
/* clang-format on */

static void steps_share_one_state(void **state) {
    (void)state;
    check_jobs(step_jobs, FC_COUNT_OF(step_jobs));
}

static void a_clients_state_fits_every_step_that_uses_it(void **state) {
    (void)state;
    check_jobs(state_jobs, FC_COUNT_OF(state_jobs));
}

static void every_lookup_of_a_trained_table_sees_its_rows(void **state) {
    (void)state;
    check_jobs(table_jobs, FC_COUNT_OF(table_jobs));
}

static void a_step_takes_what_the_one_before_it_hands_on(void **state) {
    (void)state;
    check_jobs(before_jobs, FC_COUNT_OF(before_jobs));
}

static void add_line(const char *line, void *text) {
    fc_buffer_printf(text, "%.*s ", (int)strcspn(line, " :"), line);
}

static void check_whole_job(const fc_job *job) {
    fc_buffer names = {0};
    fc_job_summary(job, add_line, &names);
    assert_string_equal(fc_buffer_text(&names),
                        "train.work train.update train.client_keys train.write_back keep.work "
                        "keep.update read.work read.update read.client_keys initialize stop "
                        "client_state.initialize ");
    fc_buffer_free(&names);
    assert_string_equal(fc_type_compact(job->output_type), "<train=<>,keep=str,read=str>");
    fc_type *without_keep = fc_job_round_type(job, 2);
    assert_string_equal(fc_type_compact(without_keep), "<train=<>,read=str>");
    fc_type_free(without_keep);
    assert_int_equal(job->steps[2].every, 3);
    assert_true(job->steps[1].uses_client_state && !job->steps[2].uses_client_state);
    assert_ptr_equal(fc_job_trained_table(job, job->steps[2].select->table), job->steps[0].select);
}

static void a_job_of_steps_travels_whole(void **state) {
    (void)state;
    fc_error err;
    fc_job *job, *queued;
    fc_buffer encoded = {0};
    assert_ok(load_job(whole_job, &job, &err));
    check_whole_job(job);
    fc_job_encode(job, &encoded);
    assert_ok(fc_job_decode(fc_buffer_bytes(&encoded), &queued, &err));
    check_whole_job(queued);
    fc_buffer_free(&encoded);
    fc_job_free(queued);
    fc_job_free(job);
}

static void the_number_of_steps_is_limited(void **state) {
    (void)state;
    for (int count = FC_MAX_STEPS; count <= FC_MAX_STEPS + 1; count++) {
        fc_buffer list = {0};
        for (int i = 0; i < count; i++)
            fc_buffer_printf(&list, "%s" PLAIN("s%d", ""), i ? "," : "", i);
        char *text = fc_format(STEPS("", "%s"), fc_buffer_text(&list));
        check_jobs((const char *const[][2]){{text, count > FC_MAX_STEPS ? "1 to 64" : NULL}}, 1);
        free(text);
        fc_buffer_free(&list);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        folder_test(steps_share_one_state),
        folder_test(a_clients_state_fits_every_step_that_uses_it),
        folder_test(every_lookup_of_a_trained_table_sees_its_rows),
        folder_test(a_step_takes_what_the_one_before_it_hands_on),
        folder_test(a_job_of_steps_travels_whole),
        folder_test(the_number_of_steps_is_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
