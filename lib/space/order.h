/* Looking over a set of points, and putting it in spatial order. */
#pragma once

#include "core/points.h"
#include "core/sort.h"

PK_BEGIN_C

enum {
    CURVE_DIMS = 3,     /* that the curve of curve.h goes through */
    MOST_CURVE_DIMS = 8 /* and that of wide_curve.h */
};

/* The part of space that the curve fills: a box in up to three of the dimensions. */
typedef struct {
    int axes[CURVE_DIMS]; /* -1 where the points have too few */
    double low[CURVE_DIMS], high[CURVE_DIMS];
} pk_region;

PK_INLINE pk_region empty_region(void) {
    pk_region region = {{-1, -1, -1}, {0, 0, 0}, {0, 0, 0}};
    return region;
}

/* Offered every axis of a box in turn, a region keeps the three widest. */
PK_INLINE void offer_axis(pk_region *region, int axis, double low, double high) {
    int slot = axis;
    if (axis >= CURVE_DIMS) {
        slot = 0;
        for (int other = 1; other < CURVE_DIMS; other++)
            if (region->high[other] - region->low[other] <= region->high[slot] - region->low[slot]) slot = other;
        if (high - low <= region->high[slot] - region->low[slot]) return;
    }
    region->axes[slot] = axis;
    region->low[slot] = low;
    region->high[slot] = high;
}

/* The part of space that the wide curve fills. Axes that the points lack are zero. */
typedef struct {
    double low[MOST_CURVE_DIMS], high[MOST_CURVE_DIMS];
} pk_wide_region;

typedef struct {
    /* Writes the least and greatest of each coordinate to host memory; a NaN shows in one of them. */
    pk_status (*bound)(pk_context *context, const pk_points *points, double *low, double *high);
    /* Fills the pairs with the points' rows, sorted by the leading `bits` of their Hilbert keys and then by row. */
    pk_status (*order)(pk_context *context, const pk_points *points, const pk_region *region, int bits,
                       pk_pairs *pairs);
    /* The same along the wide curve. */
    pk_status (*order_wide)(pk_context *context, const pk_points *points, const pk_wide_region *region, int bits,
                            pk_pairs *pairs);
} pk_space_ops;

PK_DECLARE_BACKENDS(pk_space_ops, pk_space);

/* The functions below take staged points, at least one. */

/* The bounding box. Refuses coordinates that are not finite or too large; `what` names a point in the message. */
pk_status pk_survey(pk_context *context, const pk_points *points, const char *what, double *low, double *high);

/* A region that outliers do not stretch: the bulk of a sample, grown by `slack` times its size within the bounds. */
pk_status pk_bulk_region(pk_context *context, const pk_points *points, const double *low, const double *high,
                         double slack, pk_region *region);

/* Takes the pairs from scratch, with keys as short as `bits` allows. */
pk_status pk_order_points(pk_context *context, const pk_points *points, const pk_region *region, int bits,
                          pk_pairs *pairs);

/* Orders points within their own bulk region, by all their axes if they have at most MOST_CURVE_DIMS. In four or more
 * dimensions, `bits` is at most eight for each. Only the rows are for reading. */
pk_status pk_order_bulk(pk_context *context, const pk_points *points, const double *low, const double *high,
                        double slack, int bits, pk_pairs *pairs);

PK_END_C
