/* Stores and loads a binary tree's payload. Version 2 has the names, the types, one column after another, and any box.
 * Version 1 has only text, a row after another. */
#include "io/formats/kdt_payload.h"

enum { ALIGNMENT = 8, AS_TEXT = 0x80 }; /* the second is added to a column's type */

_Static_assert(sizeof(pk_file_box) == 64, "a box is stored as it lies in memory");

/* ---- Storing ---- */

/* Without a place to write to, it only counts. */
typedef struct {
    char *section;
    size_t bytes;
} section_writer;

static void put_bytes(section_writer *to, const void *data, size_t bytes) {
    if (to->section) memcpy(to->section + to->bytes, data, bytes);
    to->bytes += bytes;
}

static void put_string(section_writer *to, const char *text) { put_bytes(to, text, strlen(text) + 1); }

static size_t aligned(size_t bytes) { return (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

static void put_column(section_writer *to, const pk_column *column, int64_t rows) {
    to->bytes = aligned(to->bytes);
    if (pk_is_text(column)) {
        for (int64_t row = 0; row < rows; row++) put_string(to, pk_cell_at(column, row));
        return;
    }
    size_t size = pk_type_size(column->type);
    if (to->section) pk_copy_values(to->section + to->bytes, size, column->data, column->stride, size, rows);
    to->bytes += (size_t)rows * size;
}

size_t pk_store_payload(const pk_tree_image *image, char *section) {
    const pk_table *table = &image->table;
    section_writer to = {section, 0};
    for (int axis = 0; axis < image->points.dims; axis++) put_string(&to, image->names ? image->names[axis] : "");
    for (int i = 0; i < table->column_count; i++) put_string(&to, table->columns[i].name);
    for (int i = 0; i < table->column_count; i++) {
        uint8_t type = (uint8_t)(table->columns[i].type | (table->columns[i].as_text ? AS_TEXT : 0));
        put_bytes(&to, &type, sizeof type);
    }
    for (int i = 0; i < table->column_count; i++) put_column(&to, &table->columns[i], table->count);
    if (image->box) {
        to.bytes = aligned(to.bytes);
        put_bytes(&to, image->box, sizeof *image->box);
    }
    return to.bytes;
}

/* ---- Loading ---- */

static pk_status refuse_short(pk_reader *reader) {
    return pk_refuse(&reader->source, "the tree file is damaged: its payload is short");
}

static pk_status take_strings(pk_reader *reader, pk_span *rest, size_t count, const char ***strings) {
    if (count > pk_span_length(*rest)) return refuse_short(reader);
    *strings = pk_tree_array(reader, count, sizeof **strings);
    if (!*strings) return PK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *end = memchr(rest->begin, '\0', pk_span_length(*rest));
        if (!end) return refuse_short(reader);
        (*strings)[i] = rest->begin;
        rest->begin = end + 1;
    }
    return PK_OK;
}

static pk_status take_bytes(pk_reader *reader, pk_span *rest, size_t bytes, const void **data) {
    if (bytes > pk_span_length(*rest)) return refuse_short(reader);
    *data = rest->begin;
    rest->begin += bytes;
    return PK_OK;
}

static pk_status take_column(pk_reader *reader, pk_span *rest, size_t rows, pk_column *column) {
    const void *padding = NULL;
    PK_TRY(take_bytes(reader, rest, -(uintptr_t)rest->begin % ALIGNMENT, &padding));
    column->stride = pk_value_size(column);
    if (!pk_is_text(column)) return take_bytes(reader, rest, rows * column->stride, &column->data);
    const char **cells = NULL;
    PK_TRY(take_strings(reader, rest, rows, &cells));
    column->data = cells;
    return PK_OK;
}

static pk_status take_box(pk_reader *reader, pk_span rest) {
    const void *bytes = NULL;
    pk_file_box box;
    PK_TRY(take_bytes(reader, &rest, -(uintptr_t)rest.begin % ALIGNMENT, &bytes));
    PK_TRY(take_bytes(reader, &rest, sizeof box, &bytes));
    memcpy(&box, bytes, sizeof box);
    return pk_accept_tree_box(reader, &box);
}

static pk_status load_typed_columns(pk_reader *reader, pk_span rest, pk_column *columns, int count) {
    pk_tree_image *image = &reader->tree.image;
    const char **names = NULL;
    const void *types = NULL;
    PK_TRY(take_strings(reader, &rest, (size_t)image->points.dims + (size_t)count, &names));
    PK_TRY(take_bytes(reader, &rest, (size_t)count, &types));
    for (int axis = 0; axis < image->points.dims; axis++)
        if (*names[axis]) image->names = names;
    for (int i = 0; i < count; i++) {
        uint8_t type = ((const uint8_t *)types)[i];
        if ((type & ~AS_TEXT) >= PK_TYPE_COUNT)
            return pk_refuse(&reader->source, "the tree file is damaged: a column has no valid type");
        columns[i].name = names[image->points.dims + i];
        columns[i].type = (pk_type)(type & ~AS_TEXT);
        columns[i].as_text = (type & AS_TEXT) != 0;
        PK_TRY(take_column(reader, &rest, (size_t)image->table.count, &columns[i]));
    }
    return rest.begin < rest.end ? take_box(reader, rest) : PK_OK;
}

/* The names come first, as if they were a row. */
static pk_status load_rows_of_text(pk_reader *reader, pk_span rest, pk_column *columns, int count) {
    const char **cells = NULL;
    PK_TRY(take_strings(reader, &rest, (size_t)(reader->tree.image.table.count + 1) * (size_t)count, &cells));
    for (int i = 0; i < count; i++)
        columns[i] = (pk_column){
            .name = cells[i], .type = PK_TEXT, .data = cells + count + i, .stride = (size_t)count * sizeof *cells};
    return PK_OK;
}

pk_status pk_load_payload(pk_reader *reader, pk_span section, int count, int version) {
    pk_column *columns = pk_tree_array(reader, (size_t)count, sizeof *columns);
    if (!columns) return PK_NO_MEMORY;
    reader->tree.image.table.columns = columns;
    reader->tree.image.table.column_count = count;
    if (version == 1) return load_rows_of_text(reader, section, columns, count);
    return load_typed_columns(reader, section, columns, count);
}
