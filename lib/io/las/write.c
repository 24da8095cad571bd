/* Makes LAS point records of the rows that are written, a block at a time.
 *
 * Rows with an origin have their records already, and only gain the columns as extra bytes. For other rows the scale
 * depends on all the points, so they wait in a temporary file as drafts: three doubles, then the rest of the record. */
#include <stdlib.h>

#include "io/las/columns.h"
#include "io/las/files.h"
#include "io/las/grid.h"
#include "io/las/join.h"
#include "io/las/las.h"
#include "io/las/output.h"

enum { BLOCK_BYTES = 1 << 21, BLOCKS_PER_CAP = 32, POSITION_BYTES = 3 * sizeof(double) };

typedef struct {
    bool is_ready, has_origin;
    pk_file_header header;
    pk_file_header first_origin; /* as it came, to compare later ones with */
    pk_las_places places;
    pk_las_output output;
    char *block;
    int64_t block_rows;
    pk_sink drafts;
    int64_t draft_count;
    pk_las_extent extents[3];
} las_writer;

static size_t draft_bytes(const las_writer *las) { return POSITION_BYTES + las->header.record_bytes; }

static pk_status store_columns(pk_writer *writer, const pk_records *records, int64_t first, int64_t count, char *to,
                               size_t stride) {
    const las_writer *las = writer->state;
    size_t standard_bytes = pk_las_standard_bytes(las->header.format);
    for (int i = 0; i < records->column_count; i++) {
        const pk_field *field = &las->places.fields[i];
        if (field->offset >= standard_bytes) PK_TRY(pk_refuse_codes(writer, &records->columns[i], first, count));
        if (field->bytes) PK_TRY(pk_store_las_column(writer, &records->columns[i], first, count, field, to, stride));
    }
    return PK_OK;
}

/* ---- Rows with an origin ---- */

/* Stores new positions in the block's records, on the file's own grid. A coordinate that is not a number stays. */
static pk_status move_records(pk_writer *writer, const double *positions, int64_t count) {
    const las_writer *las = writer->state;
    for (int64_t row = 0; row < count; row++) {
        for (int axis = 0; axis < 3; axis++) {
            double steps = round((positions[3 * row + axis] - las->header.offsets[axis]) / las->header.scales[axis]);
            if (isnan(steps)) continue;
            if (!pk_las_holds_steps(steps))
                return pk_fail(writer->context, PK_BAD_INPUT,
                               "a position lies beyond what the LAS file's scale and offsets reach");
            char *place = las->block + (size_t)row * las->header.record_bytes + axis * sizeof(int32_t);
            pk_las_put_integer(place, sizeof(int32_t), (uint32_t)(int32_t)steps);
        }
    }
    return PK_OK;
}

static pk_status write_with_origin(pk_writer *writer, const pk_records *records) {
    las_writer *las = writer->state;
    const pk_origin *origin = &records->origin;
    size_t record_bytes = las->header.record_bytes;
    double steps[3];
    PK_TRY(pk_check_las_join(writer, &las->first_origin, origin->header, steps));
    for (int64_t first = 0; first < records->count; first += las->block_rows) {
        int64_t count = PK_MIN(las->block_rows, records->count - first);
        const char *stored = (const char *)origin->records + (size_t)first * origin->record_bytes;
        pk_copy_values(las->block, record_bytes, stored, origin->record_bytes, origin->record_bytes, count);
        PK_TRY(pk_shift_las_records(writer, steps, las->block, record_bytes, count));
        if (records->positions) PK_TRY(move_records(writer, records->positions + 3 * first, count));
        PK_TRY(store_columns(writer, records, first, count, las->block, record_bytes));
        PK_TRY(pk_put_las_records(&las->output, las->block, count));
    }
    return PK_OK;
}

/* ---- Other rows ---- */

/* Unless columns say otherwise, a point is the first return of one. */
static void clear_drafts(las_writer *las, int64_t count) {
    pk_field returns = pk_las_standard_field(las->header.format, "number_of_returns");
    memset(las->block, 0, (size_t)count * draft_bytes(las));
    for (int64_t row = 0; row < count; row++)
        las->block[(size_t)row * draft_bytes(las) + POSITION_BYTES + returns.offset] =
            (char)(1 | 1 << returns.first_bit);
}

static pk_status draft_axis(pk_writer *writer, const pk_column *column, int axis, int64_t first, int64_t count) {
    las_writer *las = writer->state;
    pk_field place = {.kind = 'f', .bytes = sizeof(double), .offset = axis * sizeof(double)};
    PK_TRY(pk_store_las_column(writer, column, first, count, &place, las->block, draft_bytes(las)));
    bool was_float = column->type == PK_FLOAT && !pk_is_text(column);
    for (int64_t row = 0; row < count; row++) {
        double value = pk_las_double(las->block + (size_t)row * draft_bytes(las) + place.offset);
        if (!isfinite(value))
            return pk_fail(writer->context, PK_BAD_INPUT,
                           "%s: row %" PRId64 " has no finite %c, which LAS needs; write csv", writer->sink.name,
                           las->draft_count + row, 'x' + axis);
        pk_widen_las_extent(&las->extents[axis], value, was_float);
    }
    return PK_OK;
}

static pk_status write_drafts(pk_writer *writer, const pk_records *records) {
    las_writer *las = writer->state;
    for (int64_t first = 0; first < records->count; first += las->block_rows) {
        int64_t count = PK_MIN(las->block_rows, records->count - first);
        clear_drafts(las, count);
        for (int axis = 0; axis < 3; axis++)
            if (las->places.axes[axis] != NO_COLUMN)
                PK_TRY(draft_axis(writer, &records->columns[las->places.axes[axis]], axis, first, count));
        PK_TRY(store_columns(writer, records, first, count, las->block + POSITION_BYTES, draft_bytes(las)));
        PK_TRY(pk_sink_write(&las->drafts, las->block, (size_t)count * draft_bytes(las)));
        las->draft_count += count;
    }
    return PK_OK;
}

