/* Writes binary PLY, with a vertex for each record. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "io/formats/ply.h"
#include "io/writer.h"

enum { COUNT_BYTES = 36, PROPERTIES_AT_A_TIME = 1024 };

static const char *const TYPE_NAMES[PK_TYPE_COUNT] = {
    [PK_FLOAT] = "float", [PK_DOUBLE] = "double", [PK_INT8] = "char", [PK_UINT8] = "uchar",
    [PK_INT16] = "short", [PK_UINT16] = "ushort", [PK_INT32] = "int", [PK_UINT32] = "uint"};

static bool is_colour(const char *name) {
    return !strcmp(name, "red") || !strcmp(name, "green") || !strcmp(name, "blue") || !strcmp(name, "alpha");
}

/* PLY has neither text nor 64-bit integers, so those become doubles. But viewers want colours as bytes. */
static pk_stored_type type_for(const pk_column *column, const pk_text_summary *summary) {
    if (TYPE_NAMES[column->type]) return (pk_stored_type){.type = column->type};
    bool is_bytes = column->type == PK_TEXT && is_colour(column->name) && !(summary->kinds & HAS_NON_BYTES);
    return (pk_stored_type){.type = is_bytes ? PK_UINT8 : PK_DOUBLE};
}

/* A name must be one word of ASCII, and differ from the others. Repeated columns are numbered from 1. */
static void print_property(FILE *text, pk_type type, const pk_records *records, int column, int group) {
    const char *name = records->columns[column].name;
    fprintf(text, "property %s ", TYPE_NAMES[type]);
    if (pk_is_axis_name(name)) fputc(tolower((unsigned char)*name++), text); /* as viewers expect */
    for (; *name; name++) fputc(*name > ' ' && *name <= '~' ? *name : '_', text);
    if (pk_needs_number(records, column)) fprintf(text, "_%d", column + 1);
    fprintf(text, "%.0d\n", records->repeat > 1 ? group : 0);
}

/* As far as the count, which is the part of a header that the writer keeps. */
static void print_header(FILE *text, pk_writer *writer, const pk_records *records) {
    (void)records;
    fputs("ply\nformat binary_little_endian 1.0\ncomment pointkit", text);
    pk_leave_count(text, writer, COUNT_BYTES);
    fputc('\n', text);
}

static pk_status write_some_properties(pk_writer *writer, pk_sink *sink, const pk_records *records, int64_t first,
                                       int64_t end) {
    char *lines = NULL;
    size_t bytes = 0;
    FILE *text = open_memstream(&lines, &bytes);
    for (int64_t group = first; text && group < end; group++)
        for (int i = 0; i < records->column_count; i++)
            print_property(text, writer->types[i].type, records, i, (int)group + 1);
    if (text && end == pk_groups_per_line(records)) fputs("end_header\n", text);
    pk_status status = text && fclose(text) == 0 ? pk_sink_write(sink, lines, bytes)
                                                 : pk_fail(writer->context, PK_NO_MEMORY, "not enough memory");
    free(lines);
    return status;
}

/* A line may have millions of groups, so their properties are written some at a time. */
static pk_status write_properties(pk_writer *writer, pk_sink *sink, const pk_records *records) {
    int64_t groups = pk_groups_per_line(records);
    int64_t step = PROPERTIES_AT_A_TIME / PK_MAX(records->column_count, 1) + 1;
    for (int64_t first = 0; first < groups; first += step)
        PK_TRY(write_some_properties(writer, sink, records, first, PK_MIN(first + step, groups)));
    return PK_OK;
}

/* The comment above takes up what the digits leave. */
void pk_print_ply_count(char *place, int64_t count) {
    char line[COUNT_BYTES + 1];
    size_t length = (size_t)snprintf(line, sizeof line, "\nelement vertex %" PRId64, count);
    memset(place, ' ', COUNT_BYTES);
    memcpy(place + COUNT_BYTES - length, line, length);
}

pk_status pk_write_ply(pk_writer *writer, const pk_records *records) {
    static const pk_counted_layout layout = {type_for, print_header, write_properties};
    for (int i = 0; i < records->column_count; i++) {
        const pk_column *column = &records->columns[i];
        bool is_surely_numeric = pk_is_axis_name(column->name) || is_colour(column->name);
        if (!is_surely_numeric) PK_TRY(pk_refuse_codes(writer, column, 0, pk_group_count(records)));
    }
    return pk_write_counted(writer, records, records->count, &layout);
}

pk_status pk_write_ply_frame(pk_writer *writer, const pk_frame *frame) {
    pk_column columns[6];
    pk_records records = pk_frame_records(frame, true, columns);
    writer->expected = frame->total;
    pk_status status = pk_write_ply(writer, &records);
    writer->expected = -1;
    return status;
}
