/* A tree as text: header lines of the form "# key value", then a line for each point in tree order. */
#include <stdio.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/reader.h"
#include "io/writer.h"

#define SIGNATURE "# pointkit-tree "
#define SKIPPED_KEY "# skipped "
enum { VERSION = 2, SKIPPED_PER_LINE = 16 };

static const char *const LAYOUTS[] = {[PK_BALANCED] = "balanced", [PK_SPATIAL] = "spatial"};
static const char *const SPLITS[] = {[PK_CYCLE] = "cycle", [PK_WIDEST] = "widest"};
static const char *const TYPES[] = {[PK_FLOAT] = "float", [PK_DOUBLE] = "double"};
static const char *const ENDS[] = {"open", "periodic"};
static const char *const SHAPES[] = {"rectangular", "sheared"};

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

static pk_status write_skipped(pk_writer *writer, const pk_table *table) {
    for (int64_t first = 0; first < table->invalid_count; first += SKIPPED_PER_LINE) {
        char line[(SKIPPED_PER_LINE + 1) * PK_NUMBER_LENGTH];
        char *end = stpcpy(line, SKIPPED_KEY);
        for (int64_t i = first; i < PK_MIN(first + SKIPPED_PER_LINE, table->invalid_count); i++) {
            end = pk_print_number(end, PK_INT64, &table->invalid_rows[i]);
            *end++ = ' ';
        }
        end[-1] = '\n';
        PK_TRY(pk_sink_write(&writer->sink, line, (size_t)(end - line)));
    }
    return PK_OK;
}

/* One of the `count` words on the line of a key. */
static pk_status write_word(pk_writer *writer, const char *key, const char *word, int place, int count) {
    if (place == 0) PK_TRY(pk_sink_write(&writer->sink, key, strlen(key)));
    PK_TRY(pk_sink_write(&writer->sink, " ", 1));
    PK_TRY(pk_write_cell(writer, word, ' '));
    return place == count - 1 ? pk_sink_write(&writer->sink, "\n", 1) : PK_OK;
}

/* Such as "# box 0 10 periodic 0 10 periodic -1 2 open rectangular": the low face and the side along x, y and z. */
static pk_status write_box(pk_writer *writer, const pk_file_box *box) {
    char line[8 * PK_NUMBER_LENGTH + 64];
    char *end = stpcpy(line, "# box ");
    for (int axis = 0; axis < 3; axis++) {
        end = stpcpy(pk_print_number(end, PK_DOUBLE, &box->low[axis]), " ");
        end = stpcpy(pk_print_number(end, PK_DOUBLE, &box->side[axis]), " ");
        end = stpcpy(stpcpy(end, ENDS[box->periodic[axis] != 0]), " ");
    }
    end = stpcpy(stpcpy(end, SHAPES[box->sheared != 0]), "\n");
    return pk_sink_write(&writer->sink, line, (size_t)(end - line));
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
    for (int axis = 0; image->names && axis < image->points.dims; axis++)
        PK_TRY(write_word(writer, "# coordinates", image->names[axis], axis, image->points.dims));
    if (image->box) PK_TRY(write_box(writer, image->box));
    const pk_table *table = &image->table;
    PK_TRY(write_skipped(writer, table));
    for (int i = 0; i < table->column_count; i++)
        PK_TRY(write_word(writer, "# payload", table->columns[i].name, i, table->column_count));
    for (int i = 0; i < table->column_count; i++)
        PK_TRY(write_word(writer, "# types", pk_type_name(table->columns[i].type), i, table->column_count));
    return PK_OK;
}

/* The rows and the payload are in tree order. */
static pk_status write_nodes(pk_writer *writer, const pk_tree_image *image, const int64_t *rows,
                             const pk_table *payload) {
    pk_column *columns = pk_point_columns(writer->context, &image->points, 2 + payload->column_count);
    if (!columns) return PK_NO_MEMORY;
    int count = image->points.dims;
    columns[count++] = (pk_column){.name = "row", .type = PK_INT64, .data = rows, .stride = sizeof *rows};
    if (image->axes)
        columns[count++] =
            (pk_column){.name = "split", .type = PK_INT32, .data = image->axes, .stride = sizeof(int32_t)};
    for (int i = 0; i < payload->column_count; i++) columns[count++] = payload->columns[i];
    pk_records records = {
        .size = sizeof records, .count = image->points.count, .columns = columns, .column_count = count};
    pk_status status = pk_write_text_records(writer, &records);
    free(columns);
    return status;
}

