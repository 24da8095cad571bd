/* A column's values as the numbers that binary formats hold. */
#include "io/lines.h"
#include "io/numbers.h"
#include "io/writer.h"

pk_type pk_binary_type(pk_type type) {
    if (type == PK_FLOAT || type == PK_TEXT_OF_FLOATS) return PK_FLOAT;
    return type == PK_DOUBLE || type == PK_TEXT ? PK_DOUBLE : PK_INT64;
}

static bool parse_cell(const char *cell, pk_type type, pk_number *value) {
    pk_span text = {cell, cell + strlen(cell)};
    double number = NAN;
    if (type == PK_INT64) return pk_parse_integer(text.begin, text.end, &value->integer);
    if (*cell && !pk_is_missing_mark(text) && !pk_parse_real(text.begin, text.end, false, type, &number)) return false;
    if (type == PK_FLOAT) return value->narrow = (float)number, true;
    int64_t integer = 0;
    value->wide = number;
    if (!(fabs(number) >= 0x1p53) || strpbrk(cell, ".eEdDnN")) return true;
    return pk_parse_integer(text.begin, text.end, &integer) && fabs(number) < 0x1p63 && (int64_t)number == integer;
}

bool pk_binary_value(const pk_column *column, int64_t group, pk_number *value) {
    const void *stored = pk_value_at(column, group);
    if (pk_is_text(column->type)) return parse_cell(pk_cell_at(column, group), pk_binary_type(column->type), value);
    if (column->type == PK_INT32)
        value->integer = *(const int32_t *)stored;
    else
        memcpy(value, stored, pk_type_size(column->type));
    return true;
}

pk_status pk_check_numeric(pk_writer *writer, const pk_records *records, const pk_column *column) {
    int64_t groups = pk_is_text(column->type) ? pk_group_count(records) : 0, first_word = groups;
#pragma omp parallel for num_threads(pk_threads_for(writer->context, groups)) reduction(min : first_word)
    for (int64_t group = 0; group < groups; group++)
        if (group < first_word && !pk_binary_value(column, group, &(pk_number){0})) first_word = group;
    if (first_word == groups) return PK_OK;
    return pk_fail(
        writer->context, PK_BAD_INPUT,
        "%s: the column '%s' holds '%.40s', which is not a number that a double holds; write it as txt or csv",
        writer->sink.name, column->name, pk_cell_at(column, first_word));
}

bool pk_needs_number(const pk_records *records, int column) {
    const char *name = records->columns[column].name;
    for (int i = 0; i < column; i++)
        if (strcasecmp(name, records->columns[i].name) == 0) return true;
    return !*name;
}
