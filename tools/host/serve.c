#include "serve.h"

#include "base/pages.h"
#include "engine/budget.h"
#include "engine/child/description.h"
#include "prints.h"
#include "values/column_codec.h"
#include "values/image.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* Small enough to stay in the cache, and large enough to make a system call cheap. */
#define PIECE_BYTES (128 * FC_KIB)

#define SMALL_RESULT_BYTES FC_MIB /* The least bound that a run can have. */

/* Arguments are read-only, so that no call can change what a later one is given. */
static fc_status map_file(host *self, int file, size_t size, fc_error *err) {
    host_mapping *mapping = &self->files[file];
    if (size <= mapping->size) return FC_OK;
    const int access = file == FC_HOST_PROGRESS ? PROT_READ | PROT_WRITE : PROT_READ;
    void *data = mapping->size ? mremap(mapping->data, mapping->size, size, MREMAP_MAYMOVE)
                               : mmap(NULL, size, access, MAP_SHARED, FC_HOST_FILE_FD(file), 0);
    if (data == MAP_FAILED)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot map %zu bytes of shared memory", size);
    *mapping = (host_mapping){data, size};
    return FC_OK;
}

fc_status host_open(host *self, fc_error *err) {
    const fc_status status = map_file(self, FC_HOST_PROGRESS, sizeof *self->progress, err);
    self->progress = (fc_host_progress *)self->files[FC_HOST_PROGRESS].data;
    return status;
}

/* The description stays mapped, since the spec borrows its graph. */
static fc_status read_spec(fc_span description, fc_computation_spec *spec, fc_error *err) {
    const uint8_t *bytes = mmap(NULL, description.count, PROT_READ, MAP_SHARED,
                                FC_HOST_FILE_FD(FC_HOST_SPECS), (off_t)description.first);
    if (bytes == MAP_FAILED)
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot read the computation's description");
    return fc_description_read((fc_bytes){bytes, description.count}, spec, err);
}

fc_status host_load(host *self, const fc_host_request *request, fc_error *err) {
    while (FC_ITEM_COUNT(host_part *, &self->parts) <= request->part)
        *FC_PUSH(host_part *, &self->parts) = NULL;
    host_part *part = fc_alloc(1, sizeof *part);
    FC_ITEMS(host_part *, &self->parts)[request->part] = part;
    fc_status status = read_spec(request->description, &part->spec, err);
    if (status != FC_OK) return status;
    part->results = fc_column_new(fc_type_result(part->spec.type));
    status = self->load(self, part, request->is_beside_job, err);
    if (status == FC_OK) self->progress->versions = part->computation->versions;
    return status;
}

static void make_views(host_part *part, size_t count) {
    for (size_t i = 0; i < part->argument_count; i++)
        fc_column_free(part->arguments[i]);
    for (size_t i = 0; i < count; i++)
        part->arguments[i] = fc_column_new(fc_host_argument_type(part->spec.type, i, count));
    part->argument_count = count;
}

static fc_status bind_argument(host *self, const fc_host_request *request, size_t index,
                               fc_error *err) {
    fc_column *view = self->part->arguments[index];
    if (request->serials[index])
        return host_show_value(self, request->serials[index], view, &self->sources[index], err);
    const int file = fc_host_argument_file(index, request->digests[index]);
    self->sources[index] = (host_source){FC_HOST_FILE_FD(file), self->files[file].data, 0};
    fc_image_borrow(view, self->files[file].data);
    return FC_OK;
}

static fc_status bind_arguments(host *self, const fc_host_request *request, fc_calls *calls,
                                fc_error *err) {
    for (int i = FC_HOST_SEEDS; i < FC_HOST_FILE_COUNT; i++) {
        const fc_status status = map_file(self, i, request->file_sizes[i], err);
        if (status != FC_OK) return status;
    }
    host_part *part = self->part;
    if (part->argument_count != request->argument_count) make_views(part, request->argument_count);
    *calls = (fc_calls){.argument_count = request->argument_count,
                        .round = request->round,
                        .secret = request->has_secret ? &request->secret : NULL,
                        .memory_bytes = request->memory_bytes,
                        .server_value_limit = request->server_value_limit,
                        .blames_shortage = request->blames_shortage,
                        .stop_at_failure = request->stop_at_failure};
    for (size_t i = 0; i < request->argument_count; i++) {
        const fc_status status = bind_argument(self, request, i, err);
        if (status != FC_OK) return status;
        calls->arguments[i] = (fc_argument){.column = part->arguments[i],
                                            .shared = request->shared[i],
                                            .digest = request->digests[i]};
    }
    if (!request->has_ids) return FC_OK;
    if (!self->ids) self->ids = fc_column_new_texts();
    fc_image_borrow(self->ids, self->files[FC_HOST_IDS].data);
    calls->ids = self->ids;
    return FC_OK;
}

static void aim(const host *self, const fc_host_request *request, size_t call, fc_calls *calls) {
    for (size_t i = 0; i < calls->argument_count; i++)
        calls->arguments[i].first = request->shared[i] ? 0 : call;
    calls->first_id = call;
    if (request->seeded) calls->seeds = (const uint64_t *)self->files[FC_HOST_SEEDS].data + call;
}

static void note_failures(host *self) {
    for (size_t i = 0; i < self->failures.count; i++) {
        const char *cause = fc_failures_cause(&self->failures, i);
        fc_wire_put_long(&self->piece.own,
                         (int64_t)(self->pending.calls + fc_failures_position(&self->failures, i)));
        fc_wire_put_bytes(&self->piece.own, (fc_bytes){(const uint8_t *)cause, strlen(cause) + 1});
    }
    self->pending.failures += self->failures.count;
    fc_failures_clear(&self->failures);
}

