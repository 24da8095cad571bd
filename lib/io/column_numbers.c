/* Reads a column of any type as doubles. */
#include "core/table.h"
#include "io/text/cells.h"

#define READ_AS(type)                                                                                                  \
    do {                                                                                                               \
        type stored;                                                                                                   \
        memcpy(&stored, cell, sizeof stored); /* a binary file's cells need not be aligned */                          \
        return (double)stored;                                                                                         \
    } while (0)

static double stored_number(pk_type type, const void *cell) {
    switch (type) {
    case PK_FLOAT: READ_AS(float);
    case PK_DOUBLE: READ_AS(double);
    case PK_INT8: READ_AS(int8_t);
    case PK_UINT8: READ_AS(uint8_t);
    case PK_INT16: READ_AS(int16_t);
    case PK_UINT16: READ_AS(uint16_t);
    case PK_INT32: READ_AS(int32_t);
    case PK_UINT32: READ_AS(uint32_t);
    case PK_INT64: READ_AS(int64_t);
    default: READ_AS(uint64_t);
    }
}

static bool read_cell(const char *text, double *value) {
    pk_span cell = pk_trimmed(pk_span_of(text));
    if (pk_parse_cell(cell, PK_DOUBLE, value)) return true;
    *value = NAN;
    return cell.begin == cell.end || pk_is_missing_mark(cell);
}

int64_t pk_column_numbers(const pk_context *context, const pk_column *column, int64_t count, double *numbers) {
    int64_t first_word = count;
#pragma omp parallel for num_threads(pk_threads_for(context, count)) reduction(min : first_word)
    for (int64_t row = 0; row < count; row++) {
        if (!pk_is_text(column))
            numbers[row] = stored_number(column->type, pk_value_at(column, row));
        else if (!read_cell(pk_cell_at(column, row), &numbers[row]))
            first_word = PK_MIN(first_word, row);
    }
    return first_word < count ? first_word : -1;
}
