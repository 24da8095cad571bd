/* Sums up distances, and writes that or the counts of pairs. */
#include "summary.h"

#include <math.h>
#include <stdlib.h>

void add_to_summary(distance_summary *summary, const void *distances, pk_type type, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        double distance = number_at(distances, type, i);
        if (isinf(distance)) continue; /* a missing neighbour */
        summary->count++;
        summary->sum += distance;
        summary->squares += distance * distance;
        summary->largest = fmax(summary->largest, distance);
    }
}

void print_summary(output *file, const distance_summary *summary) {
    int64_t count = summary->count;
    double figures[] = {count ? summary->sum / (double)count : NAN,
                        count ? sqrt(summary->squares / (double)count) : NAN, count ? summary->largest : NAN};
    enum { COLUMNS = 4 };
    const pk_column columns[COLUMNS] = {{.name = "count", .type = PK_INT64, .data = &count},
                                        {.name = "mean", .type = PK_DOUBLE, .data = &figures[0]},
                                        {.name = "rms", .type = PK_DOUBLE, .data = &figures[1]},
                                        {.name = "max", .type = PK_DOUBLE, .data = &figures[2]}};
    if (!has_format(file, "txt")) {
        write_columns(file, columns, COLUMNS, 1);
        return;
    }
    /* Plain text has no header, so each figure gets a line with its name. */
    for (int i = 0; i < COLUMNS; i++) {
        pk_column line[] = {{.name = "name", .type = PK_TEXT, .data = &columns[i].name}, columns[i]};
        write_columns(file, line, 2, 1);
    }
}

void print_pair_counts(output *file, const number_list *radii, const int64_t *pairs, bool self) {
    int64_t *counts = allocate((size_t)radii->count, sizeof *counts);
    for (int32_t i = 0; i < radii->count; i++) counts[i] = self ? pairs[i] / 2 : pairs[i];
    const pk_column columns[] = {{.name = "radius", .type = PK_DOUBLE, .data = radii->values, .stride = sizeof(double)},
                                 {.name = "count", .type = PK_INT64, .data = counts, .stride = sizeof *counts}};
    write_columns(file, columns, 2, radii->count);
    free(counts);
}
