/* The parent's side of a batch: it shares the arguments, gathers the results, and finds out which
 * call is to blame when the child dies. */
#include "engine/child/hosted.h"

#include "base/digest.h"
#include "base/pages.h"
#include "base/random.h"
#include "engine/child/paths.h"
#include "engine/child/pool.h"
#include "engine/registry.h"
#include "values/column_codec.h"
#include "values/column_view.h"
#include "values/image.h"

#include <inttypes.h>
#include <stdio.h>

#define NO_SUSPECT SIZE_MAX

typedef struct hosted {
    fc_computation base;
    fc_child_part part;
    fc_pool *pool;
    fc_child *child; /* Borrowed from the pool for one batch. */
    size_t least_result_bytes;
} hosted;

/* The calls of a batch whose arguments are in the files together, numbered from `offset`. */
typedef struct window {
    const fc_calls *calls;
    fc_column *results;
    fc_failures *failures;
    size_t offset, count;
    size_t next;    /* The first call without an outcome. */
    size_t suspect; /* The call that was running when the child last died. */
    bool careful, stopped;
    bool was_redone_whole;
    uint64_t serials[FC_MAX_ARGUMENTS]; /* As in fc_host_request. */
} window;

static size_t budget_left(const fc_calls *calls, const fc_column *results) {
    const size_t used = fc_column_bytes(results);
    return calls->byte_budget > used ? calls->byte_budget - used : 0;
}

static fc_status share_rows(fc_child_file *file, const fc_column *column, size_t first,
                            size_t count, fc_error *err) {
    const fc_status status =
        fc_child_reserve(file, fc_image_write(column, first, count, NULL), err);
    if (status == FC_OK) fc_image_write(column, first, count, file->data);
    return status;
}

static uint64_t digest_of(const fc_argument *argument) {
    return argument->shared ? argument->digest : 0;
}

/* Gives 0 unless the child can read the argument, as `type`, from a shared value's own file. */
static uint64_t serial_of(const fc_argument *argument, const fc_type *type) {
    fc_value_file file;
    const bool has_file = argument->value && fc_shared_value_file(argument->value, &file) >= 0;
    return has_file && fc_column_can_show(type, argument->column) ? file.serial : 0;
}

static fc_status share_argument(hosted *self, window *part, size_t index, fc_error *err) {
    const fc_argument *argument = &part->calls->arguments[index];
    const fc_type *type =
        fc_host_argument_type(self->part.spec->type, index, part->calls->argument_count);
    part->serials[index] = serial_of(argument, type);
    if (part->serials[index]) {
        fc_pools_follow_value(argument->value);
        return FC_OK;
    }
    const uint64_t digest = digest_of(argument);
    const uint64_t name =
        digest ? fc_random_derive(digest, fc_digest(fc_bytes_of(fc_type_compact(type)))) : 0;
    if (name && name == self->child->kept[index]) return FC_OK;

    fc_child_file *file = &self->child->files[fc_host_argument_file(index, digest)];
    const size_t first = argument->first + (argument->shared ? 0 : part->offset);
    const size_t count = argument->shared ? 1 : part->count;
    fc_status status;
    if (strcmp(fc_type_compact(type), fc_type_compact(argument->column->type)) == 0) {
        status = share_rows(file, argument->column, first, count, err);
    } else {
        fc_column *declared = fc_column_new(type);
        fc_column_append(declared, argument->column, first, count);
        status = share_rows(file, declared, 0, count, err);
        fc_column_free(declared);
    }
    if (digest) self->child->kept[index] = status == FC_OK ? name : 0;
    return status;
}

static bool shares_ids(const hosted *self, const fc_calls *calls) {
    return calls->ids && fc_engine_of(self->part.spec)->names_clients;
}

static fc_status share_window(hosted *self, window *part, fc_error *err) {
    const fc_calls *calls = part->calls;
    fc_status status = FC_OK;
    for (size_t i = 0; status == FC_OK && i < calls->argument_count; i++)
        status = share_argument(self, part, i, err);
    if (status == FC_OK && shares_ids(self, calls))
        status = share_rows(&self->child->files[FC_HOST_IDS], calls->ids,
                            calls->first_id + part->offset, part->count, err);
    if (status != FC_OK || !calls->seeds) return status;

    fc_child_file *file = &self->child->files[FC_HOST_SEEDS];
    const size_t size = part->count * sizeof *calls->seeds;
    status = fc_child_reserve(file, size, err);
    if (status == FC_OK) memcpy(file->data, calls->seeds + part->offset, size);
    return status;
}

