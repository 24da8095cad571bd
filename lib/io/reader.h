/* What the readers of all formats share. A format describes its fields, the reader chooses the coordinates among them,
 * and the format then fills batches of points. */
#pragma once

#include <float.h>
#include <inttypes.h>

#include "core/bytes.h"
#include "core/points.h"
#include "core/table.h"
#include "io/format.h"
#include "io/source.h"
#include "io/text/lines.h"

enum { NO_SLOT = -1, MOST_FIELDS = 1 << 16 };

/* In a file stored by columns, the parts of an array field lie together. */
typedef struct {
    int part, parts; /* no parts means a column of its own */
} pk_field_run;

typedef struct {
    char *name; /* NULL if the file names no columns */
    bool numeric;
    int slot; /* in a row of the batch, or NO_SLOT */
    int kept; /* among the table's columns, or NO_SLOT */
    /* What the first rows of a text table show: */
    bool whole_numbers, geometry;           /* the second is WKT, such as POINT (1 2) */
    bool has_point, sure_point, sure_comma; /* a sure one is decimal, as it cannot part thousands */
    bool is_blank;                          /* they have neither a number nor a word there */
    bool must_stay_blank;                   /* only for that is it no coordinate, so a later number is an error */
    bool packed_in_float; /* in text: a colour's four bytes, which may be written as the float that they make */
    /* In a binary record: */
    char kind; /* 'f', 'i' or 'u'; text is 'S' (bytes) or 'U' (UTF-32) */
    int bytes;
    int declared_bytes; /* in a text file that declares types, where `bytes` is 0 */
    bool big_endian;
    size_t offset;
    pk_field_run run;
    int first_bit, bits; /* of an integer that shares its bytes; 0 bits are all of them */
    double scale, shift; /* unless the first is 0, the value is the stored one times it, plus the second */
    bool has_no_data;
    uint64_t no_data; /* the stored bits that mean that there is no value */
} pk_field;

/* From `row` on, rows stand on consecutive lines from `line`. */
typedef struct {
    int64_t row, line;
} pk_line_mark;

struct pk_reader {
    pk_context *context;
    pk_source source;
    const pk_format *format;
    void *state; /* the format's own */
    pk_field *fields;
    int field_count;
    size_t field_capacity;
    const char *format_name; /* as it was asked for, while the file is opened */

    const char *doubt; /* unless NULL, why the coordinates must be chosen by the user */
    bool has_box;
    bool is_geographic; /* its coordinate system makes the first two columns a longitude and a latitude */
    bool has_last;      /* the last of `dims` is no coordinate, but a column such as a weight */
    pk_file_box box;
    bool has_names;         /* of its own, for the columns */
    bool names_coordinates; /* the format calls them x, y and z, so no other columns may stand in for them */
    bool float32;           /* how the coordinates are stored */
    double rounding;        /* the most that making a coordinate a float has moved it */
    int64_t promised;       /* rows, by a header; or -1 */
    int64_t rows_read;      /* this batch included */

    /* A row of the batch has a slot for each coordinate, then `tags` more that each begin with an int32_t. */
    int dims, tags;
    pk_type type;
    char *batch;
    int64_t batch_rows;
    size_t batch_capacity;
    struct {
        bool allowed;
        int64_t total;
        int64_t withheld; /* of the total */
        pk_bytes rows;    /* of this batch, as int64_t */
    } skipped;

    struct {
        pk_dialect dialect;
        int64_t lines_read, count_line;
        /* Of a table as people write it, rather than the rows of a format with a header of its own: */
        bool is_table;
        pk_header header; /* these four are from the options */
        int64_t skip_lines;
        int comment;
        bool keeps_total;
        bool has_only_header;     /* so nothing shows which columns hold numbers, and there are no coordinates */
        bool begins_with_numbers; /* most rows do */
        int64_t count;            /* of rows, as the lines that count them have it */
        int64_t header_line;      /* that named the columns, or 0 */
        int64_t unfit_header;     /* the line of one that is not as wide as the rows, or 0 */
        double *sums;             /* of each coordinate so far, if a total may follow */

