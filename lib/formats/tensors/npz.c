#include "formats/tensors/npz.h"

#include "base/file.h"
#include "base/text.h"
#include "formats/tensors/npy.h"
#include "formats/tensors/tensor_set.h"

#include <zip.h>

#define MEMBER_EXTENSION ".npy"
#define COPY_BYTES (256 * FC_KIB)

/* An entry is a member's index. */
typedef struct archive {
    fc_tensor_set set;
    zip_t *zip;
    fc_tensor_file member; /* Unpacked, since a matrix in Fortran order is read out of sequence. */
} archive;

static fc_status fail_zip(zip_error_t *cause, fc_error *err) {
    return fc_fail(err, FC_ERR_INPUT, "cannot be read as a .npz file: %s",
                   zip_error_strerror(cause));
}

/* The library checks the CRC once it reaches the end. */
static fc_status copy_member(zip_file_t *member, uint64_t size, fc_tensor_file *copy,
                             fc_error *err) {
    uint8_t *block = fc_alloc(COPY_BYTES, 1);
    zip_int64_t got = 0;
    while (copy->size <= size && (got = zip_fread(member, block, COPY_BYTES)) > 0 &&
           fwrite(block, (size_t)got, 1, copy->stream) == 1)
        copy->size += (uint64_t)got;
    free(block);
    if (got < 0) return fail_zip(zip_file_get_error(member), err);
    if (fflush(copy->stream) != 0 || ferror(copy->stream))
        return fc_fail_errno(err, FC_ERR_SYSTEM, "cannot be unpacked into %s", fc_temp_root());
    if (copy->size == size) return FC_OK;
    return fc_fail(err, FC_ERR_INPUT, "it is damaged: its size is not what the archive says");
}

static fc_status unpack(archive *self, zip_uint64_t index, fc_error *err) {
    zip_stat_t about;
    if (zip_stat_index(self->zip, index, 0, &about) != 0)
        return fail_zip(zip_get_error(self->zip), err);
    /* Other methods can unpack to a million times their size. */
    if (about.comp_method != ZIP_CM_STORE && about.comp_method != ZIP_CM_DEFLATE)
        return fc_fail(err, FC_ERR_INPUT, "it is neither stored nor deflated, as NumPy's are");
    zip_file_t *member = zip_fopen_index(self->zip, index, 0);
    if (!member) return fail_zip(zip_get_error(self->zip), err);
    fc_tensor_file_close(&self->member);
    fc_status status = fc_temp_file(&self->member.stream, err);
    if (status == FC_OK) status = copy_member(member, about.size, &self->member, err);
    zip_fclose(member);
    return status;
}

static fc_status locate(fc_tensor_set *set, json_t *entry, fc_tensor_file **file,
                        fc_stored_tensor *tensor, fc_error *err) {
    archive *self = (archive *)set;
    *file = &self->member;
    const fc_status status = unpack(self, (zip_uint64_t)json_integer_value(entry), err);
    return status == FC_OK ? fc_npy_locate(*file, tensor, err) : status;
}

static void free_archive(fc_tensor_set *set) {
    archive *self = (archive *)set;
    fc_tensor_file_close(&self->member);
    if (self->zip) zip_discard(self->zip);
    json_decref(set->entries);
    free(self);
}

static fc_status list_members(archive *self, fc_error *err) {
    json_t *entries = self->set.entries;
    for (zip_int64_t i = 0; i < zip_get_num_entries(self->zip, 0); i++) {
        const char *name = zip_get_name(self->zip, (zip_uint64_t)i, ZIP_FL_ENC_RAW);
        if (!name || !fc_path_has_extension(name, MEMBER_EXTENSION)) continue;
        const size_t size = strlen(name) - strlen(MEMBER_EXTENSION);
        if (json_object_getn(entries, name, size))
            return fc_fail(err, FC_ERR_INPUT, "it has %s twice", fc_quote(fc_bytes_of(name)).text);
        json_object_setn_new_nocheck(entries, name, size, json_integer(i));
    }
    return FC_OK;
}

/* Takes the file's stream. */
static fc_status open_zip(fc_tensor_file *file, zip_t **out, fc_error *err) {
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *source = zip_source_filep_create(file->stream, 0, -1, &cause);
    if (source) {
        file->stream = NULL;
        *out = zip_open_from_source(source, ZIP_RDONLY, &cause);
        if (!*out) zip_source_free(source);
    }
    const fc_status status =
        *out ? FC_OK
        : zip_error_code_zip(&cause) == ZIP_ER_NOZIP
            ? fc_fail(err, FC_ERR_INPUT, "not a .npz file, or one that is cut short")
            : fail_zip(&cause, err);
    zip_error_fini(&cause);
    return status;
}

static fc_status open_archive(const char *path, fc_tensor_set **out, fc_error *err) {
    archive *self = fc_alloc(1, sizeof *self);
    self->set = (fc_tensor_set){
        .entries = json_object(), .number_prefix = "arr_", .locate = locate, .free = free_archive};
    *out = &self->set;
    fc_tensor_file file;
    fc_status status = fc_tensor_file_open(path, &file, err);
    if (status == FC_OK) status = open_zip(&file, &self->zip, err);
    fc_tensor_file_close(&file);
    return status == FC_OK ? list_members(self, err) : status;
}

fc_status fc_npz_read(const char *path, fc_column *value, fc_error *err) {
    return fc_tensor_set_read(open_archive, path, value, err);
}

fc_status fc_npz_find(const char *path, const char *name, fc_tensor_file *file,
                      fc_stored_tensor *tensor, fc_error *err) {
    return fc_tensor_set_find(open_archive, path, name, file, tensor, err);
}