static fc_host_request make_request(const hosted *self, const window *part) {
    const fc_calls *calls = part->calls;
    fc_host_request request;
    memset(&request, 0, sizeof request); /* Its padding is sent too. */
    request.part = self->child->current;
    request.first = part->next;
    request.end = part->next < part->suspect ? FC_MIN(part->suspect, part->count) : part->count;
    if (part->next == part->suspect) request.end = request.first + 1;
    request.byte_budget = budget_left(calls, part->results);
    if (calls->byte_budget && !request.byte_budget) request.end = request.first + 1;
    request.round = calls->round;
    request.seeded = calls->seeds != NULL;
    request.has_ids = shares_ids(self, calls);
    request.has_secret = calls->secret != NULL;
    if (calls->secret) request.secret = *calls->secret;
    request.stop_at_failure = calls->stop_at_failure;
    request.memory_bytes = calls->memory_bytes;
    request.server_value_limit = calls->server_value_limit;
    request.blames_shortage = calls->blames_shortage;
    request.is_timed = calls->timesheet && calls->ids;
    request.careful = part->careful;
    request.argument_count = calls->argument_count;
    for (size_t i = 0; i < calls->argument_count; i++) {
        request.shared[i] = calls->arguments[i].shared;
        request.serials[i] = part->serials[i];
        request.digests[i] = digest_of(&calls->arguments[i]);
    }
    for (size_t i = 0; i < FC_HOST_FILE_COUNT; i++)
        request.file_sizes[i] = self->child->files[i].size;
    return request;
}

static void advance(window *part, size_t calls, bool failed) {
    part->next += calls;
    part->stopped = (failed && part->calls->stop_at_failure) ||
                    fc_calls_are_over_budget(part->calls, part->results);
}

/* Checks a piece's failures and, unless `part` is NULL, adds them to it. */
static void read_failures(fc_wire *in, const fc_host_piece *piece, window *part) {
    size_t least = 0;
    for (size_t i = 0; i < piece->failures && !in->broken; i++) {
        const size_t position = (size_t)fc_wire_get_long(in);
        const fc_bytes cause = fc_wire_get_bytes(in);
        if (position < least || position >= piece->calls || cause.size == 0 ||
            cause.data[cause.size - 1] != '\0')
            fc_wire_break(in);
        else if (part)
            fc_failures_add(part->failures, part->offset + part->next + position,
                            (const char *)cause.data);
        least = position + 1;
    }
}

static void move_elements(void *context, fc_buffer *data, fc_bytes elements) {
    const fc_child *child = context;
    if (elements.size == 0) return;
    fc_pages_move_from_file(elements, child->files[FC_HOST_RESULTS].fd,
                            (size_t)(elements.data - child->results.data), data);
}

/* Takes all of a piece or, if it is damaged, nothing. */
static bool take_piece(hosted *self, window *part, const fc_host_piece *piece, fc_bytes bytes) {
    const size_t rows = part->results->rows;
    fc_wire in = fc_wire_over(bytes);
    fc_error damage;
    read_failures(&in, piece, NULL);
    const fc_element_taker moving = {move_elements, self->child};
    const bool is_moved = fc_host_moves_result(part->calls->server_value_limit, bytes.size);
    if (in.broken ||
        fc_column_decode_with(&in, is_moved ? &moving : NULL, part->results, &damage) != FC_OK)
        return false;
    if (!fc_wire_finished(&in) || part->results->rows - rows != piece->calls - piece->failures) {
        fc_column_truncate(part->results, rows);
        return false;
    }
    in = fc_wire_over(bytes);
    read_failures(&in, piece, part);
    advance(part, piece->calls, piece->failures > 0);
    return true;
}

/* The child has held each result against the run's bound, but has limits of its own. */
static bool has_room_for(hosted *self, const window *part, const fc_host_piece *piece) {
    fc_budget budget =
        fc_budget_of(&(fc_calls){.server_value_limit = part->calls->server_value_limit});
    const bool fits = fc_budget_take_result(
        &budget, FC_MIN(piece->result_bytes, fc_budget_result_limit(&budget)));
    fc_budget_release(&budget);
    if (!fits) self->child->overrun = FC_SHORT_OF_MEMORY;
    return fits;
}

