/* Reads cells. Those of a binary file need not be aligned. */
#include "cells.h"

#include <string.h>

static const void *cell_at(const pk_column *column, int64_t row) {
    return (const char *)column->data + (size_t)row * column->stride;
}

const char *text_of_cell(const pk_column *column, int64_t row) { return *(const char *const *)cell_at(column, row); }

#define READ_AS(type)                                                                                                  \
    do {                                                                                                               \
        type stored;                                                                                                   \
        memcpy(&stored, cell, sizeof stored);                                                                          \
        return stored;                                                                                                 \
    } while (0)

long double number_of_cell(const pk_column *column, int64_t row) {
    const void *cell = cell_at(column, row);
    switch (column->type) {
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
