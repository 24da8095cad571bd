/* A packet: 32 queries that are adjacent along the curve, one in each lane, all with the same radius.
 *
 * The walk hands over points a leaf at a time, and most of them are far from all of the queries. So one lane first
 * tests a point against the box around the queries. Those that pass wait in a queue until there are 32, a "tray". Then
 * every lane measures its own query against the whole tray, and gets a mask of hits. No lane is idle in either step. */
#pragma once

#include "kdtree/search/radius/walk.cuh"

enum { TRAY = WARP, QUEUE = 2 * TRAY };
enum { TRAY_STEP = 8 }; /* points that a lane measures together */

/* A warp's part of shared memory. */
struct packet_memory {
    uint32_t *queue;  /* the places of waiting points, in a ring that is filled at any pace and emptied by halves */
    int32_t *rows;    /* of the tray's points */
    real *tray;       /* their coordinates, [axis][point] */
    real *low, *high; /* of the box around the queries */
    real *queries; /* [lane][axis], if they are not in registers. An odd stride keeps the lanes in different banks. */
};

template <class Dims> PK_INLINE int query_stride(const pk_spatial &tree) {
    return Dims::IN_REGISTERS ? 0 : Dims::axes(tree) | 1;
}

template <class Dims> PK_INLINE int packet_bytes(const pk_spatial &tree) {
    int reals = (TRAY + 2) * Dims::axes(tree) + WARP * query_stride<Dims>(tree);
    int bytes = (QUEUE + TRAY) * (int)sizeof(int32_t) + reals * (int)sizeof(real);
    return (bytes + 15) / 16 * 16;
}

template <class Dims> PK_DEVICE packet_memory memory_of_warp(const pk_spatial &tree) {
    extern __shared__ __align__(16) char shared_memory[];
    packet_memory own;
    own.queue = (uint32_t *)(shared_memory + warp_index() * packet_bytes<Dims>(tree));
    own.rows = (int32_t *)(own.queue + QUEUE);
    own.tray = (real *)(own.rows + TRAY);
    own.low = own.tray + TRAY * Dims::axes(tree);
    own.high = own.low + Dims::axes(tree);
    own.queries = own.high + Dims::axes(tree);
    return own;
}

/* An interval that holds every lane's coordinate. Over many periods it holds an image of each, beside the middle
 * lane's, and its slack covers the rounding of offsets from the coordinates themselves. */
PK_DEVICE interval interval_around(space around, int axis, real at) {
    if (around.kind != MANY_PERIODS)
        return {from_ordered(warp_min(to_ordered(at))), from_ordered(warp_max(to_ordered(at)))};
    real centre = from_lane(at, WARP / 2);
    real offset = at - centre;
    const ring &loop = around.rings[axis];
    real slack = 8 * REAL_EPSILON * (real_abs(offset) + real_abs(centre)) + REAL_MIN;
    real turns = REAL_MATH(rint)(offset * loop.turns_per_unit);
    real image = real_fma(-turns, loop.length, offset);
    if (real_abs(offset) > loop.exact_within) image = 0; /* the slack then goes all the way round */
    return {centre + warp_min(image - slack), centre + warp_max(image + slack)};
}

/* Gives 2 * misses + (distance2 > bound). The new bit is the sign of bound - distance2, which a funnel shift moves in,
 * so a pair costs two instructions. The last bit to come is the lowest, so a tray is measured from its end. */
PK_DEVICE uint32_t with_miss(uint32_t misses, real bound, real distance2) {
    real margin = bound - distance2;
    return __funnelshift_l(REAL_IS_FLOAT ? __float_as_uint(margin) : __double2hiint(margin), misses, 1);
}

PK_DEVICE int32_t points_under(const pk_spatial &tree, int32_t node) {
    return end_of_points_under(&tree, node) - first_point_under(&tree, node);
}

