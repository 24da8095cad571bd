/* What the writers of all formats share. */
#pragma once

#include <stdio.h>

#include "core/points.h"
#include "core/table.h"
#include "io/format.h"
#include "io/sink.h"

/* Kinds of cell that a column of text may have. */
enum {
    HAS_NUMBERS = 1,
    HAS_WORDS = 2,         /* that are neither numbers nor marks for missing ones */
    HAS_CODES = 4,         /* integers with a leading zero, such as 007 */
    HAS_LONG_INTEGERS = 8, /* that a double would round */
    HAS_NON_INTEGERS = 16, /* anything that is not an int64 */
    HAS_NON_BYTES = 32
};

/* What all the cells of a column of text have shown. It starts as zeros. */
typedef struct {
    unsigned kinds;
    int64_t longest; /* in characters */
} pk_text_summary;

/* How a binary format holds a column. */
typedef struct {
    pk_type type;
    int64_t characters; /* of PK_TEXT, which is UTF-32 padded with zeros */
} pk_stored_type;

typedef struct pk_deferred pk_deferred;

struct pk_writer {
    pk_context *context;
    pk_sink sink, spool;
    const pk_format *format;
    void *state;             /* the format's own */
    double scale;            /* as it was set, or 0 */
    int64_t expected, lines; /* the first is -1 if nothing was promised */
    bool started;
    bool as_points;     /* a single column is still a table, not a vector */
    int64_t frame_rows; /* of each frame; -1 unless frames are being written */
    int64_t frame_rows_written;
    char *header; /* of a format that has a count there */
    size_t header_bytes, count_offset;
    int64_t counted;
    int column_count;      /* of the first records */
    pk_stored_type *types; /* of each of those, in a binary format */
    pk_deferred *deferred; /* unless NULL, records wait there until their types are known */
};

/* Whether a header can be written first and corrected at the end. Otherwise the records wait in the spool. */
static inline bool pk_can_rewrite_start(const pk_writer *writer) { return writer->sink.target != NULL; }

static inline int64_t pk_groups_per_line(const pk_records *records) { return PK_MAX(records->repeat, 1); }

static inline bool pk_is_ragged(const pk_records *records) { return records->starts && !records->repeat; }
static inline bool pk_is_padded(const pk_records *records) { return records->starts && records->repeat; }

/* Those that the columns hold. */
static inline int64_t pk_group_count(const pk_records *records) {
    return records->starts ? records->starts[records->count] : records->count * pk_groups_per_line(records);
}

/* Writes units `first` to `end` - 1 and returns where that ends. A unit is a group, or the end of a ragged line. */
typedef char *pk_encoder(const pk_records *records, int64_t first, int64_t end, char *bytes);

/* Encodes on all threads, at most `unit_bytes` for each unit, and writes in order. */
pk_status pk_encode(pk_sink *sink, const pk_records *records, pk_encoder *encode, size_t unit_bytes);

/* padded.c: lines that copies of their last group fill out. `view` is room for a copy of the columns. */
pk_status pk_check_padded(pk_context *context, const pk_records *records);
char *pk_encode_padded(const pk_records *records, pk_encoder *encode, int64_t first, int64_t end, pk_column *view,
                       char *bytes);

/* The points' coordinates as columns, with room for `extra` more. For free(). */
pk_column *pk_point_columns(pk_context *context, const pk_points *points, int extra);

static inline bool pk_ends_frame(const pk_frame *frame) { return frame->first + frame->boids.count == frame->total; }
/* A frame's positions and then its velocities; under `in_space`, a plane's get a z of 0. */
pk_records pk_frame_records(const pk_frame *frame, bool in_space, pk_column columns[6]);

/* cells.c: columns in binary formats. */

/* Adds more cells to a column's summary. */
void pk_summarise_text(const pk_context *context, const pk_column *column, int64_t groups, pk_text_summary *summary);
/* For a format without text: refuses a column of text if one of these cells is a code such as 007. */
pk_status pk_refuse_codes(pk_writer *writer, const pk_column *column, int64_t first, int64_t count);
/* Writes each group as its values in the writer's types, without padding. A value that does not fit is an error. */
pk_status pk_write_packed(pk_writer *writer, pk_sink *sink, const pk_records *records);
/* x, y or z, in either case. */
bool pk_is_axis_name(const char *name);
/* Whether a column needs its number added to its name, having none or an earlier one's. */
bool pk_needs_number(const pk_records *records, int column);

/* counted.c: binary records under a header that counts them. A printer calls pk_leave_count() where that goes. */

typedef struct {
    /* The type that the format holds a column in. The summary is that of a column of PK_TEXT. */
    pk_stored_type (*type_for)(const pk_column *column, const pk_text_summary *summary);
    void (*print_header)(FILE *text, pk_writer *writer, const pk_records *records);
    /* Unless NULL, writes a part of the header that follows the count, and may be too long to hold. */
    pk_status (*finish_header)(pk_writer *writer, pk_sink *sink, const pk_records *records);
} pk_counted_layout;

void pk_leave_count(FILE *text, pk_writer *writer, int bytes);
pk_status pk_write_counted(pk_writer *writer, const pk_records *records, int64_t count,
                           const pk_counted_layout *layout);
/* The same, without waiting for more cells of text. `summaries` is NULL if there are no such columns. */
pk_status pk_write_typed(pk_writer *writer, const pk_records *records, int64_t count, const pk_counted_layout *layout,
                         const pk_text_summary *summaries);
pk_status pk_update_count(pk_writer *writer, bool finally);

/* The formats' own functions, which the table in each needs from another. */
pk_status pk_write_text_records(pk_writer *writer, const pk_records *records);
/* One cell of text, quoted as the separator needs. */
pk_status pk_write_cell(pk_writer *writer, const char *cell, char separator);
pk_status pk_write_tree_text(pk_writer *writer, const pk_tree_image *image);
pk_status pk_write_text_frame(pk_writer *writer, const pk_frame *frame);
