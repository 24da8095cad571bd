/* One thread's part of a block of text, and the rows that it has parsed from that. */
#pragma once

#include "io/reader.h"

typedef struct {
    pk_span text;          /* the lines that begin its rows; afterwards, those that are left */
    const char *block_end; /* its last row may go on up to here, if a quoted cell holds line breaks */
    bool last_block;       /* no more text follows that */
    bool is_first;         /* in its block */

    char *rows;
    size_t row_capacity;
    int64_t first_row;        /* in the batch */
    int64_t waiting_rows;     /* that are counted there, but not copied there yet */
    int64_t row_count, lines; /* with a fault, the lines up to and including it */
    pk_line_mark *marks;      /* counted within the part */
    size_t mark_count, mark_capacity;
    pk_bytes cells;   /* the kept ones */
    pk_bytes skipped; /* for each invalid row, the count of points before it, as int64_t */
    int64_t counted;  /* the sum of any further lines that count rows */
    double rounding;  /* the most that making a coordinate a float has moved it */
    bool invalid;     /* the row that is being parsed */
    pk_status status;
    char fault[256];
} text_part;

/* rows.c. It stops at a fault, or at a row that the block does not hold all of. */
void pk_parse_part(const pk_reader *reader, text_part *part);
/* Whether a line is a row. It takes the keyword off, if the format has one. */
bool pk_is_row(const pk_reader *reader, pk_span *line);
/* Appends the kept cells of a line, with empty ones where it has too few. */
bool pk_keep_cells(const pk_reader *reader, pk_span line, pk_bytes *cells);

/* totals.c: a spreadsheet's last row may hold the sums of its columns. */

/* Only a table with a column besides its coordinates has room for the word. */
static inline bool pk_may_have_total(const pk_reader *reader) {
    return reader->text.is_table && reader->field_count > reader->dims;
}
bool pk_is_called_total(const pk_reader *reader, pk_span line);
/* Adds a part's points to the reader's sums. Threads may call this side by side. */
void pk_add_to_sums(pk_reader *reader, const text_part *part);
/* Fails if the line holds some of the sums but not all. */
pk_status pk_holds_sums(pk_reader *reader, pk_span line, int64_t number, bool *holds);
