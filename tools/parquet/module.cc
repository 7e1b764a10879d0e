/* Apache Arrow's Parquet library, behind formats/parquet/module.h. */
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include "formats/parquet/module.h"

#include <algorithm>
#include <cstdio>
#include <fcntl.h>
#include <numeric>

using arrow::Status;

namespace {

constexpr int64_t batch_bytes = 1 << 19, most_batch_rows = 1 << 14, read_bytes = 1 << 16;

/* Nothing tells the size of texts and lists before they are decoded, so a batch that meets the
 * first long ones is bounded only by its rows. */
constexpr int64_t most_uneven_rows = 1 << 12;

/* Arrow's own allocator keeps tens of megabytes that it has no use for. */
arrow::MemoryPool *pool() {
    return arrow::system_memory_pool();
}

/* The library reports some faults by status and others by exception, which must not reach C. */
template <typename Work> Status without_exceptions(Work work) {
    try {
        return work();
    } catch (const std::exception &exception) {
        return Status::IOError(exception.what());
    }
}

template <typename Work> bool attempt(fc_error *err, Work work) {
    const Status status = without_exceptions(work);
    if (!status.ok()) snprintf(err->message, sizeof err->message, "%s", status.message().c_str());
    return status.ok();
}

/* A row may be four bytes or a whole client. So each batch's size follows from the batch before,
 * and from what the footer says of its row group, whose rows may be unlike the earlier ones. */
class bounded_batches : public arrow::RecordBatchReader {
  public:
    bounded_batches(parquet::arrow::FileReader *file, std::vector<int> leaves,
                    std::unique_ptr<RecordBatchReader> batches)
        : file_(file), footer_(file->parquet_reader()->metadata()), leaves_(std::move(leaves)),
          batches_(std::move(batches)) {
    }

    std::shared_ptr<arrow::Schema> schema() const override {
        return batches_->schema();
    }

    Status ReadNext(std::shared_ptr<arrow::RecordBatch> *batch) override {
        return without_exceptions([&] { return read_next(batch); });
    }

  private:
    static int64_t fitting_rows(int64_t rows, double bytes) {
        const double fitting = static_cast<double>(rows) * batch_bytes / std::max(bytes, 1.0);
        return static_cast<int64_t>(std::clamp<double>(fitting, 1, most_batch_rows));
    }

    /* Nulls take no room, and may all come first. */
    static double bytes_per_row(const parquet::ColumnChunkMetaData &chunk, bool is_list,
                                int64_t rows) {
        const auto statistics = is_list ? nullptr : chunk.statistics();
        const int64_t nulls =
            statistics && statistics->HasNullCount() ? statistics->null_count() : 0;
        const int64_t present =
            nulls > 0 && nulls < rows ? rows - nulls : std::max<int64_t>(rows, 1);
        return static_cast<double>(chunk.total_uncompressed_size()) / static_cast<double>(present);
    }

    void enter_next_group() {
        const auto group = footer_->RowGroup(next_group_++);
        left_in_group_ = std::max<int64_t>(group->num_rows(), 0);
        promised_rows_ += static_cast<uint64_t>(left_in_group_);
        double bytes = 0;
        int64_t most_rows = most_batch_rows;
        for (const int leaf : leaves_) {
            const parquet::ColumnDescriptor *column = footer_->schema()->Column(leaf);
            const bool is_list = column->max_repetition_level() > 0;
            bytes += bytes_per_row(*group->ColumnChunk(leaf), is_list, left_in_group_);
            if (is_list || column->physical_type() == parquet::Type::BYTE_ARRAY)
                most_rows = most_uneven_rows;
        }
        fitting_in_group_ = std::min(fitting_rows(1, bytes), most_rows);
    }

