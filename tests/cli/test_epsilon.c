#include "base/memory.h"
#include "support/cli.h"

static double number_from(const char *const *arguments) {
    char *text = fc_test_run_ok(arguments, NULL), *end;
    double number = strtod(text, &end);
    assert_string_equal(end, "\n");
    free(text);
    return number;
}

/* dp-accounting gives 0.83359, and the closed form 4.377178. */
static void it_prints_epsilon_alone_rounded_up(void **state) {
    (void)state;
    double sampled = number_from(ARGS("epsilon", "--noise-multiplier", "1.3", "--sample-rate",
                                      "0.004", "--rounds", "3750", "--delta", "1e-5"));
    assert_true(sampled > 0.8335 && sampled < 0.835);
    assert_true(number_from(ARGS("epsilon", "--noise-multiplier", "1", "--delta", "1e-5")) ==
                4.37718);
}

/* python-dp gives 3.73063. */
static void it_prints_the_noise_for_an_epsilon(void **state) {
    (void)state;
    assert_true(number_from(ARGS("epsilon", "--epsilon", "1", "--delta", "1e-5")) == 3.731);
    assert_true(number_from(ARGS("epsilon", "--epsilon", "0.8345", "--sample-rate", "0.004",
                                 "--rounds", "3750", "--delta", "1e-5")) == 1.3);
}

static void bad_numbers_are_refused_by_name(void **state) {
    const struct {
        const char *const *arguments;
        const char *words;
    } cases[] = {
        {ARGS("epsilon", "--delta=1e-5"), "either --noise-multiplier or --epsilon"},
        {ARGS("epsilon", "--delta=1e-5", "--epsilon=1", "--noise-multiplier=1"), "either"},
        {ARGS("epsilon", "--epsilon=1"), "--delta"},
        {ARGS("epsilon", "--epsilon=1", "--delta=0"), "--delta: expected"},
        {ARGS("epsilon", "--epsilon=1", "--delta=1"), "--delta: expected"},
        {ARGS("epsilon", "--delta=1e-5", "--epsilon=0"), "--epsilon: expected"},
        {ARGS("epsilon", "--delta=1e-50", "--epsilon=1e-20"), "no noise multiplier up to"},
        {ARGS("epsilon", "--delta=1e-5", "--noise-multiplier=0"), "--noise-multiplier: expected"},
        {ARGS("epsilon", "--delta=1e-5", "--noise-multiplier=1e-200"), "too small"},
        {ARGS("epsilon", "--delta=1e-5", "--epsilon=1", "--sample-rate=0"), "--sample-rate: "},
        {ARGS("epsilon", "--delta=1e-5", "--epsilon=1", "--sample-rate=1.01"), "--sample-rate: "},
        {ARGS("epsilon", "--delta=1e-5", "--epsilon=1", "--rounds=0"), "--rounds"},
    };
    (void)state;
    for (size_t i = 0; i < FC_COUNT_OF(cases); i++)
        fc_test_run_fails(cases[i].arguments, NULL, 2, cases[i].words);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_prints_epsilon_alone_rounded_up),
        cmocka_unit_test(it_prints_the_noise_for_an_epsilon),
        cmocka_unit_test(bad_numbers_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
