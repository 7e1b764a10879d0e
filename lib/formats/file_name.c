#include "formats/file_name.h"

#include "base/file.h"
#include "base/memory.h"
#include "formats/format.h"

/* Of the formats that fedcast does not have. */
static const char *const extensions[] = {
    /* Text with a syntax. */
    ".geojson", ".psv", ".tab", ".xml", ".html", ".htm", ".yaml", ".yml", ".toml", ".arff",
    /* Tables and records. */
    ".orc", ".arrow", ".arrows", ".ipc", ".feather", ".tfrecord", ".tfrecords", ".msgpack", ".bson",
    ".cbor", ".duckdb", ".dbf", ".rds", ".rda", ".rdata", ".dta", ".sav", ".sas7bdat",
    /* Spreadsheets and documents. */
    ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".docx", ".pdf", ".png", ".svg",
    /* Tensors and models. */
    ".pt", ".pth", ".ckpt", ".keras", ".h5", ".hdf", ".hdf5", ".pb", ".tflite", ".onnx", ".gguf",
    ".pkl", ".pickle", ".joblib", ".mat", ".nc", ".zarr",
    /* The files of a job. */
    ".sql", ".so", ".fcgraph", ".py",
    /* Compression and archives. */
    ".gz", ".gzip", ".tgz", ".bz2", ".xz", ".lzma", ".zst", ".zstd", ".lz4", ".snappy", ".br",
    ".zip", ".7z", ".rar", ".tar", ".gpg"};

const char *fc_file_name_format(const char *path) {
    for (size_t i = 0; i < FC_COUNT_OF(extensions); i++)
        if (fc_path_has_extension(path, extensions[i])) return extensions[i];
    return fc_file_format_extension(path);
}

fc_bytes fc_file_name_without_compression(const char *path) {
    static const char *const endings[] = {".gz", ".gzip", ".zst", ".zstd"};
    fc_bytes name = fc_bytes_of(path);
    for (size_t i = 0; i < FC_COUNT_OF(endings); i++)
        if (fc_path_has_extension(path, endings[i])) name.size -= strlen(endings[i]);
    return name;
}
