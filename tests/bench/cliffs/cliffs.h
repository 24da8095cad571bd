/* A sweep times one job at a series of settings, and compares the growth of its time with that of its work. */
#pragma once

#include "../common.h"

typedef enum { NEAREST, COUNT, SUMS, LISTS, GROUPS, KMEANS, FLOCK } job_kind;

/* One setting of a job. */
typedef struct {
    char name[32];
    job_kind job;
    workload points;
    int64_t queries;   /* before shrinking */
    int k;             /* neighbours, or clusters */
    double neighbours; /* that the radius would hold among uniform points; 0 means that there is no radius */
    int periods;       /* that the unit cube is wide; 0 means open space */
    bool self, balanced, weighted, cosine;
    pk_flock_options flock; /* but for its extent, which follows from `neighbours` */
    double empty_space;     /* how many times its own width a flock has on each side */
} setting;

typedef struct {
    double ms;
    double work; /* that the setting explains, in a unit that is the same throughout a sweep */
    const char *path;
} measurement;

/* jobs.c: the best time of so many runs. */
measurement measure(const setting *at, int runs);
/* flocks.c: the same for a step of a flock. */
measurement measure_flock(const setting *at, int runs);

/* cliffs.c: each of these prints the cliffs that it finds. A series compares each setting with the next, both ways.
 * Variants are each compared with the first. */
void sweep_series(const char *name, const setting *settings, int count);
void sweep_variants(const char *name, const setting *settings, int count);

/* sweeps.c */
void sweep_searches(void);
void sweep_kmeans(void);
void sweep_flocks(void);