static void begin_piece(host *self) {
    self->pending = (fc_host_piece){0};
    fc_pieces_clear(&self->piece);
    fc_buffer_extend(&self->piece.own, sizeof self->pending);
    fc_column_truncate(self->part->results, 0);
}

/* Results are written, not mapped, so that no stray pointer can reach those of earlier calls. */
static fc_status publish(host *self, const fc_host_request *request, size_t *published,
                         fc_error *err) {
    atomic_store(&self->progress->is_publishing, true);
    self->pending.result_bytes = fc_column_bytes(self->part->results);
    fc_column_encode_pieces(self->part->results, 0, self->part->results->rows, &self->piece);
    self->pending.size = fc_pieces_size(&self->piece) - sizeof self->pending;
    memcpy(self->piece.own.data, &self->pending, sizeof self->pending);
    const bool is_moved = fc_host_moves_result(request->server_value_limit, self->pending.size);
    for (size_t i = 0; i < fc_pieces_count(&self->piece); i++) {
        const fc_bytes bytes = fc_pieces_at(&self->piece, i);
        if (!(is_moved ? fc_pages_move_to_file
                       : fc_pages_write)(bytes, FC_HOST_FILE_FD(FC_HOST_RESULTS), *published))
            return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot hand over results");
        *published += bytes.size;
    }
    atomic_store(&self->progress->published, *published);
    begin_piece(self);
    return FC_OK;
}

/* An engine that does not count its result while making it has it counted here. */
static fc_status check_result(host *self, const fc_calls *calls, size_t bytes, fc_error *err) {
    fc_budget budget = fc_budget_of(calls);
    if (bytes <= (size_t)budget.next_check || self->failures.count) return FC_OK;
    budget.memory = (int64_t)(budget.result = bytes);
    const bool fits = fc_budget_check(&budget, 0);
    fc_budget_release(&budget);
    if (fits) return FC_OK;
    fc_column_truncate(self->part->results, self->part->results->rows - 1);
    fc_budget_give_back(self->part->results);
    const fc_status status = fc_budget_explain(&budget, err);
    if (status != FC_ERR_COMPUTE) return status;
    fc_failures_add(&self->failures, 0, err->message);
    return FC_OK;
}

static void note_time(fc_host_progress *progress, int64_t duration_us) {
    if (duration_us == 0) return;
    fc_host_slow_call *quickest = progress->slowest;
    for (size_t i = 1; i < FC_COUNT_OF(progress->slowest); i++) {
        if (progress->slowest[i].duration_us < quickest->duration_us)
            quickest = &progress->slowest[i];
    }
    if (duration_us > quickest->duration_us)
        *quickest = (fc_host_slow_call){atomic_load(&progress->running), duration_us};
}

static fc_status make_calls(host *self, const fc_host_request *request, fc_error *err) {
    fc_calls calls;
    fc_status status = bind_arguments(self, request, &calls, err);
    if (status != FC_OK) return status;
    const bool whole =
        self->part->whole_shard && !request->careful && request->end - request->first > 1;
    calls.count = whole ? request->end - request->first : 1;
    calls.byte_budget = whole ? request->byte_budget : 0;
    size_t room = request->byte_budget ? request->byte_budget : SIZE_MAX, published = 0;
    begin_piece(self);
    fc_stopwatch watch = fc_stopwatch_start();

    for (size_t call = request->first, before = 0;;) {
        atomic_store_explicit(&self->progress->is_publishing, false, memory_order_relaxed);
        atomic_store_explicit(&self->progress->running, whole ? FC_HOST_WHOLE_SHARD : call,
                              memory_order_relaxed);
        aim(self, request, call, &calls);
        size_t done = 0;
        errno = 0; /* So that a crash tells whether this call was refused memory. */
        status = self->part->computation->map(self->part->computation, &calls, self->part->results,
                                              &self->failures, &done, err);
        host_hand_over_prints(self->progress);
        if (request->is_timed) note_time(self->progress, fc_stopwatch_lap(&watch));
        if (status != FC_OK) return status;
        size_t bytes = fc_column_bytes(self->part->results);
        if (!whole && bytes - before > SMALL_RESULT_BYTES) {
            status = check_result(self, &calls, bytes - before, err);
            if (status != FC_OK) return status;
            bytes = fc_column_bytes(self->part->results);
        }
        before = bytes;
        if (self->failures.count) note_failures(self);
        self->pending.calls += done;
        call += done;

        if (whole || call == request->end || bytes > room ||
            (self->pending.failures && request->stop_at_failure))
            return publish(self, request, &published, err);
        if (bytes < PIECE_BYTES && !request->careful) continue;
        room -= bytes;
        before = 0;
        status = publish(self, request, &published, err);
        if (status != FC_OK) return status;
    }
}

fc_status host_serve(host *self, const fc_host_request *request, fc_error *err) {
    self->part = FC_ITEMS(host_part *, &self->parts)[request->part];
    self->requests++;
    const fc_status status = make_calls(self, request, err);
    /* What takes no argument is seldom called again, and a server's value comes once a round. */
    if ((request->argument_count == 0 || request->server_value_limit) &&
        atomic_load(&self->progress->published) >= FC_SMALL_BYTES) {
        fc_pieces_free(&self->piece);
        fc_budget_give_back(self->part->results);
    }
    return status;
}
