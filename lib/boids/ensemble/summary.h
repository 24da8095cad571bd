/* The mean and the deviation of a run's figures over its states, on either device. */
#pragma once

#include "core/portable.h"

/* In the order of pk_flock_figures. The first two come from a census alone. */
enum { POLARISATION, MEAN_SPEED, FIGURES = 6 };

/* Welford's running mean, and sum of squared deviations. */
typedef struct {
    double means[FIGURES], squares[FIGURES];
} run_summary;

/* `states` counts this one too. */
PK_INLINE void add_to_summary(run_summary *summary, int figure, double value, int64_t states) {
    double offset = value - summary->means[figure];
    summary->means[figure] += offset / (double)states;
    summary->squares[figure] += offset * (value - summary->means[figure]);
}

/* The states after the later steps are measured. */
PK_INLINE int64_t unmeasured_steps(int64_t steps) { return steps / 2; }