    Status read_next(std::shared_ptr<arrow::RecordBatch> *batch) {
        while (left_in_group_ <= 0 && next_group_ < footer_->num_row_groups())
            enter_next_group();
        file_->set_batch_size(
            std::max<int64_t>(std::min({next_rows_, fitting_in_group_, left_in_group_}), 1));
        ARROW_RETURN_NOT_OK(batches_->ReadNext(batch));
        if (!*batch) return check_count();
        const int64_t rows = (*batch)->num_rows();
        const auto bytes = static_cast<double>(arrow::util::TotalBufferSize(**batch));
        rows_ += static_cast<uint64_t>(rows);
        left_in_group_ -= rows;
        next_rows_ = std::min(fitting_rows(rows, bytes), 2 * next_rows_);
        return (*batch)->Validate();
    }

    /* The library takes columns that end early for the end of the file. */
    Status check_count() const {
        if (rows_ == promised_rows_) return Status::OK();
        return Status::Invalid("it has ", rows_, " rows, but its footer says ", promised_rows_);
    }

    parquet::arrow::FileReader *file_;
    std::shared_ptr<parquet::FileMetaData> footer_;
    std::vector<int> leaves_;
    std::unique_ptr<RecordBatchReader> batches_;
    int next_group_ = 0;
    uint64_t rows_ = 0, promised_rows_ = 0;
    int64_t next_rows_ = 1, left_in_group_ = 0, fitting_in_group_ = 1;
};

class output_stream : public arrow::io::OutputStream {
  public:
    output_stream(fc_parquet_output *output, void *context) : output_(output), context_(context) {
    }

    Status Write(const void *data, int64_t size) override {
        position_ += size;
        if (closed() || output_(context_, data, static_cast<size_t>(size))) return Status::OK();
        return Status::IOError("cannot write");
    }

    arrow::Result<int64_t> Tell() const override {
        return position_;
    }

    Status Close() override {
        output_ = nullptr;
        return Status::OK();
    }

    bool closed() const override {
        return !output_;
    }

  private:
    fc_parquet_output *output_;
    void *context_;
    int64_t position_ = 0;
};

} // namespace

struct fc_parquet_reader {
    std::unique_ptr<parquet::arrow::FileReader> file;
};

struct fc_parquet_writer {
    std::shared_ptr<output_stream> output;
    std::unique_ptr<parquet::arrow::FileWriter> file;
};

namespace {

/* Writers note there how they held each column in memory. That adds no value, and one note that
 * the library does not know, such as Polars' Int128, would make it refuse every column. */
Status forget_arrow_schema(const parquet::FileMetaData &footer) {
    const auto notes =
        std::const_pointer_cast<arrow::KeyValueMetadata>(footer.key_value_metadata());
    return notes && notes->Contains("ARROW:schema") ? notes->Delete("ARROW:schema") : Status::OK();
}

/* Presto and Athena have written maps whose keys may be null, for which the library would refuse
 * every column. It reads the same pages as a list of keys and values, as we take any map. */
void mend_maps(const parquet::schema::Node &node) {
    using parquet::schema::GroupNode;
    if (!node.is_group()) return;
    const auto &group = static_cast<const GroupNode &>(node);
    for (int i = 0; i < group.field_count(); i++)
        mend_maps(*group.field(i));
    if (!group.logical_type()->is_map() || group.field_count() != 1 || !group.field(0)->is_group())
        return;
    const auto &entry = static_cast<const GroupNode &>(*group.field(0));
    if (entry.field_count() == 2 && entry.field(0)->is_optional())
        const_cast<std::shared_ptr<const parquet::LogicalType> &>(group.logical_type()) =
            parquet::LogicalType::List();
}

arrow::Result<std::unique_ptr<parquet::arrow::FileReader>> open_file(int descriptor) {
    parquet::ReaderProperties pages(pool());
    pages.enable_buffered_stream(); /* Or else a row group is read whole. */
    pages.set_buffer_size(read_bytes);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties columns(/*use_threads=*/false);
    columns.set_pre_buffer(false);
    columns.set_arrow_extensions_enabled(true); /* Marks UUIDs. */
    /* Nanoseconds would wrap outside the years 1677 to 2262. */
    columns.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);

