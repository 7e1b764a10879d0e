#include "privacy/ledger.h"

#include "base/memory.h"

#include <jansson.h>
#include <math.h>

enum { FORMAT = 1 };

#define MOST_COUNT (INT64_C(1) << 48)

static bool read_event(json_t *item, fc_privacy_event *event) {
    json_int_t count;
    if (json_unpack(item, "{sF sF sI !}", "noise_multiplier", &event->noise_multiplier,
                    "sample_rate", &event->sample_rate, "count", &count) != 0)
        return false;
    event->count = (uint64_t)count;
    return event->noise_multiplier > 0 && event->sample_rate > 0 && event->sample_rate <= 1 &&
           count > 0 && count <= MOST_COUNT;
}

static bool are_clips(json_t *clips) {
    for (void *at = json_object_iter(clips); at; at = json_object_iter_next(clips, at)) {
        const double clip = json_number_value(json_object_iter_value(at));
        if (clip < FC_LEAST_CLIP || clip > FC_MOST_CLIP) return false;
    }
    return !clips || json_is_object(clips);
}

static bool read_members(json_t *root, fc_ledger *ledger) {
    json_t *rounds, *clips = NULL;
    json_int_t format, selections = 0;
    if (json_unpack(root, "{sI so s?I s?F s?o !}", "format", &format, "rounds", &rounds,
                    "selections", &selections, "selection_delta", &ledger->selection_delta, "clips",
                    &clips) != 0 ||
        !json_is_array(rounds) || json_array_size(rounds) > FC_MAX_LEDGER_EVENTS)
        return false;
    ledger->selections = selections;
    ledger->clips = json_incref(clips);
    for (; ledger->event_count < json_array_size(rounds); ledger->event_count++) {
        if (!read_event(json_array_get(rounds, ledger->event_count),
                        &ledger->events[ledger->event_count]))
            return false;
    }
    return selections >= 0 && selections <= MOST_COUNT && ledger->selection_delta >= 0 &&
           are_clips(clips);
}

fc_status fc_ledger_parse(fc_bytes text, fc_ledger *ledger, fc_error *err) {
    *ledger = (fc_ledger){0};
    if (text.size == 0) return FC_OK;
    json_t *root = text.size <= FC_MAX_LEDGER_BYTES ? json_loadb((const char *)text.data, text.size,
                                                                 JSON_REJECT_DUPLICATES, NULL)
                                                    : NULL;
    const json_int_t format = json_integer_value(json_object_get(root, "format"));
    const bool is_whole = format == FORMAT && read_members(root, ledger);
    json_decref(root);
    if (is_whole) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "the record of spent privacy is %s",
                   format > FORMAT ? "from a newer fedcast" : "damaged");
}

static int append(const char *text, size_t size, void *out) {
    fc_buffer_append(out, text, size);
    return 0;
}

void fc_ledger_write(const fc_ledger *ledger, fc_buffer *out) {
    json_t *rounds = json_array();
    for (size_t i = 0; i < ledger->event_count; i++) {
        const fc_privacy_event *event = &ledger->events[i];
        json_array_append_new(rounds,
                              json_pack("{sf sf sI}", "noise_multiplier", event->noise_multiplier,
                                        "sample_rate", event->sample_rate, "count",
                                        (json_int_t)event->count));
    }
    json_t *root = json_pack("{si so sI sf sO*}", "format", FORMAT, "rounds", rounds, "selections",
                             (json_int_t)ledger->selections, "selection_delta",
                             ledger->selection_delta, "clips", ledger->clips);
    if (!root) fc_out_of_memory("the record of spent privacy", 0);
    json_dump_callback(root, append, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(root);
}

void fc_ledger_free(fc_ledger *ledger) {
    json_decref(ledger->clips);
    ledger->clips = NULL;
}

/* Past the last event if there is none of that kind. */
static fc_privacy_event *find_kind(fc_ledger *ledger, const fc_privacy_event *kind) {
    fc_privacy_event *event = ledger->events, *const end = event + ledger->event_count;
    while (event < end && (event->noise_multiplier != kind->noise_multiplier ||
                           event->sample_rate != kind->sample_rate))
        event++;
    return event;
}

static void add_event(fc_ledger *ledger, fc_privacy_event added) {
    fc_privacy_event *event = find_kind(ledger, &added);
    const bool is_new = event == ledger->events + ledger->event_count;
    if (is_new && ledger->event_count < FC_MAX_LEDGER_EVENTS) {
        ledger->events[ledger->event_count++] = added;
        return;
    }
    if (is_new) event--;
    event->noise_multiplier = fmin(event->noise_multiplier, added.noise_multiplier);
    event->sample_rate = fmax(event->sample_rate, added.sample_rate);
    event->count += added.count;
}

void fc_ledger_spend(fc_ledger *ledger, double noise_multiplier, double sample_rate) {
    add_event(ledger, (fc_privacy_event){noise_multiplier, sample_rate, 1});
}

void fc_ledger_include(fc_ledger *ledger, const fc_ledger *other) {
    fc_ledger before = *ledger;
    for (size_t i = 0; i < other->event_count; i++) {
        fc_privacy_event lacking = other->events[i];
        const fc_privacy_event *own = find_kind(&before, &lacking);
        if (own < before.events + before.event_count)
            lacking.count -= FC_MIN(lacking.count, own->count);
        if (lacking.count > 0) add_event(ledger, lacking);
    }
    ledger->selections = FC_MAX(ledger->selections, other->selections);
    ledger->selection_delta = fmax(ledger->selection_delta, other->selection_delta);
    if (!ledger->clips) ledger->clips = json_incref(other->clips);
}

double fc_ledger_select(fc_ledger *ledger, double delta) {
    const double n = (double)++ledger->selections, share = delta / 2 / (n * (n + 1));
    ledger->selection_delta = nextafter(ledger->selection_delta + share, INFINITY);
    return share;
}

double fc_ledger_epsilon(const fc_ledger *ledger, fc_accountant *accountant, double delta) {
    if (ledger->event_count == 0) return 0;
    if (ledger->selection_delta >= delta) return INFINITY;
    return fc_accountant_epsilon(accountant, ledger->events, ledger->event_count,
                                 delta - ledger->selection_delta);
}

double fc_ledger_clip(const fc_ledger *ledger, const char *name, double otherwise) {
    const json_t *clip = json_object_get(ledger->clips, name);
    return clip ? json_number_value(clip) : otherwise;
}

void fc_ledger_set_clip(fc_ledger *ledger, const char *name, double clip) {
    if (!ledger->clips) ledger->clips = json_object();
    json_object_set_new(ledger->clips, name, json_real(clip));
}