        char decimal_mark; /* a point or a comma, or 0 if nothing has shown which */
        bool needs_last_line_end;
        bool more_follows; /* the promised rows, and it is not points */
        const char
            *keyword;     /* unless NULL, only the lines that begin with this word are rows, and may differ in length */
        size_t row_bytes; /* of the first */
        pk_bytes settings; /* each ended by a NUL */
        pk_line_mark *marks;
        size_t mark_count, mark_capacity;
    } text;
    struct {
        int64_t count, wanted; /* the first is 0 if the file is not of frames */
    } frames;
    struct {
        size_t record_bytes;
        bool by_columns;
        int64_t start;              /* of the records in a regular file, or -1 */
        uint32_t lead;              /* unless 0, what the first four bytes of every record hold */
        const unsigned char *block; /* the records that are being decoded */
        bool has_ended;             /* what follows the last record has been checked */
        int64_t unpacked;           /* records, if the format unpacks them; any thread may read this */
    } binary;
    /* A bit by which the file marks a record as no point. */
    struct {
        size_t offset;
        unsigned char mask;   /* 0 if the format has no such bit */
        bool searched, found; /* in the whole file */
    } withheld;
    struct {
        bool wanted;
        const pk_file_header *header; /* set by a format that has one, if it is wanted */
        pk_bytes records;             /* of the batch */
    } origin;
    struct {
        int count;
        pk_column *columns;
        pk_bytes *values; /* of the batch, for each column */
        pk_bytes text;    /* the batch's cells of text, in the file's order, each ended by a NUL */
        size_t row_bytes; /* that a row's values take */
    } kept;
    struct {
        bool present;
        int64_t reads; /* of it as points */
        pk_tree_image image;
        pk_bytes arrays; /* the addresses of what the image points to, for free() */
    } tree;
    char note[512], place[1024];
};

static inline int64_t pk_skipped_in_batch(const pk_reader *reader) {
    return (int64_t)(reader->skipped.rows.length / sizeof(int64_t));
}

/* Whether the points are floats although the file holds more digits. */
static inline bool pk_is_narrowing(const pk_reader *reader) { return reader->type == PK_FLOAT && !reader->float32; }

/* The largest finite value of the points' type. */
static inline double pk_largest_value(const pk_reader *reader) { return reader->type == PK_FLOAT ? FLT_MAX : DBL_MAX; }

/* How far a value moves when it becomes a float. One that no float is near is refused elsewhere. */
static inline double pk_rounding_of(double value) { return fabs(value) <= FLT_MAX ? fabs(value - (float)value) : 0; }

static inline pk_table pk_batch_table(const pk_reader *reader) {
    int64_t invalid = pk_skipped_in_batch(reader);
    pk_origin origin = {0};
    if (reader->origin.header)
        origin = (pk_origin){reader->origin.header, reader->origin.records.data, reader->binary.record_bytes};
    return (pk_table){.count = reader->batch_rows + invalid,
                      .columns = reader->kept.columns,
                      .column_count = reader->kept.count,
                      .invalid_rows = (const int64_t *)reader->skipped.rows.data,
                      .invalid_count = invalid,
                      .origin = origin};
}

static inline uint64_t pk_integer_at(const unsigned char *bytes, int count, bool big_endian) {
    uint64_t bits = 0;
    for (int i = 0; i < count; i++) bits = bits << 8 | bytes[big_endian ? i : count - 1 - i];
    return bits;
}

/* How much to read at a time: what suits the format, but only a small part of any cap on memory. */
static inline size_t pk_block_bytes(const pk_reader *reader, size_t suitable) {
    return reader->context->memory ? PK_MIN(suitable, PK_MAX(reader->context->memory / 32, 1 << 16)) : suitable;
}

/* A count of rows leaves no room for empty ones. */
static inline bool pk_keeps_empty_rows(const pk_reader *reader) {
    return reader->text.is_table && reader->skipped.allowed && !reader->text.count_line && !reader->frames.count;
}

static inline size_t pk_row_bytes(const pk_reader *reader) {
    return (size_t)(reader->dims + reader->tags) * pk_type_size(reader->type);
}

/* Room in the batch for `rows` more, within the limit on points. */
pk_status pk_reserve_rows(pk_reader *reader, int64_t rows);
/* Notes that a row is left out; `row` counts the points that the batch has before it. */
pk_status pk_skip_row(pk_reader *reader, int64_t row);
pk_status pk_make_fields(pk_reader *reader, int64_t count);
/* Or one at a time, as the next in a binary record if it has bytes. A NULL name is none. */
pk_status pk_add_field(pk_reader *reader, pk_span name, pk_field field);
pk_status pk_name_field(pk_reader *reader, int field, const char *begin, const char *end);
__attribute__((format(printf, 2, 3))) void pk_add_note(pk_reader *reader, const char *format, ...);

/* detect.c: finds the format, unless it was named, and refuses what is packed. */
pk_status pk_detect_format(pk_reader *reader, const char *path);

/* columns.c: gives the coordinates their slots. */
pk_status pk_choose_columns(pk_reader *reader, const pk_read_options *options);

/* kept.c */

