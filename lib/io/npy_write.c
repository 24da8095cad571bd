/* Columns of one type make a plain array, and others one with fields. Integers are widened to 64 bits, as NumPy's own
 * indices are. The header has room for any count, so that it can be filled in at the end. */
#include <inttypes.h>
#include <stdio.h>

#include "io/npy.h"
#include "io/writer.h"

enum { COUNT_WIDTH = 19, PREAMBLE = 10, ALIGNMENT = 64 };

static const char *type_name(pk_type type) { return type == PK_FLOAT ? "f4" : type == PK_DOUBLE ? "f8" : "i8"; }

static bool is_plain(const pk_records *records) {
    for (int i = 1; i < records->column_count; i++)
        if (records->columns[i].type != records->columns[0].type) return false;
    return true;
}

static void print_dict(FILE *text, pk_writer *writer, const pk_records *records) {
    char order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>';
    bool plain = is_plain(records);
    fputs(plain ? "{'descr': " : "{'descr': [", text);
    if (plain) fprintf(text, "'%c%s'", order, type_name(records->column_count ? records->columns[0].type : PK_DOUBLE));
    for (int i = 0; i < records->column_count && !plain; i++)
        fprintf(text, "%s('%s', '%c%s')", i ? ", " : "", records->columns[i].name, order,
                type_name(records->columns[i].type));
    fprintf(text, "%s, 'fortran_order': False, 'shape': (", plain ? "" : "]");
    writer->count_offset = (size_t)ftell(text);
    fprintf(text, "%*d,", COUNT_WIDTH, 0);
    if (records->repeat) fprintf(text, " %d,", records->repeat);
    if (plain && (records->column_count != 1 || writer->as_points)) fprintf(text, " %d,", records->column_count);
    fputs(")}", text);
}

static pk_status make_header(pk_writer *writer, const pk_records *records) {
    FILE *text = open_memstream(&writer->header, &writer->header_bytes);
    if (!text) return pk_fail(writer->context, PK_NO_MEMORY, "not enough memory");
    fwrite(NPY_SIGNATURE "\1\0\0", 1, PREAMBLE, text);
    print_dict(text, writer, records);
    fprintf(text, "%*s\n", (int)(ALIGNMENT - 1 - ftell(text) % ALIGNMENT), "");
    if (fclose(text) != 0) return pk_fail(writer->context, PK_NO_MEMORY, "not enough memory");
    size_t length = writer->header_bytes - PREAMBLE;
    if (length > UINT16_MAX)
        return pk_fail(writer->context, PK_BAD_ARGUMENT, "%s: too many fields for an NPY header", writer->sink.name);
    writer->header[PREAMBLE - 2] = (char)(length & 0xff), writer->header[PREAMBLE - 1] = (char)(length >> 8);
    return PK_OK;
}

static void set_count(pk_writer *writer, int64_t count) {
    char digits[COUNT_WIDTH + 2];
    snprintf(digits, sizeof digits, "%*" PRId64, COUNT_WIDTH, count);
    memcpy(writer->header + writer->count_offset, digits, COUNT_WIDTH);
}

static char *pack_groups(const pk_records *records, int64_t first, int64_t end, char *bytes) {
    for (int64_t group = first; group < end; group++)
        for (const pk_column *column = records->columns; column < records->columns + records->column_count; column++) {
            const void *value = pk_value_at(column, group);
            int64_t widened = column->type == PK_INT32 ? *(const int32_t *)value : 0;
            if (column->type == PK_FLOAT)
                bytes = mempcpy(bytes, value, 4);
            else
                bytes = mempcpy(bytes, column->type == PK_INT32 ? &widened : value, 8);
        }
    return bytes;
}

/* The count comes first, so unless it is promised, data for a pipe must wait for it. */
static bool must_spool(const pk_writer *writer) { return writer->expected < 0 && !writer->sink.target; }

pk_status pk_write_npy(pk_writer *writer, const pk_records *records) {
    for (int i = 0; i < records->column_count; i++)
        if (records->columns[i].type == PK_TEXT)
            return pk_fail(writer->context, PK_BAD_ARGUMENT,
                           "%s: the column '%s' is text, which is not written as NPY; use csv", writer->sink.name,
                           records->columns[i].name);
    writer->rows += records->count;
    if (!writer->started) {
        PK_TRY(make_header(writer, records));
        set_count(writer, PK_MAX(writer->expected, 0));
        PK_TRY(must_spool(writer) ? pk_sink_open_spool(writer->context, &writer->spool)
                                  : pk_sink_write(&writer->sink, writer->header, writer->header_bytes));
    }
    return pk_encode(must_spool(writer) ? &writer->spool : &writer->sink, records, pack_groups,
                     (size_t)records->column_count * 8);
}

pk_status pk_finish_npy(pk_writer *writer) {
    pk_records nothing = PK_RECORDS_INIT;
    if (!writer->started) PK_TRY(pk_write_npy(writer, &nothing));
    if (writer->expected >= 0) return PK_OK;
    set_count(writer, writer->rows);
    if (!must_spool(writer)) return pk_sink_rewrite_start(&writer->sink, writer->header, writer->header_bytes);
    PK_TRY(pk_sink_write(&writer->sink, writer->header, writer->header_bytes));
    return pk_sink_append_spool(&writer->sink, &writer->spool);
}
