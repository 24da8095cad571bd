/* Points, boxes and the distances between them, as the radius walk sees them: in any dimension, and in any space. */
#pragma once

#include "kdtree/search/warp/methods.cuh"
#include "kdtree/spatial.cuh"

#define PK_METHOD __device__ __forceinline__

/* ---- Dimensions. A kernel is compiled for some of these. Each kind of record has a `tag` and `at[axis]`. ---- */

/* Up to three: a record is loaded at once, and every loop over the axes unrolls. */
struct few_dims {
    typedef few_record record;
    static constexpr bool IN_REGISTERS = true;
    static __host__ PK_METHOD int axes(const pk_spatial &) { return FEW_DIMS; }
    template <class Step> static PK_METHOD void each_axis(const pk_spatial &, Step step) {
        PK_UNROLL
        for (int axis = 0; axis < FEW_DIMS; axis++) step(axis);
    }
    static PK_METHOD record load(const pk_spatial &, const void *records, size_t i) {
        return load_few((const few_record *)records + i);
    }
    static PK_METHOD record point(const real *at, int dims) {
        return {0, {at[0], dims > 1 ? at[1] : 0, dims > 2 ? at[2] : 0}};
    }
};

/* Four to eight: a record is still in registers, so all its loads overlap. Loops unroll, and leave early. */
struct several_dims {
    typedef padded_record<MOST_LANE_DIMS> record;
    template <class Step> static PK_METHOD void each_axis(const pk_spatial &tree, Step step) {
        PK_UNROLL
        for (int axis = 0; axis < MOST_LANE_DIMS; axis++) {
            if (axis > FEW_DIMS && axis >= tree.dims) break;
            step(axis);
        }
    }
    static PK_METHOD record load(const pk_spatial &tree, const void *records, size_t i) {
        return load_record<MOST_LANE_DIMS>(tree, records, i);
    }
    static PK_METHOD record point(const real *at, int dims) {
        record loaded;
        PK_UNROLL
        for (int axis = 0; axis < MOST_LANE_DIMS; axis++) loaded.at[axis] = axis < dims ? at[axis] : 0;
        return loaded;
    }
};

/* Any number above three: the coordinates stay where they are, and are read as they are needed. */
struct any_dims {
    struct record {
        real tag;
        const real *at;
    };
    static constexpr bool IN_REGISTERS = false;
    static __host__ PK_METHOD int axes(const pk_spatial &tree) { return tree.dims; }
    template <class Step> static PK_METHOD void each_axis(const pk_spatial &tree, Step step) {
        for (int axis = 0; axis < tree.dims; axis++) step(axis);
    }
    static PK_METHOD record load(const pk_spatial &tree, const void *records, size_t i) {
        const real *from = (const real *)records + i * tree.width;
        return {__ldg(from), from + 1};
    }
    static PK_METHOD record point(const real *at, int) { return {0, at}; }
};

/* Picks among the three forms of a kernel. */
template <class Kernel> static Kernel kernel_for(int dims, Kernel few, Kernel several, Kernel any) {
    if (dims <= FEW_DIMS) return few;
    return dims <= MOST_LANE_DIMS ? several : any;
}

template <class Dims> using point_in = typename Dims::record;
template <class Dims> using box_in = corners<typename Dims::record>;

template <class Dims> PK_DEVICE box_in<Dims> node_in(const pk_spatial &tree, uint32_t i) {
    return {Dims::load(tree, tree.nodes, 2 * (size_t)i), Dims::load(tree, tree.nodes, 2 * (size_t)i + 1)};
}

template <class Record> PK_DEVICE corners<Record> box_around(const Record &point) { return {point, point}; }

/* ---- Spaces ---- */

/* A warp chooses its kind of space, so that one far from the box's faces pays nothing for the period. */
struct space {
    space_kind kind; /* the same in every lane */
    const ring *rings;
};

/* Calls measure(kind) with the kind as a constant. So the short loops that measure have a copy for each kind of space,
 * and the walk around them needs only one. */
template <class Measure> PK_DEVICE auto in_kind_of(space around, Measure measure) {
    if (around.kind == OPEN_SPACE) return measure(OPEN_SPACE);
    if (around.kind == ONE_PERIOD) return measure(ONE_PERIOD);
    return measure(MANY_PERIODS);
}

