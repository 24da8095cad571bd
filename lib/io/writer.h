/* What the writers of all formats share. */
#pragma once

#include "core/points.h"
#include "io/format.h"
#include "io/sink.h"

struct pk_writer {
    pk_context *context;
    pk_sink sink, spool;
    const pk_format *format;
    int64_t expected, lines; /* the first is -1 if nothing was promised */
    bool started;
    bool as_points; /* a single column is still a table, not a vector */
    char *header;   /* of a format that must write it again at the end */
    size_t header_bytes, count_offset;
    int64_t rows; /* of an NPY array */
};

static inline int64_t pk_groups_per_line(const pk_records *records) { return PK_MAX(records->repeat, 1); }

static inline int64_t pk_group_count(const pk_records *records) {
    return records->starts ? records->starts[records->count] : records->count * pk_groups_per_line(records);
}

static inline const void *pk_value_at(const pk_column *column, int64_t group) {
    return (const char *)column->data + (size_t)group * column->stride;
}

/* Writes units `first` to `end` - 1 and returns where that ends. A unit is a group, or the end of a ragged line. */
typedef char *pk_encoder(const pk_records *records, int64_t first, int64_t end, char *bytes);

/* Encodes on all threads, at most `unit_bytes` for each unit, and writes in order. */
pk_status pk_encode(pk_sink *sink, const pk_records *records, pk_encoder *encode, size_t unit_bytes);

/* The points' coordinates as columns, with room for `extra` more. For free(). */
pk_column *pk_point_columns(pk_context *context, const pk_points *points, int extra);

/* The formats' own functions, which the table in each needs from another. */
pk_status pk_write_text_records(pk_writer *writer, const pk_records *records);
/* One cell of text, quoted as the separator needs. */
pk_status pk_write_cell(pk_writer *writer, const char *cell, char separator);
pk_status pk_write_tree_text(pk_writer *writer, const pk_tree_image *image);
