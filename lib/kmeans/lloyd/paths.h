/* The paths of k-means: the ways in which a round can find each point's nearest centre. All give the same labels. */
#pragma once

#include "core/context.h"

PK_BEGIN_C

typedef enum {
    PK_KMEANS_TILES,     /* boxes around runs of sorted points rule out most centres */
    PK_KMEANS_SCREEN,    /* cheap, rounded dot products rule them out */
    PK_KMEANS_ALL_PAIRS, /* every point meets every centre */
    PK_KMEANS_PATHS
} pk_kmeans_path;

enum { MOST_TILED_DIMS = 8 }; /* in more, a box rules out too little */

/* All that the choice depends on. */
typedef struct {
    pk_device device;
    int64_t rows; /* on the device at a time */
    int dims;
    int32_t k;      /* the most centres that a round will have */
    bool one_round; /* the points stay on the device for just one round, so that sorting them may not pay */
    bool capped;    /* memory has a cap */
    pk_update update;
} pk_kmeans_problem;

/* The path of this name, or the fastest if that is NULL. Fails if there is none such, or it cannot serve. */
pk_status pk_choose_kmeans_path(pk_context *context, const pk_kmeans_problem *problem, const char *name,
                                pk_kmeans_path *path);

const char *pk_kmeans_path_name(pk_kmeans_path path);

PK_END_C