static pk_status choose_grid(pk_writer *writer) {
    las_writer *las = writer->state;
    for (int axis = 0; axis < 3; axis++) {
        const pk_las_extent *extent = &las->extents[axis];
        double *scale = &las->header.scales[axis];
        *scale = writer->scale;
        if (pk_choose_las_grid(extent, scale, &las->header.offsets[axis])) continue;
        char step[PK_NUMBER_LENGTH];
        char span[PK_NUMBER_LENGTH];
        pk_format_number(*scale, step);
        pk_format_number(extent->high - extent->low, span);
        return pk_fail(writer->context, PK_BAD_INPUT,
                       "%s: %c spans %s, which is more steps of %s than LAS holds; --scale sets a larger step",
                       writer->sink.name, 'x' + axis, span, step);
    }
    return PK_OK;
}

/* Closes the block's drafts up into records, where they lie. */
static void finish_drafts(las_writer *las, int64_t count) {
    const pk_file_header *header = &las->header;
    for (int64_t row = 0; row < count; row++) {
        const char *draft = las->block + (size_t)row * draft_bytes(las);
        int32_t steps[3];
        for (int axis = 0; axis < 3; axis++) {
            double value = pk_las_double(draft + axis * sizeof(double));
            steps[axis] = (int32_t)pk_las_steps(value, header->scales[axis], header->offsets[axis]);
        }
        char *record = las->block + (size_t)row * header->record_bytes;
        memmove(record, draft + POSITION_BYTES, header->record_bytes);
        memcpy(record, steps, sizeof steps);
    }
}

static pk_status write_out_drafts(pk_writer *writer) {
    las_writer *las = writer->state;
    PK_TRY(choose_grid(writer));
    PK_TRY(pk_start_las_output(writer, &las->header, &las->output));
    for (int64_t first = 0; first < las->draft_count; first += las->block_rows) {
        int64_t count = PK_MIN(las->block_rows, las->draft_count - first);
        PK_TRY(pk_read_at(writer->context, las->drafts.name, las->drafts.descriptor, first * (int64_t)draft_bytes(las),
                          las->block, (size_t)count * draft_bytes(las)));
        finish_drafts(las, count);
        PK_TRY(pk_put_las_records(&las->output, las->block, count));
    }
    return PK_OK;
}

/* ---- The format's functions ---- */

static pk_status refuse_call(pk_writer *writer, const char *cause) {
    return pk_fail(writer->context, PK_BAD_ARGUMENT, "%s: %s", writer->sink.name, cause);
}

static pk_status begin_file(pk_writer *writer, const pk_records *records) {
    pk_context *context = writer->context;
    las_writer *las = pk_host_array(context, 1, sizeof *las);
    if (!las) return PK_NO_MEMORY;
    writer->state = las;
    las->header.descriptor = -1;
    las->first_origin.descriptor = -1;
    las->has_origin = records->origin.header != NULL;
    if (las->has_origin && writer->scale)
        return refuse_call(writer, "LAS input keeps its own scale and records; to set another, pass it through csv");
    PK_TRY(pk_place_las_columns(writer, records, &las->header, &las->places));

    size_t block_bytes = context->memory ? PK_MIN(BLOCK_BYTES, context->memory / BLOCKS_PER_CAP) : BLOCK_BYTES;
    las->block_rows = (int64_t)(block_bytes / draft_bytes(las)) + 1;
    las->block = pk_host_array(context, (size_t)las->block_rows, draft_bytes(las));
    if (!las->block) return PK_NO_MEMORY;
    if (las->has_origin) {
        PK_TRY(pk_copy_las_header(context, records->origin.header, &las->first_origin));
        PK_TRY(pk_start_las_output(writer, &las->header, &las->output));
    } else {
        for (int axis = 0; axis < 3; axis++) las->extents[axis] = pk_empty_las_extent();
        PK_TRY(pk_sink_open_spool(context, &las->drafts));
    }
    las->is_ready = true;
    return PK_OK;
}

pk_status pk_write_las(pk_writer *writer, const pk_records *records) {
    const pk_origin *origin = &records->origin;
    if (records->repeat > 1 || records->starts)
        return refuse_call(writer, "LAS holds one value of each column for a point");
    if (origin->header && origin->record_bytes != origin->header->record_bytes)
        return refuse_call(writer, "the origin's records do not have the size that its header gives");
    if (!writer->state) PK_TRY(begin_file(writer, records));
    const las_writer *las = writer->state;
    if (!las->is_ready) return refuse_call(writer, "its first records could not be written");
    if (las->has_origin != (origin->header != NULL))
        return refuse_call(writer, "LAS input cannot be joined with other input; pass it all through csv");
    return las->has_origin ? write_with_origin(writer, records) : write_drafts(writer, records);
}

pk_status pk_finish_las(pk_writer *writer) {
    if (!writer->started) PK_TRY(pk_write_las(writer, &(pk_records)PK_RECORDS_INIT));
    las_writer *las = writer->state;
    if (!las->has_origin) PK_TRY(write_out_drafts(writer));
    return pk_end_las_output(&las->output);
}

void pk_close_las_writer(pk_writer *writer) {
    las_writer *las = writer->state;
    pk_close_las_output(&las->output);
    pk_sink_close(&las->drafts);
    pk_free_las_header(&las->header);
    pk_free_las_header(&las->first_origin);
    free(las->places.fields);
    free(las->block);
    free(las);
}