/* The simplest space that gives every lane the right distances, up to the bound. */
template <class Dims> PK_DEVICE space space_around(const walk_job &job, const point_in<Dims> &query, real bound) {
    const pk_spatial &tree = job.search.spatial;
    if (!job.rings) return {OPEN_SPACE, NULL};
    if (tree.is_wrapped) return {MANY_PERIODS, job.rings};
    box_in<Dims> root = node_in<Dims>(tree, tree.root);
    bool wraps = false;
    bool is_periods_away = false;
    Dims::each_axis(tree, [&](int axis) {
        real at = query.at[axis];
        real period = ((const real *)job.search.period)[axis];
        wraps |= may_reach_round(at, root.low.at[axis], root.high.at[axis], period, bound);
        is_periods_away |= real_max(at - root.low.at[axis], root.high.at[axis] - at) > job.rings[axis].length;
    });
    if (!any_lane(wraps)) return {OPEN_SPACE, job.rings};
    return {any_lane(is_periods_away) ? MANY_PERIODS : ONE_PERIOD, job.rings};
}

/* ---- Along one axis ---- */

/* What fmod() gives, by long division in which every step is exact. It is seldom needed, and the library's version
 * would take registers from the whole kernel. */
PK_DEVICE real rest_after_turns(real offset, real length) {
    real multiple = length;
    PK_ROLLED
    while (2 * multiple <= offset) multiple *= 2;
    PK_ROLLED
    for (; multiple >= length; multiple /= 2) offset -= offset >= multiple ? multiple : 0;
    return offset;
}

/* The offset that decides results, apart from its sign. */
PK_DEVICE real exact_offset(space_kind kind, const ring *axis, real a, real b) {
    bool is_remote = kind == MANY_PERIODS && real_abs(a - b) > axis->exact_within;
    return is_remote ? shorter_way(rest_after_turns(real_abs(a - b), axis->length), axis) : offset_in(kind, axis, a, b);
}

/* The same for several coordinates, with one test for remote ones instead of a branch for each. */
template <int COUNT>
PK_DEVICE void exact_offsets(space_kind kind, const ring *axis, real a, const real (&b)[COUNT],
                             real (&offsets)[COUNT]) {
    real widest = 0;
    PK_UNROLL
    for (int i = 0; i < COUNT; i++) {
        offsets[i] = offset_in(kind, axis, a, b[i]);
        widest = real_max(widest, real_abs(a - b[i]));
    }
    if (kind != MANY_PERIODS || widest <= axis->exact_within) return;
    PK_UNROLL
    for (int i = 0; i < COUNT; i++) offsets[i] = exact_offset(kind, axis, a, b[i]);
}

/* Over many periods, bounds have slack. Two single points get their exact offset instead, without which a node of
 * duplicates could never be taken whole or passed over. */
PK_DEVICE offset_range offsets_over_many_periods(const ring *axis, interval a, interval b) {
    if (a.low == a.high && b.low == b.high) {
        real offset = real_abs(exact_offset(MANY_PERIODS, axis, a.low, b.low));
        return {offset, offset};
    }
    real middle = (a.low + a.high) / 2;
    real spread = (a.high - a.low) / 2;
    spread += 4 * REAL_EPSILON * (real_abs(middle) + spread);
    offset_range from_middle = offsets_in(MANY_PERIODS, axis, middle, b.low, b.high);
    return {real_max(from_middle.least - spread, 0), from_middle.most + spread};
}

/* Rounding is monotonic, and these are the steps of an offset itself, so they need no slack. */
PK_DEVICE offset_range offsets_between(space_kind kind, const ring *axis, interval a, interval b) {
    if (kind == MANY_PERIODS) return offsets_over_many_periods(axis, a, b);
    real below = b.low - a.high;
    real above = a.low - b.high;
    real nearest = positive_part(below, above);
    real farthest = -real_min(below, above);
    if (kind == OPEN_SPACE) return {nearest, farthest};
    return {real_min(nearest, axis->length - farthest), real_min(farthest, axis->length - nearest)};
}

/* ---- Squared distances ---- */

template <class Dims>
PK_DEVICE real distance2_between(const pk_spatial &tree, space around, const point_in<Dims> &a,
                                 const point_in<Dims> &b) {
    return in_kind_of(around, [&](space_kind kind) {
        real sum = 0;
        Dims::each_axis(tree, [&](int axis) {
            sum = add_square(sum, exact_offset(kind, around.rings + axis, a.at[axis], b.at[axis]));
        });
        return sum;
    });
}

/* Bounds on the squared distance from any point of one box to any point of another. If a packet spans more periods than
 * a real can count, its box is infinite and `most` is NaN, which stands for no bound at all. */
struct separation {
    real least, most;
};

template <class Dims>
PK_DEVICE separation separation_of(const pk_spatial &tree, space around, const box_in<Dims> &a, const box_in<Dims> &b) {
    return in_kind_of(around, [&](space_kind kind) {
        separation apart = {0, 0};
        Dims::each_axis(tree, [&](int axis) {
            offset_range offsets = offsets_between(kind, around.rings + axis, {a.low.at[axis], a.high.at[axis]},
                                                   {b.low.at[axis], b.high.at[axis]});
            apart = {add_square(apart.least, offsets.least), add_square(apart.most, offsets.most)};
        });
        return apart;
    });
}
