/* Turns columns into the values that a binary format holds, and packs those into records. */
#include <float.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/text/cells.h"
#include "io/writer.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are little-endian, and numbers are not converted");

enum { GROUPS_PER_RUN = 1024 }; /* their records stay in the cache while one column after another is put into them */

/* An integer of any of the types, signed or not. */
typedef struct {
    bool negative;
    uint64_t size;
} whole_number;

static bool parse_whole(const char *cell, whole_number *number) {
    number->negative = *cell == '-';
    cell += *cell == '-' || *cell == '+';
    return pk_parse_unsigned(cell, cell + strlen(cell), &number->size);
}

static whole_number read_whole(const pk_column *column, int64_t group) {
    size_t size = pk_type_size(column->type);
    uint64_t bits = 0;
    memcpy(&bits, pk_value_at(column, group), size);
    uint64_t sign = (uint64_t)1 << (8 * size - 1);
    if (pk_type_kind(column->type) == 'u' || !(bits & sign)) return (whole_number){false, bits};
    return (whole_number){true, 2 * sign - bits};
}

/* These give false if the type cannot hold the value. */
static bool store_whole(whole_number number, pk_type type, void *to) {
    if (pk_type_kind(type) == 'f') {
        int digits = type == PK_FLOAT ? FLT_MANT_DIG : DBL_MANT_DIG;
        store_number(to, type, 0, number.negative ? -(double)number.size : (double)number.size);
        return number.size == 0 || number.size >> __builtin_ctzll(number.size) >> digits == 0;
    }
    uint64_t bits = number.negative ? -number.size : number.size;
    uint64_t largest = UINT64_MAX >> (64 - 8 * pk_type_size(type));
    memcpy(to, &bits, pk_type_size(type));
    if (pk_type_kind(type) == 'u') return number.size <= (number.negative ? 0 : largest);
    return number.size <= largest / 2 + number.negative;
}

static bool store_cell(const char *cell, pk_type type, void *to) {
    pk_span text = {cell, cell + strlen(cell)};
    whole_number whole;
    if (pk_type_kind(type) != 'f') return parse_whole(cell, &whole) && store_whole(whole, type, to);
    double number = NAN;
    if (*cell && !pk_is_missing_mark(text) && !pk_parse_real(text.begin, text.end, false, type, &number)) return false;
    store_number(to, type, 0, number);
    bool is_long_integer = type == PK_DOUBLE && fabs(number) >= 0x1p53 && !strpbrk(cell, ".eEdDnN");
    return !is_long_integer || (parse_whole(cell, &whole) && store_whole(whole, type, to));
}

static bool store_value(const pk_column *column, int64_t group, pk_type type, void *to) {
    if (pk_is_text(column)) return store_cell(pk_cell_at(column, group), type, to);
    if (pk_type_kind(column->type) != 'f') return store_whole(read_whole(column, group), type, to);
    if (column->type != PK_FLOAT || type != PK_DOUBLE) return false;
    float narrow = 0;
    memcpy(&narrow, pk_value_at(column, group), sizeof narrow);
    store_number(to, type, 0, narrow);
    return true;
}

/* Takes one character off UTF-8. A byte that belongs to none stands for itself, as it does in Latin-1. */
static uint32_t take_character(const char **text) {
    const unsigned char *bytes = (const unsigned char *)*text;
    int more = bytes[0] > 0xf4 ? 0 : (bytes[0] >= 0xc2) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & 0x3fU >> more;
    int taken = 1;
    for (; taken <= more && (bytes[taken] & 0xc0) == 0x80; taken++) code = code << 6 | (bytes[taken] & 0x3fU);
    bool whole = more > 0 && taken > more && code <= 0x10ffff;
    *text += whole ? taken : 1;
    return whole ? code : bytes[0];
}

/* An integer with a leading zero, such as 007, names something. */
static bool is_code(const char *cell) {
    return cell[0] == '0' && cell[1] != '\0' && cell[strspn(cell, "0123456789")] == '\0';
}

pk_status pk_refuse_codes(pk_writer *writer, const pk_column *column, int64_t first, int64_t count) {
    for (int64_t group = first; column->type == PK_TEXT && group < first + count; group++)
        if (is_code(pk_cell_at(column, group)))
            return pk_fail(writer->context, PK_BAD_INPUT,
                           "%s: the column '%s' holds '%.40s', whose leading zeros a number would lose; leave the "
                           "column out, or write csv or npy",
                           writer->sink.name, column->name, pk_cell_at(column, group));
    return PK_OK;
}

/* Words are known by the first, so later cells need not be tried as doubles. */
static unsigned kinds_of_cell(const char *cell, bool has_words) {
    int64_t integer = 0;
    double number = 0;
    if (store_cell(cell, PK_INT64, &integer)) {
        unsigned kinds = is_code(cell) ? HAS_NUMBERS | HAS_CODES : HAS_NUMBERS;
        if (integer < 0 || integer > UINT8_MAX) kinds |= HAS_NON_BYTES;
        return store_cell(cell, PK_DOUBLE, &number) ? kinds : kinds | HAS_LONG_INTEGERS;
    }
    unsigned kinds = HAS_NON_INTEGERS | HAS_NON_BYTES;
    if (has_words || !store_cell(cell, PK_DOUBLE, &number)) return kinds | HAS_WORDS;
    return !*cell || pk_is_missing_mark(pk_span_of(cell)) ? kinds : kinds | HAS_NUMBERS;
}