/* Takes what the child has published. Gives false if that is damaged or too large. The child has no
 * mapping of the file, so no stray pointer can change it while it is read. */
static bool take_published(hosted *self, window *part, const fc_host_request *request) {
    const size_t published = atomic_load(&self->child->progress->published);
    const uint8_t *bytes = fc_child_view_results(self->child, published);
    if (published && !bytes) return false;
    for (size_t at = 0; at < published && !part->stopped;) {
        fc_host_piece piece;
        if (published - at < sizeof piece) return false;
        memcpy(&piece, bytes + at, sizeof piece);
        at += sizeof piece;
        if (piece.size > published - at || piece.calls > request->end - part->next ||
            !has_room_for(self, part, &piece) ||
            !take_piece(self, part, &piece, (fc_bytes){bytes + at, piece.size}))
            return false;
        at += piece.size;
    }
    return true;
}

/* Fails the call that has ended its process, unless a larger machine might do. */
static fc_status blame(hosted *self, window *part, fc_error *err) {
    fc_budget budget = fc_budget_of(part->calls);
    budget.overrun = self->child->overrun;
    fc_error cause;
    fc_status status = fc_budget_explain(&budget, &cause);
    if (status == FC_OK) {
        const bool is_shortage = self->child->was_killed && !part->calls->blames_shortage;
        status = fc_fail(&cause, is_shortage ? FC_ERR_EXHAUSTED : FC_ERR_COMPUTE,
                         "the computation %s", self->child->fate);
    }
    fc_child_drop_results(self->child);
    if (status != FC_ERR_COMPUTE) return fc_fail(err, status, "%s", cause.message);
    fc_failures_add(part->failures, part->offset + part->next, cause.message);
    advance(part, 1, true);
    return FC_OK;
}

/* Python's shard functions may round otherwise than calls one by one do, so a kill from outside
 * must not change which is used. */
static bool is_redone_whole(const hosted *self, window *part) {
    if (!self->part.spec->python.shard_function || !self->child->was_killed ||
        self->child->overrun || part->careful || part->was_redone_whole)
        return false;
    part->was_redone_whole = true;
    return true;
}

/* A call is blamed only if the child died in it twice, the second time alone in a new process:
 * neither one kill from outside nor another call's damage can do that. A careful
 * child loses no finished call, so a batch is redone at most once, however many calls crash. */
static fc_status weigh_death(hosted *self, window *part, const fc_host_request *request,
                             fc_error *err) {
    if (part->stopped || part->next == request->end || is_redone_whole(self, part)) return FC_OK;
    const size_t running = atomic_load(&self->child->progress->running);
    const bool was_careful = part->careful;
    part->careful = true;
    if (request->first == part->suspect) return blame(self, part, err);
    if (was_careful)
        part->suspect = part->next;
    else if (running >= part->next && running < request->end)
        part->suspect = running;
    return FC_OK;
}

/* The library that a new process loads may have been upgraded since the last one. */
static fc_status start_child(hosted *self, const fc_calls *calls, fc_error *err) {
    const fc_status status = fc_child_load(self->child, &self->part, calls, err);
    if (status != FC_OK) return status;
    const fc_versions loaded = self->child->entries[self->child->current].versions;
    if (fc_versions_differ(fc_bytes_of(self->base.versions.text), &loaded, err)) {
        fc_child_kill(self->child);
        return fc_wrap(err, FC_ERR_UNEQUIPPED, "the run needs the version that it began with");
    }
    self->base.versions = loaded;
    return FC_OK;
}

static fc_status attempt(hosted *self, window *part, fc_error *err) {
    fc_calls calls = *part->calls;
    calls.first_id += part->offset;
    calls.count = part->count;
    if (part->next == part->suspect) fc_child_kill(self->child);
    fc_status status = start_child(self, &calls, err);
    if (status != FC_OK) return status;
    const fc_host_request request = make_request(self, part);
    status = fc_child_ask(self->child, &request, &calls, err);
    if (status != FC_OK && status != FC_ERR_COMPUTE) return status;

    const bool intact = take_published(self, part, &request);
    if (status == FC_OK) {
        if (intact && part->next > request.first) return FC_OK;
        const fc_overrun overrun = self->child->overrun;
        fc_child_kill(self->child);
        self->child->overrun = overrun;
        self->child->was_killed = false;
        snprintf(self->child->fate, sizeof self->child->fate, "damaged its process's results");
    }
    return weigh_death(self, part, &request, err);
}