    const int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0) return Status::IOError("too many files are open");
    ARROW_ASSIGN_OR_RAISE(auto bytes, arrow::io::ReadableFile::Open(own, pool()));
    auto file = parquet::ParquetFileReader::Open(bytes, pages);
    ARROW_RETURN_NOT_OK(forget_arrow_schema(*file->metadata()));
    mend_maps(*file->metadata()->schema()->group_node());
    return parquet::arrow::FileReader::Make(pool(), std::move(file), columns);
}

bool open_reader(int descriptor, fc_parquet_reader **out, ArrowSchema *schema, fc_error *err) {
    return attempt(err, [&] {
        ARROW_ASSIGN_OR_RAISE(auto file, open_file(descriptor));
        std::shared_ptr<arrow::Schema> columns;
        ARROW_RETURN_NOT_OK(file->GetSchema(&columns));
        ARROW_RETURN_NOT_OK(arrow::ExportSchema(*columns, schema));
        *out = new fc_parquet_reader{std::move(file)};
        return Status::OK();
    });
}

bool read_leaves(fc_parquet_reader *reader, const int *leaves, size_t count, ArrowArrayStream *out,
                 fc_error *err) {
    return attempt(err, [&] {
        parquet::arrow::FileReader *file = reader->file.get();
        std::vector<int> groups(static_cast<size_t>(file->num_row_groups()));
        std::iota(groups.begin(), groups.end(), 0);
        const std::vector<int> wanted(leaves, leaves + count);
        file->set_batch_size(most_batch_rows); /* Holds if no column is read. */
        ARROW_ASSIGN_OR_RAISE(auto batches, file->GetRecordBatchReader(groups, wanted));
        return arrow::ExportRecordBatchReader(
            std::make_shared<bounded_batches>(file, wanted, std::move(batches)), out);
    });
}

void free_reader(fc_parquet_reader *reader) {
    delete reader;
}

bool open_writer(ArrowSchema *schema, fc_parquet_output *output, void *context,
                 fc_parquet_writer **out, fc_error *err) {
    return attempt(err, [&] {
        ARROW_ASSIGN_OR_RAISE(auto columns, arrow::ImportSchema(schema));
        parquet::WriterProperties::Builder pages;
        pages.memory_pool(pool())->compression(arrow::Compression::SNAPPY)->enable_page_checksum();
        auto stream = std::make_shared<output_stream>(output, context);
        ARROW_ASSIGN_OR_RAISE(
            auto file, parquet::arrow::FileWriter::Open(*columns, pool(), stream, pages.build()));
        if (columns->metadata())
            ARROW_RETURN_NOT_OK(file->AddKeyValueMetadata(columns->metadata()));
        *out = new fc_parquet_writer{stream, std::move(file)};
        return Status::OK();
    });
}

bool write_batch(fc_parquet_writer *writer, ArrowArray *batch, fc_error *err) {
    return attempt(err, [&] {
        ARROW_ASSIGN_OR_RAISE(auto rows, arrow::ImportRecordBatch(batch, writer->file->schema()));
        ARROW_RETURN_NOT_OK(writer->file->NewRowGroup());
        for (const auto &column : rows->columns())
            ARROW_RETURN_NOT_OK(writer->file->WriteColumnChunk(*column));
        return Status::OK();
    });
}

bool finish(fc_parquet_writer *writer, fc_error *err) {
    return attempt(err, [&] { return writer->file->Close(); });
}

void free_writer(fc_parquet_writer *writer) {
    if (writer) (void)writer->output->Close(); /* The library's destructor would add a footer. */
    delete writer;
}

} // namespace

FC_API const fc_parquet_module fc_module = {
    FC_VERSION,  open_reader, read_leaves, free_reader,
    open_writer, write_batch, finish,      free_writer,
};
