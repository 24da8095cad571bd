/* cliffs [PATTERN]: runs the sweeps whose names match the extended regular expression, and prints each step that costs
 * over twice what its extra work explains. It fails if there is one. */
#include "cliffs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOLERANCE = 2 };

/* Noise only ever adds time, so a step that looks like a cliff is timed again, more often, before it is believed. */
enum { FIRST_RUNS = 2, CONFIRMING_RUNS = 5 };

static int sweeps_run, cliffs_found;

/* A setting, and its best time so far. */
typedef struct {
    const setting *at;
    measurement best;
} step;

static step take_step(const char *sweep, const setting *at) {
    step taken = {at, measure(at, FIRST_RUNS)};
    if (getenv("VERBOSE")) fprintf(stderr, "%s\t%s\t%.2f ms\t%s\n", sweep, at->name, taken.best.ms, taken.best.path);
    return taken;
}

/* Less work need not take less time, since some costs are fixed. */
static double explained_growth(const step *from, const step *to) { return fmax(1, to->best.work / from->best.work); }

static bool is_cliff(const step *from, const step *to) {
    return to->best.ms > TOLERANCE * explained_growth(from, to) * from->best.ms;
}

static void judge(const char *sweep, const step *from, step *to) {
    if (!is_cliff(from, to)) return;
    to->best.ms = fmin(to->best.ms, measure(to->at, CONFIRMING_RUNS).ms);
    if (!is_cliff(from, to)) return;
    printf("%s: %s takes %.2f ms by %s, and %s %.2f ms by %s: %.1f times as long, where the work explains %.1f\n",
           sweep, from->at->name, from->best.ms, from->best.path, to->at->name, to->best.ms, to->best.path,
           to->best.ms / from->best.ms, explained_growth(from, to));
    fflush(stdout);
    cliffs_found++;
}

void sweep_series(const char *name, const setting *settings, int count) {
    if (!is_wanted(name)) return;
    sweeps_run++;
    step last = take_step(name, &settings[0]);
    for (int i = 1; i < count; i++) {
        step next = take_step(name, &settings[i]);
        judge(name, &last, &next);
        /* A path that is kept for too long is slower than the next, with less work. But groups really do get easier as
         * they merge. */
        if (settings[i].job != GROUPS) judge(name, &next, &last);
        last = next;
    }
}

void sweep_variants(const char *name, const setting *settings, int count) {
    if (!is_wanted(name)) return;
    sweeps_run++;
    step plain = take_step(name, &settings[0]);
    for (int i = 1; i < count; i++) {
        step variant = take_step(name, &settings[i]);
        judge(name, &plain, &variant);
    }
}

int main(int count, char **arguments) {
    want_names(count > 1 ? arguments[1] : "");
    open_device();
    sweep_searches();
    sweep_kmeans();
    sweep_flocks();
    pk_context_destroy(context);
    if (sweeps_run == 0) fail("no sweep matches the pattern");
    return cliffs_found > 0;
}