/* A visitor begins with this, and adds its own state and functions. */
template <class Dims> struct packet {
    const pk_spatial &tree;
    packet_memory memory;
    point_in<Dims> query;
    space around;
    box_in<Dims> box;
    real bound;
    uint32_t oldest, waiting; /* in the queue; the oldest is at 0 or TRAY */

    /* The whole warp forms a packet, and each lane brings the coordinates of its query. */
    PK_METHOD packet(const walk_job &job, const real *at)
        : tree(job.search.spatial), memory(memory_of_warp<Dims>(tree)), bound((real)job.search.bound), oldest(0),
          waiting(0) {
        real *copy = memory.queries + lane_index() * query_stride<Dims>(tree);
        for (int axis = 0; !Dims::IN_REGISTERS && axis < axes(); axis++) copy[axis] = at[axis];
        query = Dims::point(Dims::IN_REGISTERS ? at : copy, tree.dims);
        around = space_around<Dims>(job, query, bound);
        for (int axis = 0; axis < axes(); axis++) {
            interval all = interval_around(around, axis, query.at[axis]);
            if (lane_index() > 0) continue;
            memory.low[axis] = all.low;
            memory.high[axis] = all.high;
        }
        __syncwarp();
        box = {Dims::point(memory.low, axes()), Dims::point(memory.high, axes())};
    }

    PK_METHOD int axes() const { return Dims::axes(tree); }
    PK_METHOD separation from_query(const box_in<Dims> &node) const {
        return separation_of<Dims>(tree, around, box_around(query), node);
    }
    PK_METHOD separation from_box(const point_in<Dims> &point) const {
        return separation_of<Dims>(tree, around, box, box_around(point));
    }

    /* ---- The queue ---- */

    /* The whole warp calls this. A point's slot is the number of points that lower lanes keep. */
    PK_METHOD void enqueue(bool keep, uint32_t place) {
        unsigned kept = __ballot_sync(ALL_LANES, keep);
        if (keep) memory.queue[(oldest + waiting + lanes_before(kept)) % QUEUE] = place;
        waiting += __popc(kept);
    }

    /* If at least `fewest` points wait, calls use(count) with the oldest of them, up to a tray, and drops those. */
    template <class Use> PK_METHOD void serve(uint32_t fewest, Use use) {
        if (waiting < fewest) return;
        int count = min(waiting, (uint32_t)TRAY);
        __syncwarp();
        use(count);
        __syncwarp();
        oldest ^= TRAY;
        waiting -= count;
    }

    PK_METHOD uint32_t place_on_tray(int i) const { return memory.queue[oldest + i]; }

    /* ---- The tray ---- */

    /* The walk has just read these points, so they come from the L1 cache. */
    PK_METHOD void fill_tray(int count) const {
        point_in<Dims> point = Dims::load(tree, tree.records, place_on_tray(min(lane_index(), count - 1)));
        memory.rows[lane_index()] = tag_in(point);
        for (int axis = 0; axis < axes(); axis++) memory.tray[axis * TRAY + lane_index()] = point.at[axis];
        __syncwarp();
    }

    /* The squared distances of some of its points. All lanes read the same points at once, which shared memory serves
     * as a broadcast of 16 bytes. */
    PK_METHOD void measure_step(space_kind kind, int first, real (&sums)[TRAY_STEP]) const {
        struct __align__(16) step {
            real at[TRAY_STEP];
        };
        PK_UNROLL
        for (int i = 0; i < TRAY_STEP; i++) sums[i] = 0;
        for (int axis = 0; axis < axes(); axis++) {
            step points = *(const step *)(memory.tray + axis * TRAY + first);
            real own = query.at[axis];
            real offsets[TRAY_STEP];
            exact_offsets(kind, around.rings + axis, own, points.at, offsets);
            PK_UNROLL
            for (int i = 0; i < TRAY_STEP; i++) sums[i] = add_square(sums[i], offsets[i]);
        }
    }

    PK_METHOD uint32_t with_misses(uint32_t misses, space_kind kind, int first) const {
        real sums[TRAY_STEP];
        measure_step(kind, first, sums);
        PK_UNROLL
        for (int i = TRAY_STEP - 1; i >= 0; i--) misses = with_miss(misses, bound, sums[i]);
        return misses;
    }

    /* Bit i says whether point i of the tray is within this lane's radius. The whole warp calls this. */
    PK_METHOD uint32_t hits(int count) const {
        fill_tray(count);
        return in_kind_of(around, [&](space_kind kind) {
            uint32_t misses = 0;
            PK_ROLLED
            for (int first = (count - 1) / TRAY_STEP * TRAY_STEP; first >= 0; first -= TRAY_STEP)
                misses = with_misses(misses, kind, first);
            return ~misses & ALL_LANES >> (TRAY - count);
        });
    }

    /* The squared distance of a hit. */
    PK_METHOD real distance2_on_tray(int i) const {
        return in_kind_of(around, [&](space_kind kind) {
            real sum = 0;
            for (int axis = 0; axis < axes(); axis++)
                sum = add_square(sum,
                                 exact_offset(kind, around.rings + axis, query.at[axis], memory.tray[axis * TRAY + i]));
            return sum;
        });
    }
};

/* Takes the highest member out of a mask of hits, which must have one. */
PK_DEVICE int take_hit(uint32_t &hits) {
    int highest = bit_length(hits) - 1;
    hits ^= 1u << highest;
    return highest;
}

/* Spare lanes of the last warp repeat the last query, so that every lane can take part in every vote. */
PK_DEVICE int64_t turn_of_lane(const pk_search &search) { return min(thread_index(), search.queries.count - 1); }
PK_DEVICE bool is_spare_lane(const pk_search &search) { return thread_index() >= search.queries.count; }

/* Launches one of a kernel's two forms, with a lane for each query. */
template <class Kernel, class... Arguments>
static pk_status launch_packets(pk_context *context, Kernel for_few, Kernel for_any, const walk_job &job,
                                Arguments... arguments) {
    const pk_spatial &tree = job.search.spatial;
    bool is_few = tree.dims <= FEW_DIMS;
    size_t bytes = is_few ? packet_bytes<few_dims>(tree) : packet_bytes<any_dims>(tree);
    launch_shape shape = {divide_up(job.search.queries.count, WALK_THREADS), WALK_THREADS, WALK_WARPS * bytes};
    return launch(context, is_few ? for_few : for_any, shape, job, arguments...);
}
