/* Tells numbers, marks for missing numbers and words apart. */
#include "io/text/cells.h"

#include "core/numbers.h"

/* Word processors and web pages write these for a minus. Each is three bytes long. */
static bool begins_with_long_minus(pk_span cell) {
    return pk_span_begins(cell, "\xe2\x88\x92") || pk_span_begins(cell, "\xe2\x80\x93");
}

bool pk_parse_cell(pk_span cell, pk_type type, double *value) {
    if (!begins_with_long_minus(cell)) return pk_parse_real(cell.begin, cell.end, true, type, value);
    cell.begin += 3;
    if (cell.begin == cell.end || (!pk_is_digit(*cell.begin) && *cell.begin != '.')) return false;
    if (!pk_parse_real(cell.begin, cell.end, true, type, value)) return false;
    *value = -*value;
    return true;
}

/* #N/A, #DIV/0! and their like in any language, or the #### of a column that is too narrow. */
static bool is_spreadsheet_error(pk_span cell) {
    if (pk_span_length(cell) < 3 || *cell.begin != '#') return false;
    if (cell.end[-1] == '!' || cell.end[-1] == '?') return !pk_span_has(cell, ' ');
    while (cell.begin < cell.end && *cell.begin == '#') cell.begin++;
    return cell.begin == cell.end || pk_span_is(cell, "NV");
}

bool pk_is_missing_mark(pk_span cell) {
    static const char *const marks[] = {"na", "n/a",     "#n/a",     "<na>",   "null",    "none",   "?",       "-",
                                        "--", "1.#qnan", "-1.#qnan", "1.#ind", "-1.#ind", "1.#inf", "-1.#inf", "."};
    if (pk_span_is(cell, "Na")) return false; /* sodium */
    return pk_span_is_one_of(cell, marks, PK_LENGTH(marks)) || is_spreadsheet_error(cell);
}

/* The length of a mark that may part thousands: a comma, a point, an apostrophe or a space of some kind. */
static size_t group_mark(pk_span text) {
    static const char *const marks[] = {
        ",", ".", "'", " ", "\xa0", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    for (size_t i = 0; i < PK_LENGTH(marks); i++)
        if (pk_span_begins(text, marks[i])) return strlen(marks[i]);
    return 0;
}

static int pass_digits(pk_span *text) {
    const char *first = text->begin;
    while (text->begin < text->end && pk_is_digit(*text->begin)) text->begin++;
    return (int)(text->begin - first);
}

bool pk_may_have_thousands(pk_span cell) {
    if (begins_with_long_minus(cell)) cell.begin += 3;
    if (pk_span_begins(cell, "-") || pk_span_begins(cell, "+")) cell.begin++;
    if (cell.begin == cell.end || *cell.begin == '0') return false;
    int digits = pass_digits(&cell);
    if (digits < 1 || digits > 3) return false;
    int groups = 0;
    for (size_t mark = group_mark(cell); mark; mark = group_mark(cell)) {
        cell.begin += mark;
        if (pass_digits(&cell) != 3) break; /* these are the decimals */
        groups++;
    }
    return groups > 0 && cell.begin == cell.end;
}

/* Such as -12.375. That is nearly every cell, and its look is enough. */
static bool is_plain_decimal(pk_span cell) {
    enum { MOST_DIGITS = 300 };
    cell.begin += pk_span_begins(cell, "-");
    int digits = pass_digits(&cell);
    cell.begin += pk_span_begins(cell, ".");
    digits += pass_digits(&cell);
    return digits > 0 && digits <= MOST_DIGITS && cell.begin == cell.end;
}

static bool is_number(pk_span cell) { return is_plain_decimal(cell) || pk_parse_cell(cell, PK_DOUBLE, &(double){0}); }

static bool is_damaged_number(pk_span cell) {
    const char *remark = memmem(cell.begin, pk_span_length(cell), " #", 2);
    if (remark) cell.end = remark;
    while (cell.begin < cell.end && strchr("([{", *cell.begin)) cell.begin++;
    while (cell.begin < cell.end && strchr(")]};,", cell.end[-1])) cell.end--;
    static const char *const signs[] = {"\xc2\xb0", "%", "$", "\xe2\x82\xac",
                                        "\xc2\xa3"}; /* with degrees, euros and pounds */
    if (cell.begin < cell.end && strchr("NSEW", cell.end[-1]) && pk_span_has(cell, '.')) cell.end--;
    for (size_t i = 0; i < PK_LENGTH(signs); i++) {
        size_t length = strlen(signs[i]);
        if (pk_span_length(cell) > length && memcmp(cell.end - length, signs[i], length) == 0) cell.end -= length;
        if (*signs[i] != '%' && pk_span_begins(cell, signs[i])) cell.begin += length;
    }
    return is_number(cell) || pk_may_have_thousands(cell);
}

pk_cell_kind pk_kind_of_cell(pk_span cell) {
    if (cell.begin == cell.end) return CELL_EMPTY;
    if (is_number(cell)) return CELL_NUMBER;
    if (pk_is_missing_mark(cell)) return CELL_MARK;
    return is_damaged_number(cell) ? CELL_DAMAGED : CELL_WORD;
}

bool pk_needs_formula_guard(pk_span cell) {
    while (pk_span_begins(cell, "'")) cell.begin++;
    if (cell.begin == cell.end || !strchr("=+-@\t\r", *cell.begin)) return false;
    double number = 0;
    return !pk_parse_real(cell.begin, cell.end, false, PK_DOUBLE, &number) || !isfinite(number);
}
