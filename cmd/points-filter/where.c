/* Parses the conditions of --where, and tests a table's rows by them. */
#include "where.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cells.h"

/* Whole numbers are read exactly, because an identifier may have more digits than a double. */
static bool read_number(const char *text, long double *number) {
    double value = 0;
    if (!pk_parse_number(text, &value)) return false;
    bool is_whole = text[strspn(text, "+-0123456789")] == '\0';
    *number = is_whole && fabs(value) > 0x1p52 && fabs(value) <= 0x1p64 ? strtold(text, NULL) : value;
    return true;
}

/* ---- Parsing ---- */

static bool read_end(const char *text, long double missing, long double *end) {
    *end = missing;
    return !*text || read_number(text, end);
}

/* A colon makes a range only between numbers, so that other text may hold one. */
static wanted_value parse_value(char *text) {
    wanted_value value = {.text = text};
    char *colon = strchr(text, ':');
    if (!colon) {
        value.is_numeric = read_number(text, &value.low);
        value.high = value.low;
        return value;
    }
    *colon = '\0';
    value.is_numeric = read_end(text, -INFINITY, &value.low) && read_end(colon + 1, INFINITY, &value.high);
    *colon = ':';
    if (value.is_numeric && !(value.low <= value.high)) usage_error("the range '%s' of --where holds no number", text);
    if (value.is_numeric) value.text = NULL;
    return value;
}

/* Cuts the spaces off both ends, in place. */
static char *trimmed(char *text) {
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--) text[length - 1] = '\0';
    return text;
}

condition parse_condition(const char *text) {
    condition where = {.column = copy_of(text + strspn(text, " "))};
    char *values = strchr(where.column, '=');
    bool has_name = values && values > where.column && !(values == where.column + 1 && *where.column == '!');
    if (!has_name || values[-1] == '<' || values[-1] == '>' || values[1] == '=')
        usage_error(
            "--where takes COLUMN=V,V..., COLUMN=A:B or COLUMN!=..., and not '%s'; a range may leave out either end",
            text);
    where.is_negated = values[-1] == '!';
    values[-where.is_negated] = '\0';
    values++;
    trimmed(where.column);
    where.values = allocate(strlen(values) + 1, sizeof *where.values);
    while (values) where.values[where.value_count++] = parse_value(trimmed(strsep(&values, ",")));
    return where;
}

void free_condition(condition *where) {
    free(where->column);
    free(where->values);
}

/* ---- Testing ---- */

/* A name in the same letter case wins over one in another, and any name over a number. */
const pk_column *column_of_condition(const condition *where, const pk_reader *input, const pk_table *table) {
    const char *name = where->column;
    char *end = NULL;
    long number = strtol(name, &end, 10);
    bool is_number = !*end && number >= 1 && number <= INT32_MAX;
    for (int i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0) return &table->columns[i];

    /* Beside an origin, the table has only the columns that were asked for, so a number is the file's. */
    if (is_number && table->origin.header) name = pk_reader_column(input, (int32_t)(number - 1));
    for (int i = 0; name && i < table->column_count; i++)
        if (strcasecmp(table->columns[i].name, name) == 0) return &table->columns[i];
    if (is_number && number <= table->column_count) return &table->columns[number - 1];
    usage_error("%s has no column '%s' for --where; points-convert --info lists its columns", pk_reader_name(input),
                where->column);
}

/* A column of floats has each value rounded, so the wanted ones are rounded alike. */
static bool lies_within(long double number, const wanted_value *value, bool as_floats, long double slack) {
    if (isnan(value->low)) return isnan(number);
    if (as_floats) return (float)number >= (float)value->low && (float)number <= (float)value->high;
    return number + slack >= value->low && number - slack <= value->high;
}

static bool matches(const condition *where, const pk_column *column, int64_t row, bool on_grid) {
    const char *text = holds_text(column) ? text_of_cell(column, row) : NULL;
    long double number = text ? 0 : number_of_cell(column, row);
    bool is_numeric = !text || read_number(text, &number);
    bool as_floats = !text && column->type == PK_FLOAT;
    /* Two roundings of the number, or of an offset of some thousands. */
    long double slack = on_grid && column->type == PK_DOUBLE && isfinite(number) ? fabsl(number) * 0x1p-51 + 1e-12 : 0;
    for (const wanted_value *value = where->values; value < where->values + where->value_count; value++) {
        if (text && value->text && strcmp(text, value->text) == 0) return true;
        if (is_numeric && value->is_numeric && lies_within(number, value, as_floats, slack)) return true;
    }
    return false;
}

/* No number can equal a word, so asking for one is a mistake and not an empty result. */
static void refuse_words(const condition *where, const pk_column *column) {
    for (int i = 0; i < where->value_count && !holds_text(column); i++)
        if (!where->values[i].is_numeric)
            usage_error("the column '%s' holds numbers, and '%s' is not one", where->column, where->values[i].text);
}

int64_t apply_condition(const condition *where, const pk_column *column, int64_t rows, bool on_grid, int threads,
                        uint8_t *kept) {
    refuse_words(where, column);
    int64_t dropped = 0;
#pragma omp parallel for num_threads(threads) reduction(+ : dropped) if (rows > 100000)
    for (int64_t row = 0; row < rows; row++) {
        if (!kept[row] || matches(where, column, row, on_grid) != where->is_negated) continue;
        kept[row] = false;
        dropped++;
    }
    return dropped;
}
