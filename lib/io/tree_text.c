/* A tree as text: header lines of the form "# key value", then a line for each point in tree order. */
#include <stdio.h>
#include <stdlib.h>

#include "io/numbers.h"
#include "io/reader.h"
#include "io/writer.h"

#define SIGNATURE "# pointkit-tree "
#define PAYLOAD_KEY "# payload "
#define SKIPPED_KEY "# skipped "
enum { VERSION = 1, SKIPPED_PER_LINE = 16 };

static const char *const LAYOUTS[] = {[PK_BALANCED] = "balanced", [PK_SPATIAL] = "spatial"};
static const char *const SPLITS[] = {[PK_CYCLE] = "cycle", [PK_WIDEST] = "widest"};
static const char *const TYPES[] = {[PK_FLOAT] = "float", [PK_DOUBLE] = "double"};

/* ---- Writing ---- */

static pk_status write_corner(pk_writer *writer, const char *key, const double *corner, const pk_points *points) {
    PK_TRY(pk_sink_write(&writer->sink, key, strlen(key)));
    for (int axis = 0; axis < points->dims; axis++) {
        char text[PK_NUMBER_LENGTH + 1] = " ";
        float narrow = (float)corner[axis];
        char *end =
            pk_print_number(text + 1, points->type, points->type == PK_FLOAT ? (const void *)&narrow : &corner[axis]);
        PK_TRY(pk_sink_write(&writer->sink, text, (size_t)(end - text)));
    }
    return pk_sink_write(&writer->sink, "\n", 1);
}

static pk_status write_skipped(pk_writer *writer, pk_gaps gaps) {
    for (int64_t first = 0; first < gaps.count; first += SKIPPED_PER_LINE) {
        char line[(SKIPPED_PER_LINE + 1) * PK_NUMBER_LENGTH], *end = stpcpy(line, SKIPPED_KEY);
        for (int64_t i = first; i < PK_MIN(first + SKIPPED_PER_LINE, gaps.count); i++)
            end = pk_print_number(end, PK_INT64, &gaps.rows[i]), *end++ = ' ';
        end[-1] = '\n';
        PK_TRY(pk_sink_write(&writer->sink, line, (size_t)(end - line)));
    }
    return PK_OK;
}

static pk_status write_header(pk_writer *writer, const pk_tree_image *image) {
    char rule[64], text[256];
    if (image->layout == PK_BALANCED)
        snprintf(rule, sizeof rule, "split %s", SPLITS[image->split == PK_WIDEST]);
    else
        snprintf(rule, sizeof rule, "leaf %d", image->leaf);
    snprintf(text, sizeof text, SIGNATURE "%d\n# layout %s\n# %s\n# count %" PRId64 "\n# dims %d\n# type %s\n", VERSION,
             LAYOUTS[image->layout == PK_SPATIAL], rule, image->points.count, image->points.dims,
             TYPES[image->points.type != PK_FLOAT]);
    PK_TRY(pk_sink_write(&writer->sink, text, strlen(text)));
    PK_TRY(write_corner(writer, "# low", image->low, &image->points));
    PK_TRY(write_corner(writer, "# high", image->high, &image->points));
    PK_TRY(write_skipped(writer, image->skipped));
    for (int i = 0; i < image->payload.columns; i++) {
        const char *before = i ? " " : PAYLOAD_KEY;
        PK_TRY(pk_sink_write(&writer->sink, before, strlen(before)));
        PK_TRY(pk_write_cell(writer, image->payload.names[i], ' '));
    }
    return pk_sink_write(&writer->sink, "\n", image->payload.columns > 0);
}

/* `columns` and `cells` have room for the payload, which goes into tree order. */
static pk_status write_nodes(pk_writer *writer, const pk_tree_image *image, const int32_t *rows, pk_column *columns,
                             const char **cells) {
    size_t width = (size_t)image->payload.columns;
    pk_records records = {sizeof records, image->points.count, columns, image->points.dims, 0, NULL};
    columns[records.column_count++] = (pk_column){"row", PK_INT32, rows, sizeof(int32_t)};
    if (image->axes) columns[records.column_count++] = (pk_column){"split", PK_INT32, image->axes, sizeof(int32_t)};
    for (size_t i = 0; i < width; i++)
        columns[records.column_count++] =
            (pk_column){image->payload.names[i], PK_TEXT, cells + i, width * sizeof *cells};
    for (size_t node = 0; width && node < (size_t)records.count; node++)
        memcpy(cells + node * width, image->payload.cells + (size_t)rows[node] * width, width * sizeof *cells);
    return pk_write_text_records(writer, &records);
}