/* Arguments are not shared for calls that the budget would not reach, if all succeeded. */
static size_t window_size(const hosted *self, const fc_calls *calls, const fc_column *results,
                          size_t left) {
    if (!calls->byte_budget || !self->least_result_bytes) return left;
    return FC_MIN(left - 1, budget_left(calls, results) / self->least_result_bytes) + 1;
}

static fc_status hosted_map(fc_computation *base, const fc_calls *calls, fc_column *results,
                            fc_failures *failures, size_t *done, fc_error *err) {
    hosted *self = (hosted *)base;
    window part = {.calls = calls, .results = results, .failures = failures};
    fc_status status = fc_pool_borrow(self->pool, &self->part, &self->child, err);
    if (status != FC_OK) return status;
    for (*done = 0; status == FC_OK && !part.stopped && *done < calls->count; *done += part.next) {
        part.offset = *done;
        part.count = window_size(self, calls, results, calls->count - *done);
        part.next = 0;
        part.suspect = NO_SUSPECT;
        part.was_redone_whole = false;
        status = share_window(self, &part, err);
        while (status == FC_OK && !part.stopped && part.next < part.count)
            status = attempt(self, &part, err);
    }
    if (calls->server_value_limit) fc_child_drop_large_files(self->child);
    fc_pool_give_back(self->pool, self->child);
    return status;
}

static void hosted_close(fc_computation *base) {
    hosted *self = (hosted *)base;
    fc_pool_leave(self->pool);
    free(self);
}

static fc_status open_in_process(const fc_computation_spec *spec, const fc_engine_policy *policy,
                                 fc_computation **out, fc_error *err) {
    char *path = NULL;
    bool whole_shard;
    fc_status status = fc_hosted_find_code(spec, policy, &path, err);
    if (status == FC_OK) status = fc_engine_of(spec)->load(spec, path, out, &whole_shard, err);
    free(path);
    return status;
}

/* All that goes into starting a child. */
static uint64_t pool_key(const fc_child_part *part, const char *code) {
    const fc_computation_spec *spec = part->spec;
    char *text = fc_format("%" PRIx64 " %d %d %s\n%s", spec->family ? spec->family : part->id,
                           part->policy.in_process, part->policy.log.write != NULL, code,
                           part->policy.python ? part->policy.python : "");
    const uint64_t key = fc_digest(fc_bytes_of(text));
    free(text);
    return key;
}

static fc_status load_once(hosted *self, fc_pulse pulse, fc_error *err) {
    fc_status status = fc_pool_borrow(self->pool, &self->part, &self->child, err);
    if (status != FC_OK) return status;
    status = start_child(self, &(fc_calls){.pulse = pulse, .log = self->part.policy.log}, err);
    fc_pool_give_back(self->pool, self->child);
    return status;
}

fc_status fc_hosted_open(const fc_computation_spec *spec, const fc_engine_policy *policy,
                         fc_pulse pulse, fc_computation **out, fc_error *err) {
    *out = NULL;
    /* This process has libraries of its own, such as the system's libstdc++, beside which those of
     * TensorFlow, and of some native code, do not load. A child has none of them. */
    if (policy->in_process && fc_engine_of(spec)->runs_in_process &&
        open_in_process(spec, policy, out, err) == FC_OK)
        return FC_OK;
    /* Also tells whether this caller may use a child that another has started. */
    char *code;
    fc_status status = fc_hosted_find_code(spec, policy, &code, err);
    if (status != FC_OK) return status;
    hosted *self = fc_alloc(1, sizeof *self);
    self->part = (fc_child_part){spec, *policy, fc_computation_digest(spec)};
    self->pool = fc_pool_join(pool_key(&self->part, code));
    free(code);
    self->base = (fc_computation){.map = hosted_map, .close = hosted_close};
    bool exact;
    self->least_result_bytes = fc_column_least_bytes(fc_type_result(spec->type), &exact);
    status = load_once(self, pulse, err);
    if (status == FC_OK)
        *out = &self->base;
    else
        hosted_close(&self->base);
    return status;
}
