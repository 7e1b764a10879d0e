#include "commands.h"
#include "privacy/accountant.h"

#include <math.h>

typedef struct epsilon_settings {
    fc_optional_number noise_multiplier, epsilon;
    double sample_rate, delta;
    int64_t rounds;
} epsilon_settings;

#define AT(member) offsetof(epsilon_settings, member)

static const fc_option options[] = {
    {"--noise-multiplier", FC_OPTION_OPTIONAL_NUMBER, AT(noise_multiplier), "Z",
     .help = "print the epsilon that this noise spends"},
    {"--epsilon", FC_OPTION_OPTIONAL_NUMBER, AT(epsilon), "E",
     .help = "or print the least noise multiplier that spends no more than this"},
    {"--delta", FC_OPTION_NUMBER, AT(delta), "D", .required = true,
     .help = "the delta of the guarantee; usually below 1 / the number of clients"},
    {"--sample-rate", FC_OPTION_NUMBER, AT(sample_rate), "Q", .fallback = "1",
     .help = "each client's chance to be in a round; leave it at 1 for --cohort"},
    {"--rounds", FC_OPTION_INTEGER, AT(rounds), "N", .fallback = "1", .min = 1,
     .help = "how many rounds"},
    {0},
};

static fc_status check(const epsilon_settings *settings, fc_error *err) {
    if (settings->noise_multiplier.is_given == settings->epsilon.is_given)
        return fc_fail(err, FC_ERR_INPUT, "give either --noise-multiplier or --epsilon");
    if (settings->noise_multiplier.is_given && settings->noise_multiplier.value <= 0)
        return fc_fail(err, FC_ERR_INPUT, "--noise-multiplier: expected a number above 0");
    if (settings->epsilon.is_given && settings->epsilon.value <= 0)
        return fc_fail(err, FC_ERR_INPUT, "--epsilon: expected a number above 0");
    if (settings->sample_rate <= 0 || settings->sample_rate > 1)
        return fc_fail(err, FC_ERR_INPUT, "--sample-rate: expected a number above 0, up to 1");
    if (settings->delta <= 0 || settings->delta >= 1)
        return fc_fail(err, FC_ERR_INPUT, "--delta: expected a number above 0 and below 1");
    return FC_OK;
}

static fc_status print_epsilon(const epsilon_settings *settings, fc_error *err) {
    fc_privacy_event event = {settings->noise_multiplier.value, settings->sample_rate,
                              (uint64_t)settings->rounds};
    fc_accountant *accountant = fc_accountant_new();
    double epsilon = fc_accountant_epsilon(accountant, &event, 1, settings->delta);
    fc_accountant_free(accountant);
    if (isinf(epsilon))
        return fc_fail(err, FC_ERR_INPUT, "--noise-multiplier: too small for a finite epsilon");
    printf("%g\n", epsilon);
    return FC_OK;
}

static fc_status print_noise(const epsilon_settings *settings, fc_error *err) {
    double noise = fc_accountant_noise_multiplier(settings->epsilon.value, settings->sample_rate,
                                                  (uint64_t)settings->rounds, settings->delta);
    if (isinf(noise))
        return fc_fail(err, FC_ERR_INPUT, "--epsilon: no noise multiplier up to 1e9 reaches it");
    printf("%g\n", noise);
    return FC_OK;
}

static fc_status epsilon(const void *untyped, fc_words operands, fc_error *err) {
    const epsilon_settings *settings = untyped;
    (void)operands;
    fc_status status = check(settings, err);
    if (status != FC_OK) return status;
    return settings->epsilon.is_given ? print_noise(settings, err) : print_epsilon(settings, err);
}

const fc_command fc_command_epsilon = {
    .name = "epsilon",
    .summary = "Print the privacy that a noise multiplier spends, or the noise for an epsilon",
    .usage = "(--noise-multiplier Z | --epsilon E) --delta D [OPTIONS]",
    .description =
        "Accounts for one private sum or mean in each round, where neighbouring inputs differ\n"
        "by adding or removing one client. The number is rounded up, so it is safe to use.",
    .example =
        "fedcast epsilon --noise-multiplier 1.3 --sample-rate 0.004 --rounds 3750 --delta 1e-5\n"
        "fedcast epsilon --epsilon 2 --sample-rate 0.01 --rounds 1000 --delta 1e-6",
    .groups = (const fc_option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(epsilon_settings),
    .run = epsilon,
};