void pk_summarise_text(const pk_context *context, const pk_column *column, int64_t groups, pk_text_summary *summary) {
    unsigned kinds = summary->kinds;
    int64_t longest = summary->longest;
#pragma omp parallel for num_threads(pk_threads_for(context, groups)) reduction(| : kinds) reduction(max : longest)
    for (int64_t group = 0; group < groups; group++) {
        const char *cell = pk_cell_at(column, group);
        kinds |= kinds_of_cell(cell, kinds & HAS_WORDS);
        int64_t length = 0;
        for (; *cell; length++) take_character(&cell);
        longest = PK_MAX(longest, length);
    }
    *summary = (pk_text_summary){kinds, longest};
}

static pk_status refuse_value(pk_writer *writer, const pk_column *column, int64_t group, pk_type type) {
    char number[PK_NUMBER_LENGTH];
    if (!pk_is_text(column)) *pk_print_number(number, column->type, pk_value_at(column, group)) = '\0';
    return pk_fail(writer->context, PK_BAD_INPUT,
                   "%s: the column '%s' holds '%.40s', which is not a number that a %s holds; write it as txt or csv",
                   writer->sink.name, column->name, pk_is_text(column) ? pk_cell_at(column, group) : number,
                   pk_type_name(type));
}

/* Gives the column new values of that type, for free(). */
static pk_status convert_column(pk_writer *writer, pk_column *column, int64_t groups, pk_type type, void **values) {
    size_t size = pk_type_size(type);
    *values = pk_host_array(writer->context, (size_t)groups, size);
    if (!*values) return PK_NO_MEMORY;
    int64_t first_unfit = groups;
#pragma omp parallel for num_threads(pk_threads_for(writer->context, groups)) reduction(min : first_unfit)
    for (int64_t group = 0; group < groups; group++)
        if (group < first_unfit && !store_value(column, group, type, (char *)*values + (size_t)group * size))
            first_unfit = group;
    if (first_unfit < groups) return refuse_value(writer, column, first_unfit, type);
    *column = (pk_column){.name = column->name, .type = type, .data = *values, .stride = size};
    return PK_OK;
}

/* Text of a fixed width becomes a column of numbers for each of its characters. */
static pk_status spell_column(pk_writer *writer, const pk_column *column, int64_t groups, int64_t characters,
                              pk_column *parts, void **values) {
    uint32_t *codes = *values =
        pk_host_array(writer->context, (size_t)(groups + 1) * (size_t)characters, sizeof *codes);
    if (!codes) return PK_NO_MEMORY;
#pragma omp parallel for num_threads(pk_threads_for(writer->context, groups))
    for (int64_t group = 0; group < groups; group++) {
        const char *cell = pk_cell_at(column, group);
        for (int64_t i = 0; *cell && i < characters; i++) codes[group * characters + i] = take_character(&cell);
    }
    for (int64_t i = 0; i < characters; i++)
        parts[i] = (pk_column){.type = PK_UINT32, .data = codes + i, .stride = (size_t)characters * sizeof *codes};
    return PK_OK;
}

static char *pack_groups(const pk_records *records, int64_t first, int64_t end, char *bytes) {
    size_t record_bytes = 0;
    for (int i = 0; i < records->column_count; i++) record_bytes += pk_type_size(records->columns[i].type);
    for (; first < end; first += GROUPS_PER_RUN) {
        int64_t groups = PK_MIN(end - first, GROUPS_PER_RUN);
        char *place = bytes;
        for (int i = 0; i < records->column_count; i++) {
            const pk_column *column = &records->columns[i];
            size_t size = pk_type_size(column->type);
            pk_copy_values(place, record_bytes, pk_value_at(column, first), column->stride, size, groups);
            place += size;
        }
        bytes += (size_t)groups * record_bytes;
    }
    return bytes;
}

static int64_t parts_of(pk_stored_type stored) { return stored.type == PK_TEXT ? stored.characters : 1; }

/* Gives the columns of numbers that are packed for one column. Any new values are for free(). */
static pk_status prepare_column(pk_writer *writer, const pk_records *records, int i, pk_column *parts, void **values) {
    const pk_column *column = &records->columns[i];
    pk_stored_type stored = writer->types[i];
    if (stored.type == PK_TEXT)
        return spell_column(writer, column, pk_group_count(records), stored.characters, parts, values);
    *parts = *column;
    if (!pk_is_text(column) && column->type == stored.type) return PK_OK;
    return convert_column(writer, parts, pk_group_count(records), stored.type, values);
}

pk_status pk_write_packed(pk_writer *writer, pk_sink *sink, const pk_records *records) {
    size_t count = (size_t)records->column_count;
    int64_t parts = 0;
    for (size_t i = 0; i < count; i++) parts += parts_of(writer->types[i]);
    pk_column *columns = pk_host_array(writer->context, (size_t)parts, sizeof *columns);
    void **converted = pk_host_array(writer->context, count, sizeof *converted);
    pk_status status = columns && converted ? PK_OK : PK_NO_MEMORY;
    pk_records numbers = *records;
    numbers.columns = columns;
    numbers.column_count = 0;
    for (int i = 0; status == PK_OK && i < records->column_count; i++) {
        status = prepare_column(writer, records, i, columns + numbers.column_count, &converted[i]);
        numbers.column_count += (int32_t)parts_of(writer->types[i]);
    }
    size_t record_bytes = 0;
    for (int i = 0; status == PK_OK && i < numbers.column_count; i++) record_bytes += pk_type_size(columns[i].type);
    if (status == PK_OK) status = pk_encode(sink, &numbers, pack_groups, record_bytes);
    for (size_t i = 0; converted && i < count; i++) free(converted[i]);
    free(converted);
    free(columns);
    return status;
}

bool pk_is_axis_name(const char *name) { return *name && strchr("xyzXYZ", *name) && !name[1]; }

bool pk_needs_number(const pk_records *records, int column) {
    const char *name = records->columns[column].name;
    for (int i = 0; i < column; i++)
        if (strcasecmp(name, records->columns[i].name) == 0) return true;
    return !*name;
}