pk_status pk_write_tree_text(pk_writer *writer, const pk_tree_image *image) {
    PK_TRY(write_header(writer, image));
    pk_column *columns = pk_point_columns(writer->context, &image->points, 2 + image->payload.columns);
    const char **cells =
        pk_host_array(writer->context, (size_t)image->points.count * (size_t)image->payload.columns, sizeof *cells);
    int64_t renumbered = image->skipped.count ? image->points.count : 0;
    int32_t *rows = pk_host_array(writer->context, (size_t)renumbered, sizeof *rows);
    for (int64_t i = 0; rows && i < renumbered; i++)
        rows[i] = (int32_t)pk_row_with_gaps(image->skipped, image->rows[i]);
    pk_status status = columns && cells && rows
                           ? write_nodes(writer, image, renumbered ? rows : image->rows, columns, cells)
                           : PK_NO_MEMORY;
    free(columns), free(cells), free(rows);
    return status;
}

/* ---- Reading ---- */

/* Takes the next line, which must be "# key ...", and gives what follows the key. */
static pk_status take_header_line(pk_reader *reader, const char *key, pk_span *values) {
    pk_span field;
    PK_TRY(pk_next_line(reader, values));
    if (values->begin && pk_comment_mark(*values) == 1) {
        values->begin++;
        if (pk_take_field(reader->text.dialect, values, &field) && pk_span_is(field, key)) return PK_OK;
    }
    return pk_refuse_line(reader, reader->text.lines_read, "the tree's header is cut or damaged: expected '# %s'", key);
}

static pk_status take_integer(pk_reader *reader, const char *key, int64_t most, int64_t *value) {
    pk_span values, field;
    PK_TRY(take_header_line(reader, key, &values));
    if (pk_take_field(reader->text.dialect, &values, &field) && pk_parse_integer(field.begin, field.end, value) &&
        *value >= 0 && *value <= most)
        return PK_OK;
    return pk_refuse_line(reader, reader->text.lines_read, "the tree's %s must be a whole number up to %" PRId64, key,
                          most);
}

static pk_status take_choice(pk_reader *reader, const char *key, const char *const words[2], int *choice) {
    pk_span values, field;
    PK_TRY(take_header_line(reader, key, &values));
    bool present = pk_take_field(reader->text.dialect, &values, &field);
    for (*choice = 0; *choice < 2; ++*choice)
        if (present && pk_span_is(field, words[*choice])) return PK_OK;
    return pk_refuse_line(reader, reader->text.lines_read, "the tree's %s must be %s or %s", key, words[0], words[1]);
}

static pk_status take_corner(pk_reader *reader, const char *key, double *corner) {
    pk_span values, field;
    PK_TRY(take_header_line(reader, key, &values));
    for (int axis = 0; axis < reader->dims; axis++)
        if (!pk_take_field(reader->text.dialect, &values, &field) ||
            !pk_parse_real(field.begin, field.end, false, reader->type, &corner[axis]))
            return pk_refuse_line(reader, reader->text.lines_read, "the tree's box needs %d numbers", reader->dims);
    return PK_OK;
}

static pk_status take_header(pk_reader *reader, pk_tree_image *image) {
    int64_t version = 0, leaf = 0, dims = 0;
    int layout = 0, split = 0, type = 0;
    PK_TRY(take_integer(reader, "pointkit-tree", INT32_MAX, &version));
    if (version != VERSION)
        return pk_refuse_line(reader, 1,
                              "the tree has format version %" PRId64 "; this release reads %d, so use a newer one",
                              version, VERSION);
    PK_TRY(take_choice(reader, "layout", LAYOUTS, &layout));
    PK_TRY(layout == PK_BALANCED ? take_choice(reader, "split", SPLITS, &split)
                                 : take_integer(reader, "leaf", PK_MAX_LEAF, &leaf));
    PK_TRY(take_integer(reader, "count", PK_MAX_POINTS, &reader->promised));
    reader->text.count_line = reader->text.lines_read;
    PK_TRY(take_integer(reader, "dims", PK_MAX_DIMS, &dims));
    PK_TRY(take_choice(reader, "type", TYPES, &type));
    if ((reader->promised > 0 && dims == 0) || (layout == PK_SPATIAL && leaf == 0))
        return pk_refuse(&reader->source, "the tree's header is damaged");
    reader->dims = (int)dims, reader->type = (pk_type)type, reader->float32 = type == PK_FLOAT;
    double *box = reader->tree.arrays[0] = pk_host_array(reader->context, 2 * (size_t)dims, sizeof *box);
    if (!box) return PK_NO_MEMORY;
    *image = (pk_tree_image){.size = sizeof *image,
                             .layout = (pk_layout)layout,
                             .split = (pk_split)split,
                             .leaf = (int32_t)leaf,
                             .low = box,
                             .high = box + dims};
    PK_TRY(take_corner(reader, "low", box));
    return take_corner(reader, "high", box + dims);
}