/* Makes the table's columns, once the fields to keep have been chosen. */
pk_status pk_describe_kept(pk_reader *reader);
/* Appends a field as a cell, with any doubled quotes made single. */
bool pk_keep_text(pk_bytes *cells, pk_span field, bool quoted);
/* Adds the `count` binary records of the block to the batch's columns, or to its origin. */
pk_status pk_keep_records(pk_reader *reader, int64_t count);
/* Points the columns at the batch's values. Unless `points` is NULL, the cells were read in the order of those. */
pk_status pk_index_kept(pk_reader *reader, const int32_t *points);
/* Leaves a tree only the columns of its payload that a list names. */
pk_status pk_pick_payload(pk_reader *reader, const char *list);
void pk_clear_kept(pk_reader *reader);
void pk_free_kept(pk_reader *reader);

/* tree.c: what the two tree formats share. The first checks the rows of reader->tree.image; the second is a `read`. */
pk_status pk_accept_tree(pk_reader *reader);
pk_status pk_read_tree_points(pk_reader *reader, int64_t wanted);
/* Checks the box that a tree records, and makes it the reader's. */
pk_status pk_accept_tree_box(pk_reader *reader, const pk_file_box *box);
/* Zeroed memory that lasts as long as the reader. */
void *pk_tree_array(pk_reader *reader, size_t count, size_t size);
/* Adds a skipped row to those of a tree of `count` points. */
pk_status pk_skip_tree_row(pk_reader *reader, int64_t row, int64_t count);

/* frames.c: checks the wanted frame against a file that has so many, and makes it a number if it was "the last". */
pk_status pk_settle_frame(pk_reader *reader, int64_t frames);

/* binary.c */

/* A field's value, which is NaN for its no-data value. */
double pk_decode(const pk_field *field, const unsigned char *bytes);
/* Where a field lies, in one of the `count` records of the block. */
const unsigned char *pk_field_bytes(const pk_reader *reader, const pk_field *field, int64_t row, int64_t count);
/* A format's `read` for records of fixed size: as many as were promised, or else all. */
pk_status pk_read_records(pk_reader *reader, int64_t wanted);
/* Takes up to `bytes` off the source, and refuses them unless they are zeros. */
pk_status pk_pass_padding(pk_reader *reader, int64_t bytes);
/* Refuses whatever remains of the source, unless that is zeros or one line end. */
pk_status pk_expect_end(pk_reader *reader);
pk_status pk_refuse_uncounted(const pk_reader *reader);
/* Looks through a regular file. One that cannot be read counts as having some. */
bool pk_has_withheld_records(pk_reader *reader);

/* text/layout.c and text/blocks.c: a format's `open` and `read` for rows of text. */
pk_status pk_open_text(pk_reader *reader);
pk_status pk_read_text(pk_reader *reader, int64_t wanted);

/* For a format that has both: records if its fields have bytes. */
pk_status pk_read_text_or_records(pk_reader *reader, int64_t wanted);

/* text/values.c: once the coordinates have been chosen. */
void pk_settle_decimal_mark(pk_reader *reader);

/* text/comments.c. Only the last needs to know the table: its dialect and its width. */
bool pk_has_comment_mark(const pk_reader *reader, pk_span line);
bool pk_is_sure_comment(const pk_reader *reader, pk_span line);
bool pk_is_comment(const pk_reader *reader, pk_span line, int width);

/* text/lines.c */

/* Buffers the line that begins `offset` bytes into the source's buffer, and moves the offset past it. At the end of
 * the file, line->begin is NULL. `number` is for the message if it is too long. */
pk_status pk_peek_line(pk_reader *reader, size_t *offset, int64_t number, pk_span *line);
/* Takes the next line off the source, and counts it. */
pk_status pk_next_line(pk_reader *reader, pk_span *line);
/* Drops zeros, or DOS's end mark, that follow the last line end of a source that is exhausted. */
void pk_drop_text_padding(pk_source *source);
/* Refuses what is not text, and sets the dialect's line end. */
pk_status pk_start_text(pk_reader *reader);

#define SKIP_REMEDY "; --skip-invalid goes past such rows"
#define TOO_LARGE_FOR_SINGLE "is too large for single precision"
#define TOO_MANY_DIGITS                                                                                                \
    "has more digits than double precision holds; subtract an offset, or leave the column out with -c"

/* Fails with "name:line: cause" as bad input. */
#define pk_refuse_line(reader, line, format, ...)                                                                      \
    pk_fail((reader)->context, PK_BAD_INPUT, "%s:%" PRId64 ": " format, (reader)->source.name, (int64_t)(line),        \
            ##__VA_ARGS__)
