/* Each record is a vertex, in binary. PLY has neither text nor 64-bit integers, so both become doubles; but viewers
 * want colours as bytes. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/ply.h"
#include "io/writer.h"

enum { COUNT_BYTES = 36 };

static bool is_byte(const char *cell) {
    double value = 0;
    return pk_number_in_cell(cell, &value) && value >= 0 && value <= UINT8_MAX && value == floor(value);
}

static bool is_colour(const pk_records *records, const pk_column *column) {
    static const char *const names[] = {"red", "green", "blue", "alpha"};
    bool colour = false;
    for (size_t i = 0; i < PK_LENGTH(names); i++)
        colour |= column->type == PK_TEXT && strcmp(column->name, names[i]) == 0;
    for (int64_t group = 0; colour && group < pk_group_count(records); group++)
        colour = is_byte(pk_cell_at(column, group));
    return colour;
}

/* Our own kind of column, which pk_write_ply() gives to colours. */
#define COLOUR ((pk_type)(PK_TEXT + 1))

static const char *type_name(pk_type type) {
    return type == PK_FLOAT ? "float" : type == PK_INT32 ? "int" : type == COLOUR ? "uchar" : "double";
}

/* A name must be one word of ASCII, and differ from the others. Repeated columns are numbered from 1. */
static void print_property(FILE *text, const pk_records *records, int column, int group) {
    const char *name = records->columns[column].name;
    bool distinct = *name;
    for (int i = column + 1; i < records->column_count; i++) distinct &= strcmp(name, records->columns[i].name) != 0;
    fprintf(text, "property %s ", type_name(records->columns[column].type));
    if (*name >= 'X' && *name <= 'Z' && !name[1]) fputc(*name++ - 'X' + 'x', text); /* as viewers expect */
    for (; *name; name++) fputc(*name > ' ' && *name <= '~' ? *name : '_', text);
    if (!distinct) fprintf(text, "_%d", column + 1);
    fprintf(text, "%.0d\n", records->repeat > 1 ? group : 0);
}

static void print_header(FILE *text, pk_writer *writer, const pk_records *records) {
    fprintf(text, "ply\nformat binary_%s_endian 1.0\ncomment pointkit",
            __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "little" : "big");
    pk_leave_count(text, writer, COUNT_BYTES), fputc('\n', text);
    for (int group = 1; group <= pk_groups_per_line(records); group++)
        for (int i = 0; i < records->column_count; i++) print_property(text, records, i, group);
    fputs("end_header\n", text);
}

/* The comment above takes up what the digits leave. */
void pk_print_ply_count(char *place, int64_t count) {
    char line[COUNT_BYTES + 1];
    size_t length = (size_t)snprintf(line, sizeof line, "\nelement vertex %" PRId64, count);
    memset(place, ' ', COUNT_BYTES);
    memcpy(place + COUNT_BYTES - length, line, length);
}

static char *pack_groups(const pk_records *records, int64_t first, int64_t end, char *bytes) {
    for (int64_t group = first; group < end; group++)
        for (const pk_column *column = records->columns; column < records->columns + records->column_count; column++) {
            const void *value = pk_value_at(column, group);
            double number = 0;
            if (column->type == PK_INT64) number = (double)*(const int64_t *)value, value = &number;
            if (column->type >= PK_TEXT) pk_number_in_cell(pk_cell_at(column, group), &number), value = &number;
            if (column->type == COLOUR)
                *bytes++ = (char)(unsigned char)number;
            else
                bytes = column->type == PK_FLOAT || column->type == PK_INT32 ? mempcpy(bytes, value, 4)
                                                                             : mempcpy(bytes, value, 8);
        }
    return bytes;
}

/* The first records decide which columns are bytes. */
static pk_status mark_colours(pk_writer *writer, const pk_records *records, pk_column *columns) {
    if (!writer->colours) writer->colours = pk_host_array(writer->context, (size_t)records->column_count, sizeof(bool));
    if (!writer->colours) return PK_NO_MEMORY;
    for (int i = 0; i < records->column_count; i++) {
        columns[i] = records->columns[i];
        bool colour = is_colour(records, &columns[i]);
        if (!writer->header) writer->colours[i] = colour;
        if (writer->colours[i] && !colour)
            return pk_fail(writer->context, PK_BAD_INPUT,
                           "%s: the column '%s' began as bytes of colour, but does not go on so; write it as csv",
                           writer->sink.name, columns[i].name);
        if (writer->colours[i]) columns[i].type = COLOUR;
    }
    return PK_OK;
}

pk_status pk_write_ply(pk_writer *writer, const pk_records *records) {
    pk_records marked = *records;
    pk_column *columns = pk_host_array(writer->context, (size_t)records->column_count, sizeof *columns);
    pk_status status = columns ? mark_colours(writer, records, columns) : PK_NO_MEMORY;
    marked.columns = columns;
    if (status == PK_OK) status = pk_write_counted(writer, &marked, records->count, print_header, pack_groups);
    free(columns);
    return status;
}

pk_status pk_write_ply_frame(pk_writer *writer, const pk_frame *frame) {
    pk_column columns[6];
    pk_records records = pk_frame_records(frame, true, columns);
    writer->expected = frame->total;
    pk_status status = pk_write_ply(writer, &records);
    writer->expected = -1;
    return status;
}