static pk_status take_skipped(pk_reader *reader, pk_bytes *rows) {
    for (pk_span line, field;;) {
        size_t length = 0;
        PK_TRY(pk_peek_line(reader, &length, reader->text.lines_read + 1, &line));
        if (pk_span_length(line) < strlen(SKIPPED_KEY) || memcmp(line.begin, SKIPPED_KEY, strlen(SKIPPED_KEY)) != 0)
            return PK_OK;
        PK_TRY(take_header_line(reader, "skipped", &line));
        for (int64_t row = 0; pk_take_field(reader->text.dialect, &line, &field);) {
            if (!pk_parse_integer(field.begin, field.end, &row))
                return pk_refuse_line(reader, reader->text.lines_read, "a skipped row must be a whole number");
            if (!pk_append(rows, &row, sizeof row)) return pk_fail(reader->context, PK_NO_MEMORY, "not enough memory");
        }
    }
}

/* The text has each point's row in the file, and an image its place among the points. A skipped row has none. */
static int32_t close_gaps(pk_gaps gaps, int32_t row) {
    int64_t before = 0;
    for (int64_t step = (int64_t)1 << bit_length((uint32_t)gaps.count); step; step /= 2)
        if (before + step <= gaps.count && gaps.rows[before + step - 1] <= row) before += step;
    return before && gaps.rows[before - 1] == row ? -1 : (int32_t)(row - before);
}

/* The image keeps the batch that was read. Its tags go into arrays of their own. */
static pk_status keep_batch(pk_reader *reader, pk_tree_image *image) {
    size_t count = (size_t)reader->batch_rows, size = pk_type_size(reader->type), stride = pk_row_bytes(reader);
    int32_t *tags = reader->tree.arrays[1] = pk_host_array(reader->context, count * (size_t)reader->tags, sizeof *tags);
    if (!tags) return PK_NO_MEMORY;
    for (int tag = 0; tag < reader->tags && count; tag++)
        pk_device_cpu.copy_rows(reader->context, tags + (size_t)tag * count,
                                reader->batch + (size_t)(reader->dims + tag) * size, stride, sizeof *tags, count);
    for (size_t i = 0; pk_skipped_in_batch(reader) && i < count; i++)
        tags[i] = close_gaps(pk_reader_skipped(reader), tags[i]);
    image->points =
        (pk_points){reader->tree.arrays[2] = reader->batch, reader->batch_rows, reader->dims, reader->type, stride};
    image->rows = tags, image->axes = reader->tags > 1 ? tags + count : NULL;
    reader->batch = NULL, reader->batch_capacity = 0, reader->rows_read = 0, reader->tags = 0;
    PK_TRY(pk_accept_tree(reader));
    PK_TRY(pk_index_payload(reader, tags));
    image->payload = reader->payload.view;
    return PK_OK;
}

/* The coordinates and tags, then the payload, if a header line names one. */
static pk_status describe_fields(pk_reader *reader) {
    pk_span line, names = {NULL, NULL}, field;
    size_t length = 0;
    int slots = reader->dims + reader->tags, columns = 0;
    PK_TRY(pk_peek_line(reader, &length, reader->text.lines_read + 1, &line));
    if (pk_span_length(line) > strlen(PAYLOAD_KEY) && memcmp(line.begin, PAYLOAD_KEY, strlen(PAYLOAD_KEY)) == 0)
        names = (pk_span){line.begin + strlen(PAYLOAD_KEY), line.end};
    for (line = names; pk_take_field(reader->text.dialect, &line, &field);) columns++;
    PK_TRY(pk_make_fields(reader, slots + columns));
    for (int i = 0; i < slots; i++) reader->fields[i].slot = i;
    for (int i = slots; pk_take_field(reader->text.dialect, &names, &field); i++) {
        reader->fields[i].kept = reader->payload.view.columns++;
        PK_TRY(pk_name_field(reader, i, field.begin, field.end));
    }
    return PK_OK;
}

/* The skipped rows are set aside until the points have been read, which they are not among. */
static pk_status read_nodes(pk_reader *reader, pk_bytes *skipped) {
    PK_TRY(take_skipped(reader, skipped));
    PK_TRY(describe_fields(reader));
    PK_TRY(pk_read_text(reader, -1));
    for (size_t i = 0; i < skipped->length / sizeof(int64_t); i++)
        PK_TRY(pk_skip_tree_row(reader, ((const int64_t *)skipped->data)[i], reader->promised));
    return keep_batch(reader, &reader->tree.image);
}

static pk_status open_tree(pk_reader *reader) {
    pk_bytes skipped = {0};
    PK_TRY(pk_start_text(reader));
    PK_TRY(take_header(reader, &reader->tree.image));
    reader->tags = reader->tree.image.split == PK_WIDEST ? 2 : 1;
    reader->text.needs_last_line_end = true;
    pk_status status = read_nodes(reader, &skipped);
    free(skipped.data);
    return status;
}

const pk_format pk_tree_text_format = {
    .label = "tree", .extensions = "", .signature = SIGNATURE, .open = open_tree, .read = pk_read_tree_points};
