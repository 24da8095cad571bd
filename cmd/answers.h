/* kdtree-query's output: what each --print field makes of a batch of neighbours. */
#pragma once

#include "tool.h"

/* The choices of --print, in this order, then the two that it does not name. */
#define PRINT_CHOICES "rows|distances|points|payload|count|kth|mean|mean-square|group"
typedef enum { ROWS, DISTANCES, POINTS, PAYLOAD, COUNT, KTH, MEAN, MEAN_SQUARE, GROUP, PAIRS, SUMMARY } print_field;

/* k neighbours for each query, or as many as `starts` says. */
typedef struct {
    int64_t queries;
    int32_t k;
    const int64_t *starts;
    const int32_t *rows;
    const void *distances;
    pk_type type;
} answers;

typedef struct {
    print_field field;
    pk_writer *output;
    pk_points points; /* in the order of their rows, if the field needs them */
    pk_payload payload;
    struct {
        int64_t count;
        double sum, squares, largest;
    } summary;
} printer;

/* These two give false if nobody reads the output any more. */
bool print_answers(printer *print, const answers *batch);
bool print_column(const printer *print, const char *name, pk_type type, const void *values, int64_t count);
void print_summary(const printer *print);
