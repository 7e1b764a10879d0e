#include "formats/spool.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <unistd.h>

/* Each block ends with the offset of its tape's next one, so no index grows in memory. */
#define LINK_BYTES sizeof(uint64_t)
enum { MOST_SPARE_BLOCKS = 8192 };

void fc_spool_free(fc_spool *spool) {
    if (spool->file) fclose(spool->file);
    spool->file = NULL;
    fc_buffer_free(&spool->spare_blocks);
}

static uint64_t claim_block(fc_spool *spool) {
    fc_buffer *spare = &spool->spare_blocks;
    if (spare->size) {
        spare->size -= sizeof(uint64_t);
        return FC_ITEMS(uint64_t, spare)[FC_ITEM_COUNT(uint64_t, spare)];
    }
    spool->file_bytes += spool->block_bytes;
    return spool->file_bytes - spool->block_bytes;
}

static void transfer(fc_spool *spool, uint8_t *block, uint64_t offset, bool writing) {
    if (spool->fault == FC_OK && !fc_pulse_beat(spool->pulse))
        spool->fault = fc_fail(&spool->cause, FC_ERR_STOPPED, "stopped while sorting clients");
    if (spool->fault == FC_OK && !spool->file)
        spool->fault = fc_temp_file(&spool->file, &spool->cause);
    for (size_t done = 0; spool->fault == FC_OK && done < spool->block_bytes;) {
        const size_t left = spool->block_bytes - done;
        const off_t at = (off_t)(offset + done);
        const ssize_t moved = writing ? pwrite(fileno(spool->file), block + done, left, at)
                                      : pread(fileno(spool->file), block + done, left, at);
        if (moved == 0) errno = EIO;
        if (moved > 0)
            done += (size_t)moved;
        else if (errno != EINTR)
            spool->fault = fc_fail_errno(&spool->cause, FC_ERR_SYSTEM,
                                         "cannot %s a temporary file in %s (TMPDIR)",
                                         writing ? "write" : "read", fc_temp_root());
    }
    if (spool->fault != FC_OK) memset(block, 0, spool->block_bytes);
}

static void store_block(fc_spool *spool, fc_tape *tape, bool last) {
    if (!tape->on_disk) tape->first_offset = tape->next_offset = claim_block(spool);
    tape->on_disk = true;
    const uint64_t offset = tape->next_offset;
    if (!last) tape->next_offset = claim_block(spool);
    memcpy(tape->block + spool->block_bytes - LINK_BYTES, &tape->next_offset, LINK_BYTES);
    transfer(spool, tape->block, offset, true);
}

static void load_block(fc_spool *spool, fc_tape *tape) {
    transfer(spool, tape->block, tape->next_offset, false);
    if (FC_ITEM_COUNT(uint64_t, &spool->spare_blocks) < MOST_SPARE_BLOCKS)
        *FC_PUSH(uint64_t, &spool->spare_blocks) = tape->next_offset;
    memcpy(&tape->next_offset, tape->block + spool->block_bytes - LINK_BYTES, LINK_BYTES);
}

static void start_block(const fc_spool *spool, fc_tape *tape) {
    if (!tape->block) tape->block = fc_alloc(spool->block_bytes, 1);
    tape->at = tape->block;
    tape->room = spool->block_bytes - LINK_BYTES;
}

void fc_tape_write_slowly(fc_spool *spool, fc_tape *tape, const void *data, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        if (tape->room == 0) {
            if (tape->block) store_block(spool, tape, false);
            start_block(spool, tape);
        }
        part = FC_MIN(size - done, tape->room);
        memcpy(tape->at, (const uint8_t *)data + done, part);
        tape->at += part;
        tape->room -= part;
    }
}

void fc_tape_rewind(fc_spool *spool, fc_tape *tape) {
    if (!tape->on_disk) {
        tape->at = tape->block;
        tape->room = tape->size;
        return;
    }
    store_block(spool, tape, true);
    free(tape->block);
    *tape = (fc_tape){.size = tape->size, .on_disk = true, .next_offset = tape->first_offset};
}

void fc_tape_read_slowly(fc_spool *spool, fc_tape *tape, void *data, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        if (tape->room == 0) {
            start_block(spool, tape);
            load_block(spool, tape);
        }
        part = FC_MIN(size - done, tape->room);
        memcpy((uint8_t *)data + done, tape->at, part);
        tape->at += part;
        tape->room -= part;
    }
}

void fc_tape_free(fc_tape *tape) {
    free(tape->block);
    *tape = (fc_tape){0};
}
