/* Matches columns with the fields of LAS by name, and converts their values exactly or not at all. */
#include "io/las/columns.h"

#include <ctype.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/text/cells.h"

/* ---- Names ---- */

/* Other programs write return_number as ReturnNumber, or as "Return Number". */
static bool names_match(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "_ ");
        b += strspn(b, "_ ");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) return false;
        if (!*a) return true;
    }
}

static const char *name_of(const pk_column *column) { return column->name ? column->name : ""; }

static int column_named(const pk_records *records, const char *name) {
    for (int i = 0; i < records->column_count; i++)
        if (names_match(name_of(&records->columns[i]), name)) return i;
    return NO_COLUMN;
}

static bool has_field(const pk_las_layout *layout, const char *name) {
    for (size_t i = 0; i < layout->count; i++)
        if (strcasecmp(layout->fields[i].name, name) == 0) return true;
    return false;
}

/* ---- Standard fields ---- */

/* The smallest of those that hold the most columns. The formats of LAS 1.4 go before the older ones. */
static int choose_format(const pk_records *records) {
    int best = LAS_FIRST_MODERN_FORMAT;
    int most_held = 0;
    for (int step = 0; step < LAS_FORMAT_COUNT; step++) {
        int format = (LAS_FIRST_MODERN_FORMAT + step) % LAS_FORMAT_COUNT;
        pk_las_field fields[LAS_MOST_STANDARD_FIELDS];
        int count = pk_las_standard_fields(format, fields);
        int held = 0;
        for (int i = 0; i < count; i++) held += column_named(records, fields[i].name) != NO_COLUMN;
        if (held <= most_held) continue;
        most_held = held;
        best = format;
    }
    return best;
}

static pk_status place_standard(pk_writer *writer, const pk_records *records, const pk_las_layout *layout,
                                pk_las_places *places) {
    for (size_t i = 0; i < layout->count; i++) {
        int column = column_named(records, layout->fields[i].name);
        if (i < 3)
            places->axes[i] = column;
        else if (column != NO_COLUMN)
            places->fields[column] = layout->fields[i].stored;
    }
    if (records->column_count == 0 || (places->axes[0] != NO_COLUMN && places->axes[1] != NO_COLUMN)) return PK_OK;
    return pk_fail(writer->context, PK_BAD_ARGUMENT,
                   "%s: LAS holds points of two or three coordinates, named x, y and z; write this as txt, csv or npy",
                   writer->sink.name);
}

/* ---- Extra bytes ---- */

/* A name that the record has already gets _2, _3 and so on. */
static pk_status name_extra_field(pk_writer *writer, const pk_las_layout *layout, const pk_column *column,
                                  char name[LAS_NAME_BYTES + 1]) {
    const char *wanted = *name_of(column) ? column->name : "column";
    int length = snprintf(name, LAS_NAME_BYTES + 1, "%s", wanted);
    for (int number = 2; length <= LAS_NAME_BYTES && has_field(layout, name); number++)
        length = snprintf(name, LAS_NAME_BYTES + 1, "%s_%d", wanted, number);
    if (length <= LAS_NAME_BYTES) return PK_OK;
    return pk_fail(writer->context, PK_BAD_INPUT,
                   "%s: the name '%.80s' is longer than the %d bytes that LAS holds; rename that column",
                   writer->sink.name, wanted, LAS_NAME_BYTES);
}

static bool is_placed(const pk_las_places *places, int column) {
    return places->fields[column].bytes || column == places->axes[0] || column == places->axes[1] ||
           column == places->axes[2];
}

static pk_status place_extra(pk_writer *writer, const pk_records *records, pk_file_header *header,
                             pk_las_layout *layout, pk_las_places *places) {
    size_t old_bytes = header->record_bytes;
    for (int i = 0; i < records->column_count; i++) {
        if (is_placed(places, i)) continue;
        const pk_column *column = &records->columns[i];
        char name[LAS_NAME_BYTES + 1];
        PK_TRY(name_extra_field(writer, layout, column, name));
        PK_TRY(pk_add_extra_field(writer->context, header, layout, name,
                                  column->type == PK_TEXT ? PK_DOUBLE : column->type));
        places->fields[i] = layout->fields[layout->count - 1].stored;
        if (layout->descriptions.length > UINT16_MAX || header->record_bytes > UINT16_MAX)
            return pk_fail(writer->context, PK_BAD_INPUT, "%s: LAS has no room for the column '%s'; keep fewer columns",
                           writer->sink.name, name);
    }
    if (header->record_bytes == old_bytes) return PK_OK;
    pk_span descriptions = {layout->descriptions.data, layout->descriptions.data + layout->descriptions.length};
    pk_remove_vlrs(header, EXTRA_BYTES_VLR);
    return pk_add_vlr(writer->context, header, EXTRA_BYTES_VLR, "Extra bytes", descriptions);
}

pk_status pk_place_las_columns(pk_writer *writer, const pk_records *records, pk_file_header *header,
                               pk_las_places *places) {
    pk_context *context = writer->context;
    *places = (pk_las_places){.axes = {NO_COLUMN, NO_COLUMN, NO_COLUMN}};
    places->fields = pk_host_array(context, (size_t)records->column_count, sizeof *places->fields);
    if (!places->fields) return PK_NO_MEMORY;
    if (records->origin.header) {
        PK_TRY(pk_copy_las_header(context, records->origin.header, header));
    } else {
        int format = choose_format(records);
        PK_TRY(pk_new_las_header(context, format, pk_las_standard_bytes(format), header));
    }

    pk_las_layout layout;
    pk_status status = pk_describe_las_record(context, header, &layout);
    if (status == PK_OK && !records->origin.header) status = place_standard(writer, records, &layout, places);
    if (status == PK_OK) status = place_extra(writer, records, header, &layout, places);
    pk_free_las_layout(&layout);
    return status;
}

