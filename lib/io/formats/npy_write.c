/* Writes NPY. Columns of one type make a plain array, and others an array with fields. */
#include <inttypes.h>

#include "io/formats/npy.h"
#include "io/writer.h"

enum { COUNT_WIDTH = 19, PREAMBLE = 10, ALIGNMENT = 64 };

static bool needs_strings(const pk_column *column, const pk_text_summary *summary) {
    unsigned kinds = summary->kinds;
    if (kinds & HAS_WORDS) return true;
    if (!(kinds & HAS_NUMBERS)) return summary->longest > 0; /* without numbers, "NA" or "none" is a word */
    if (kinds & HAS_LONG_INTEGERS && kinds & HAS_NON_INTEGERS) return true;
    return kinds & HAS_CODES && !pk_is_axis_name(column->name);
}

static pk_stored_type type_for(const pk_column *column, const pk_text_summary *summary) {
    if (column->type != PK_TEXT) return (pk_stored_type){.type = column->type};
    if (needs_strings(column, summary)) return (pk_stored_type){PK_TEXT, PK_MAX(summary->longest, 1)};
    return (pk_stored_type){.type = summary->kinds & HAS_NON_INTEGERS ? PK_DOUBLE : PK_INT64};
}

static void print_type(FILE *text, pk_stored_type stored) {
    size_t size = pk_type_size(stored.type);
    if (stored.type == PK_TEXT)
        fprintf(text, "'<U%" PRId64 "'", stored.characters);
    else
        fprintf(text, "'%c%c%zu'", size == 1 ? '|' : '<', pk_type_kind(stored.type), size);
}

static bool is_plain(const pk_writer *writer, const pk_records *records) {
    for (int i = 1; i < records->column_count; i++)
        if (writer->types[i].type != writer->types[0].type ||
            writer->types[i].characters != writer->types[0].characters)
            return false;
    return !records->named || records->column_count == 0;
}

/* The header is Python, so a name must stay a string. NumPy needs each to be there, and to differ from the others. */
static void print_name(FILE *text, const pk_records *records, int column) {
    const char *name = records->columns[column].name;
    for (; *name; name++) fputc((unsigned char)*name < ' ' || *name == '\'' || *name == '\\' ? '_' : *name, text);
    if (pk_needs_number(records, column)) fprintf(text, "_%d", column + 1);
}

static void print_dict(FILE *text, pk_writer *writer, const pk_records *records) {
    bool plain = is_plain(writer, records);
    fputs(plain ? "{'descr': " : "{'descr': [", text);
    if (plain) print_type(text, records->column_count ? writer->types[0] : (pk_stored_type){.type = PK_DOUBLE});
    for (int i = 0; i < records->column_count && !plain; i++) {
        fputs(i ? ", ('" : "('", text);
        print_name(text, records, i);
        fputs("', ", text);
        print_type(text, writer->types[i]);
        fputc(')', text);
    }
    fprintf(text, "%s, 'fortran_order': False, 'shape': (", plain ? "" : "]");
    pk_leave_count(text, writer, COUNT_WIDTH);
    fputc(',', text);
    if (writer->frame_rows >= 0) fprintf(text, " %" PRId64 ",", writer->frame_rows);
    if (records->repeat) fprintf(text, " %d,", records->repeat);
    if (plain && (records->column_count != 1 || writer->as_points)) fprintf(text, " %d,", records->column_count);
    fputs(")}", text);
}

/* Whether the name has a lead byte and its continuation, as text in another encoding hardly ever does. */
static bool is_beyond_latin1(const char *name) {
    for (; *name; name++)
        if ((*name & 0xc0) == 0xc0) return (name[1] & 0xc0) == 0x80;
    return false;
}

/* Version 1 is Latin-1 with a 16-bit length, 2 has a longer length, and 3 is UTF-8 too. */
static int version_for(const pk_writer *writer, const pk_records *records) {
    size_t bytes = 0;
    for (int i = is_plain(writer, records) ? records->column_count : 0; i < records->column_count; i++) {
        if (is_beyond_latin1(records->columns[i].name)) return 3;
        bytes += strlen(records->columns[i].name) + ALIGNMENT;
    }
    return bytes > INT16_MAX ? 2 : 1;
}

static void print_header(FILE *text, pk_writer *writer, const pk_records *records) {
    int version = version_for(writer, records);
    int start = version == 1 ? PREAMBLE : PREAMBLE + 2;
    fprintf(text, NPY_SIGNATURE "%c%c%*s", version, 0, start - 8, "");
    print_dict(text, writer, records);
    fprintf(text, "%*s\n", (int)(ALIGNMENT - 1 - ftell(text) % ALIGNMENT), "");
    if (fflush(text) != 0) return;
    for (int i = 8; i < start; i++) writer->header[i] = (char)((writer->header_bytes - (size_t)start) >> 8 * (i - 8));
}

void pk_print_npy_count(char *place, int64_t count) {
    char digits[COUNT_WIDTH + 2];
    snprintf(digits, sizeof digits, "%*" PRId64, COUNT_WIDTH, count);
    memcpy(place, digits, COUNT_WIDTH);
}

static const pk_counted_layout LAYOUT = {type_for, print_header, NULL};

pk_status pk_write_npy(pk_writer *writer, const pk_records *records) {
    return pk_write_counted(writer, records, records->count, &LAYOUT);
}

pk_status pk_write_npy_frame(pk_writer *writer, const pk_frame *frame) {
    pk_column columns[6];
    pk_records records = pk_frame_records(frame, false, columns);
    return pk_write_counted(writer, &records, pk_ends_frame(frame), &LAYOUT);
}
