/* The passes over an array of weights, which each device makes in its own memory. */
#pragma once

#include "core/points.h"

PK_BEGIN_C

typedef struct {
    double heaviest;
    int64_t zeros;
    int64_t first_bad; /* the row, or INT64_MAX */
} pk_weight_survey;

PK_INLINE bool is_valid_weight(double weight) { return weight >= 0 && weight <= 1e100; }

/* Integers, so that no order of addition changes them: each value is cut into two digits of 24 bits. */
typedef struct {
    int64_t total[2], squares[2];
} pk_weight_sums;

#define WEIGHT_DIGIT 0x1p24

PK_INLINE void add_fraction(int64_t *digits, double fraction) {
    int32_t high = (int32_t)(fraction * WEIGHT_DIGIT);
    digits[0] += high;
    digits[1] += (int32_t)((fraction * WEIGHT_DIGIT - high) * WEIGHT_DIGIT);
}

PK_INLINE void add_weight_to(pk_weight_sums *sums, double scaled) {
    add_fraction(sums->total, scaled);
    add_fraction(sums->squares, scaled * scaled);
}

/* The results are in host memory. */
typedef struct {
    pk_status (*survey)(pk_context *context, const double *weights, int64_t count, pk_weight_survey *survey);
    pk_status (*add_up)(pk_context *context, const double *weights, int64_t count, double unit, pk_weight_sums *sums);
    pk_status (*scale)(pk_context *context, const double *weights, int64_t count, double unit, pk_type type,
                       void *scaled);
} pk_weighing_ops;

extern const pk_weighing_ops pk_weighing_cpu, pk_weighing_gpu;

PK_END_C