/* ---- Values ---- */

/* A long double holds every double and every 64-bit integer. */
_Static_assert(LDBL_MANT_DIG >= 64, "long double is too narrow");

typedef struct {
    long double value;
    bool is_integer; /* by its type or its spelling, so that rounding would change it */
} number;

static number read_number(const pk_column *column, int64_t row) {
    size_t size = pk_type_size(column->type);
    const char *bytes = pk_value_at(column, row);
    pk_field real = {.kind = 'f', .bytes = (int)size};
    if (pk_type_kind(column->type) == 'f') return (number){pk_decode(&real, (const unsigned char *)bytes), false};
    uint64_t bits = pk_las_integer(bytes, size);
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    if (pk_type_kind(column->type) == 'u') return (number){bits, true};
    return (number){(int64_t)((bits ^ sign) - sign), true};
}

/* A missing value is NaN. */
static bool parse_number(const char *cell, const pk_field *field, number *parsed) {
    pk_span text = pk_span_of(cell);
    int64_t integer = 0;
    uint64_t large = 0;
    double real = NAN;
    pk_type type = field->kind == 'f' && field->bytes == sizeof(float) ? PK_FLOAT : PK_DOUBLE;
    if (type == PK_DOUBLE && pk_parse_integer(text.begin, text.end, &integer))
        *parsed = (number){integer, true};
    else if (type == PK_DOUBLE && pk_parse_unsigned(text.begin, text.end, &large))
        *parsed = (number){large, true};
    else if (!*cell || pk_is_missing_mark(text) || pk_parse_real(text.begin, text.end, false, type, &real))
        *parsed = (number){real, false};
    else
        return false;
    return true;
}

static bool store_real(number given, const pk_field *field, char *to) {
    double wide = (double)given.value;
    if (field->bytes == sizeof wide) {
        memcpy(to, &wide, sizeof wide);
        return !given.is_integer || wide == given.value;
    }
    if (isfinite(wide) && fabs(wide) > FLT_MAX) return false;
    float narrow = (float)wide;
    memcpy(to, &narrow, sizeof narrow);
    return !given.is_integer || narrow == given.value;
}

static int bits_of(const pk_field *field) { return field->bits ? field->bits : 8 * field->bytes; }
static uint64_t highest_of(const pk_field *field) { return UINT64_MAX >> (64 - bits_of(field) + (field->kind == 'i')); }
static int64_t lowest_of(const pk_field *field) { return field->kind == 'i' ? -(int64_t)highest_of(field) - 1 : 0; }

static bool store_integer(long double value, const pk_field *field, char *to) {
    if (!(value >= lowest_of(field) && value <= highest_of(field)) || value != rintl(value)) return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    if (field->bits) {
        uint64_t others = (unsigned char)*to & ~(highest_of(field) << field->first_bit);
        bits = others | bits << field->first_bit;
    }
    pk_las_put_integer(to, (size_t)field->bytes, bits);
    return true;
}

static bool store_value(const pk_column *column, int64_t row, const pk_field *field, char *to) {
    number given;
    if (!pk_is_text(column))
        given = read_number(column, row);
    else if (!parse_number(pk_cell_at(column, row), field, &given))
        return false;
    return field->kind == 'f' ? store_real(given, field, to) : store_integer(given.value, field, to);
}

static pk_status refuse_value(pk_writer *writer, const pk_column *column, int64_t row, const pk_field *field) {
    char spelt[PK_NUMBER_LENGTH];
    if (!pk_is_text(column)) *pk_print_number(spelt, column->type, pk_value_at(column, row)) = '\0';
    char held[96];
    if (field->kind == 'f')
        snprintf(held, sizeof held, "what a %s does", pk_type_name(pk_type_of('f', field->bytes)));
    else
        snprintf(held, sizeof held, "whole numbers from %" PRId64 " to %" PRIu64, lowest_of(field), highest_of(field));
    return pk_fail(writer->context, PK_BAD_INPUT,
                   "%s: the column '%s' has '%.40s', but its field in LAS holds only %s; write csv, or first drop that "
                   "column with points-convert",
                   writer->sink.name, name_of(column), pk_is_text(column) ? pk_cell_at(column, row) : spelt, held);
}

pk_status pk_store_las_column(pk_writer *writer, const pk_column *column, int64_t first, int64_t count,
                              const pk_field *field, char *records, size_t record_bytes) {
    char *to = records + field->offset;
    if (!pk_is_text(column) && !field->bits && column->type == pk_type_of(field->kind, field->bytes)) {
        pk_copy_values(to, record_bytes, pk_value_at(column, first), column->stride, (size_t)field->bytes, count);
        return PK_OK;
    }
    int64_t first_unfit = count;
#pragma omp parallel for num_threads(pk_threads_for(writer->context, count)) reduction(min : first_unfit)
    for (int64_t i = 0; i < count; i++)
        if (i < first_unfit && !store_value(column, first + i, field, to + (size_t)i * record_bytes)) first_unfit = i;
    return first_unfit == count ? PK_OK : refuse_value(writer, column, first + first_unfit, field);
}
