/* --catalogue: a row for each group or cluster. */
#pragma once

#include "common/input/matching.h"
#include "common/input/share.h"
#include "common/output/outputs.h"

typedef struct {
    output *file;
    const char *kind;       /* what a row is about: the name of the first column */
    const axis_names *axes; /* of the points, without any weight */
    share *points;
    pk_catalogue groups; /* the caller's part of it */
} catalogue_request;

/* Claims the file and opens it, in a format for tables. */
output *open_catalogue(run_state *run, const char *path);
/* Rank 0 does this alone. */
void write_catalogue(run_state *run, const catalogue_request *request);
