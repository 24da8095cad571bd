/* kmeans' main output: labels one a line, all on one line, or after their rows; and perhaps distances with them. */
#pragma once

#include "common/output/rows.h"
#include "settings.h"

typedef struct {
    output *file;
    const settings *asked;
    int64_t written;
    bool closed;
    row_cursor done; /* of labels that come in parts */
} label_writer;

/* One for each point. */
typedef struct {
    const int32_t *labels;
    const void *distances; /* NULL unless they are printed */
    pk_type type;          /* of those */
} point_results;

/* Opens the main output, before the input. In a format for points, labels are appended whether or not that was asked.
 */
void open_labels(label_writer *writer, run_state *run, settings *asked);
/* Makes a reader keep the rows that labels are appended to, if they are. */
void keep_rows_for_labels(const label_writer *writer, pk_read_options *options);
/* For the reader's latest points; a row that it skipped gets -1. False if nobody reads them any more. */
bool write_labels(label_writer *writer, const pk_reader *input, point_results results);
/* Or the next of all the labels, as pk_kmeans_result hands them over. The last part may be empty. */
void write_more_labels(label_writer *writer, const int32_t *labels, int64_t count);
void finish_labels(const label_writer *writer);