pk_status pk_write_tree_text(pk_writer *writer, const pk_tree_image *image) {
    PK_TRY(write_header(writer, image));
    int64_t count = image->points.count;
    int64_t *rows = pk_host_array(writer->context, (size_t)count, sizeof *rows);
    if (!rows) return PK_NO_MEMORY;
    for (int64_t node = 0; node < count; node++) rows[node] = pk_row_of_point(&image->table, image->rows[node]);
    pk_table *payload = NULL;
    pk_status status = pk_table_pick(writer->context, &image->table, rows, count, false, &payload);
    if (status == PK_OK) status = write_nodes(writer, image, rows, payload);
    pk_table_destroy(payload);
    free(rows);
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

static bool take_word(pk_span *values, const char *const words[2], int *choice) {
    pk_span field;
    if (!pk_take_field(PK_WORDS, values, &field)) return false;
    *choice = pk_span_is(field, words[1]);
    return pk_span_is(field, words[*choice]);
}

static bool take_real(pk_span *values, pk_type type, double *value) {
    pk_span field;
    return pk_take_field(PK_WORDS, values, &field) && pk_parse_real(field.begin, field.end, false, type, value);
}

static pk_status take_choice(pk_reader *reader, const char *key, const char *const words[2], int *choice) {
    pk_span values;
    PK_TRY(take_header_line(reader, key, &values));
    if (take_word(&values, words, choice)) return PK_OK;
    return pk_refuse_line(reader, reader->text.lines_read, "the tree's %s must be %s or %s", key, words[0], words[1]);
}

static pk_status take_corner(pk_reader *reader, const char *key, double *corner) {
    pk_span values;
    PK_TRY(take_header_line(reader, key, &values));
    for (int axis = 0; axis < reader->dims; axis++)
        if (!take_real(&values, reader->type, &corner[axis]))
            return pk_refuse_line(reader, reader->text.lines_read, "the tree's box needs %d numbers", reader->dims);
    return PK_OK;
}

static pk_status take_header(pk_reader *reader, pk_tree_image *image) {
    int64_t version = 0, leaf = 0, dims = 0;
    int layout = 0, split = 0, type = 0;
    PK_TRY(take_integer(reader, "pointkit-tree", INT32_MAX, &version));
    if (version < 1 || version > VERSION)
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
    reader->dims = (int)dims;
    reader->type = (pk_type)type;
    reader->float32 = type == PK_FLOAT;
    double *box = pk_tree_array(reader, 2 * (size_t)dims, sizeof *box);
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

/* Takes the next line if it is "# key ...". Otherwise values->begin is NULL. */
static pk_status take_optional_line(pk_reader *reader, const char *key, pk_span *values) {
    size_t length = 0;
    pk_span line;
    char start[32];
    size_t start_length = (size_t)snprintf(start, sizeof start, "# %s ", key);
    PK_TRY(pk_peek_line(reader, &length, reader->text.lines_read + 1, &line));
    *values = (pk_span){NULL, NULL};
    if (pk_span_length(line) < start_length || memcmp(line.begin, start, start_length) != 0) return PK_OK;
    return take_header_line(reader, key, values);
}

static pk_status take_box(pk_reader *reader) {
    pk_span line;
    PK_TRY(take_optional_line(reader, "box", &line));
    if (!line.begin) return PK_OK;
    pk_file_box box = {0};
    bool is_whole = true;
    for (int axis = 0; axis < 3 && is_whole; axis++)
        is_whole = take_real(&line, PK_DOUBLE, &box.low[axis]) && take_real(&line, PK_DOUBLE, &box.side[axis]) &&
                   take_word(&line, ENDS, &box.periodic[axis]);
    if (is_whole && take_word(&line, SHAPES, &box.sheared)) return pk_accept_tree_box(reader, &box);
    return pk_refuse_line(reader, reader->text.lines_read, "the tree's periodic box is cut or damaged");
}

static pk_status take_skipped(pk_reader *reader, pk_bytes *rows) {
    for (pk_span line, field;;) {
        PK_TRY(take_optional_line(reader, "skipped", &line));
        if (!line.begin) return PK_OK;
        for (int64_t row = 0; pk_take_field(reader->text.dialect, &line, &field);) {
            if (!pk_parse_integer(field.begin, field.end, &row))
                return pk_refuse_line(reader, reader->text.lines_read, "a skipped row must be a whole number");
            if (!pk_append(rows, &row, sizeof row)) return pk_no_memory(reader->context);
        }
    }
}

/* The coordinates, which may have names, and then the tags: the row, and perhaps the split dimension. */
static pk_status take_coordinates(pk_reader *reader) {
    pk_span line;
    PK_TRY(take_optional_line(reader, "coordinates", &line));
    const char **names = line.begin ? pk_tree_array(reader, (size_t)reader->dims, sizeof *names) : NULL;
    if (line.begin && !names) return PK_NO_MEMORY;
    for (int slot = 0; slot < reader->dims + reader->tags; slot++) {
        bool named = names && slot < reader->dims;
        pk_span name = {NULL, NULL};
        if (named && !pk_take_field(reader->text.dialect, &line, &name))
            return pk_refuse_line(reader, reader->text.lines_read, "the tree's coordinates need %d names",
                                  reader->dims);
        PK_TRY(pk_add_field(reader, name, (pk_field){0}));
        reader->fields[slot].slot = slot;
        if (named) names[slot] = reader->fields[slot].name;
    }
    reader->tree.image.names = names;
    return PK_OK;
}

static bool declare_type(pk_field *field, pk_span name) {
    for (int type = 0; type < PK_TYPE_COUNT; type++) {
        if (!pk_span_is(name, pk_type_name((pk_type)type))) continue;
        field->kind = pk_type_kind((pk_type)type);
        field->declared_bytes = (int)pk_type_size((pk_type)type);
        return true;
    }
    return false;
}

/* Version 1 has no line of types, and its payload is all text. */
static pk_status take_payload(pk_reader *reader) {
    pk_span line, word;
    int first = reader->field_count;
    PK_TRY(take_optional_line(reader, "payload", &line));
    while (pk_take_field(reader->text.dialect, &line, &word)) {
        PK_TRY(pk_add_field(reader, word, (pk_field){0}));
        reader->fields[reader->field_count - 1].kept = reader->kept.count++;
        reader->fields[reader->field_count - 1].numeric = false;
    }
    PK_TRY(take_optional_line(reader, "types", &line));
    bool typed = line.begin != NULL;
    for (int i = first; typed && i < reader->field_count; i++)
        if (!pk_take_field(reader->text.dialect, &line, &word) || !declare_type(&reader->fields[i], word))
            return pk_refuse_line(reader, reader->text.lines_read, "the tree's payload needs a type for each column");
    return pk_describe_kept(reader);
}

/* The image keeps the batch that was read. Its tags go into arrays of their own. */
static pk_status keep_batch(pk_reader *reader, pk_tree_image *image) {
    int64_t count = reader->batch_rows;
    size_t stride = pk_row_bytes(reader);
    int32_t *tags = pk_tree_array(reader, (size_t)count * (size_t)reader->tags, sizeof *tags);
    if (!tags) return PK_NO_MEMORY;
    for (int tag = 0; tag < reader->tags && count; tag++) {
        const char *first = reader->batch + (size_t)(reader->dims + tag) * pk_type_size(reader->type);
        pk_copy_values(tags + tag * count, sizeof *tags, first, stride, sizeof *tags, count);
    }
    /* The text has each point's row in the input, and an image its number among the points. */
    image->table = pk_batch_table(reader);
    for (int64_t i = 0; i < count; i++) tags[i] = (int32_t)pk_point_of_row(&image->table, tags[i]);
    image->rows = tags;
    image->axes = reader->tags > 1 ? tags + count : NULL;
    image->points = (pk_points){reader->batch, count, reader->dims, reader->type, stride};
    if (!pk_append(&reader->tree.arrays, &reader->batch, sizeof reader->batch)) return pk_no_memory(reader->context);
    reader->batch = NULL;
    reader->batch_capacity = 0;
    reader->rows_read = 0;
    reader->tags = 0;
    PK_TRY(pk_accept_tree(reader));
    return pk_index_kept(reader, tags);
}

/* The skipped rows are set aside until the points have been read, which they are not among. */
static pk_status read_nodes(pk_reader *reader, pk_bytes *skipped) {
    PK_TRY(take_coordinates(reader));
    PK_TRY(take_box(reader));
    PK_TRY(take_skipped(reader, skipped));
    PK_TRY(take_payload(reader));
    PK_TRY(pk_read_text(reader, -1));
    for (size_t i = 0; i < skipped->length / sizeof(int64_t); i++)
        PK_TRY(pk_skip_tree_row(reader, ((const int64_t *)skipped->data)[i], reader->promised));
    return keep_batch(reader, &reader->tree.image);
}

static pk_status open_tree(pk_reader *reader) {
    pk_bytes skipped = {0};
    reader->text.decimal_mark = 0; /* options on reading are not for a tree */
    reader->text.comment = 0;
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
