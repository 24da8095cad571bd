/* kmeans' files of centres: one a line, under comments that say how the points were scaled. */
#pragma once

#include "tool.h"

typedef struct {
    pk_points centres;
    const double *scales; /* NULL if the columns were not scaled */
    bool cosine;
} centres_file;

/* In the points' type. What it gives lasts until the tool ends. */
centres_file read_centres(const char *path, pk_type type);
void write_centres(pk_writer *writer, const centres_file *file);
