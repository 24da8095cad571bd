/* Opens a LAS or LAZ file: describes its records to binary.c, which then reads them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/las/fields.h"
#include "io/las/files.h"
#include "io/las/las.h"
#include "io/las/projection.h"
#include "io/las/unpack.h"

typedef struct {
    pk_file_header header;
    pk_laz_unpacker unpacker;
    bool ending_is_checked;
} las_reader;

static pk_status add_fields(pk_reader *reader, const pk_las_layout *layout) {
    for (const pk_las_field *field = layout->fields; field < layout->fields + layout->count; field++) {
        reader->binary.record_bytes = field->stored.offset; /* fields may share a byte, or leave a gap */
        PK_TRY(pk_add_field(reader, pk_span_of(field->name), field->stored));
    }
    return PK_OK;
}

static pk_status describe_records(pk_reader *reader, const pk_file_header *header) {
    pk_las_layout layout;
    pk_status status = pk_describe_las_record(reader->context, header, &layout);
    if (status == PK_OK) status = add_fields(reader, &layout);
    pk_free_las_layout(&layout);

    pk_field withheld = pk_las_standard_field(header->format, "withheld");
    reader->withheld.offset = withheld.offset;
    reader->withheld.mask = (unsigned char)(1 << withheld.first_bit);
    reader->binary.record_bytes = header->record_bytes;
    reader->promised = header->count;
    return status;
}

static int64_t end_of_points(const pk_file_header *header) {
    return (int64_t)header->front.length + header->count * (int64_t)header->record_bytes;
}

pk_status pk_check_after_las(pk_reader *reader) {
    las_reader *las = reader->state;
    if (las->ending_is_checked) return PK_OK;
    las->ending_is_checked = true;
    return pk_pass_las_ending(reader, &las->header, (pk_evlr_run){0}, end_of_points(&las->header));
}

/* A file is refused before any work is done, and its EVLRs are known from the first batch on. One that is too short
 * for its points is left to binary.c, which says how many it holds. */
static pk_status check_ending_first(pk_reader *reader, const pk_file_header *header) {
    pk_source *source = &reader->source;
    if (!pk_is_whole_file(source) || end_of_points(header) > source->size) return PK_OK;
    PK_TRY(pk_source_seek(source, end_of_points(header)));
    PK_TRY(pk_check_after_las(reader));
    return pk_source_seek(source, (int64_t)header->front.length);
}

static pk_status offer_origin(pk_reader *reader, pk_file_header *header) {
    reader->origin.header = header;
    if (header->evlr_count == 0) return PK_OK;
    header->descriptor = fcntl(reader->source.descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (header->descriptor >= 0) return PK_OK;
    return pk_fail(reader->context, PK_IO_ERROR, "%s: %s", reader->source.name, strerror(errno));
}

pk_status pk_open_las(pk_reader *reader) {
    las_reader *las = pk_host_array(reader->context, 1, sizeof *las);
    if (!las) return PK_NO_MEMORY;
    reader->state = las;
    pk_file_header *header = &las->header;
    PK_TRY(pk_read_las_header(&reader->source, header));
    reader->format = header->compressed ? &pk_laz_format : &pk_las_format;
    if (header->compressed) PK_TRY(pk_require_laszip(reader->context));
    PK_TRY(describe_records(reader, header));
    for (pk_span vlr = {0}; pk_next_vlr_of_kind(header, PROJECTION_VLR, &vlr);)
        reader->is_geographic |= pk_says_geographic(vlr.begin, pk_vlr_contents(vlr));

    /* LASzip seeks, and a writer fetches EVLRs from their file. */
    bool needs_file = header->compressed || (reader->origin.wanted && pk_las_has_ending(header));
    if (needs_file) PK_TRY(pk_spool_source(&reader->source, header->front.data, header->front.length));
    PK_TRY(header->compressed ? pk_start_unpacking(reader, header, &las->unpacker)
                              : check_ending_first(reader, header));
    return reader->origin.wanted ? offer_origin(reader, header) : PK_OK;
}

pk_status pk_unpack_las(pk_reader *reader, int64_t count, const unsigned char **records) {
    las_reader *las = reader->state;
    PK_TRY(pk_unpack_laz(reader, &las->unpacker, count));
    *records = (const unsigned char *)las->unpacker.records.data;
    return PK_OK;
}

void pk_close_las_reader(pk_reader *reader) {
    las_reader *las = reader->state;
    pk_free_unpacker(&las->unpacker);
    pk_free_las_header(&las->header);
    free(las);
}
