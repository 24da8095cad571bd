/* The visitors that count the points within a radius, and that add up their distances. */
#include "kdtree/search/radius/packet.cuh"

/* ---- Counts ---- */

/* What lies within all 32 balls is counted once, for all of them. So only a shell of points is measured pair by pair,
 * and the work grows with the ball's surface instead of its volume. */
template <class Dims> struct counter : packet<Dims> {
    const pk_search &search;
    int32_t own = 0;    /* the other points in this lane's ball */
    int32_t common = 0; /* this lane's share of the points that every ball holds */

    PK_METHOD counter(const walk_job &job, const real *at) : packet<Dims>(job, at), search(job.search) {}

    /* The whole warp calls this. */
    PK_METHOD int32_t count() const { return own + warp_sum(common); }

    /* The test is written so that a NaN fails it. */
    PK_METHOD bool settles(uint32_t index, separation apart) {
        if (!(apart.most <= this->bound)) return false;
        common += points_under(this->tree, index);
        return true;
    }

    /* A node need be opened only if it is cut by the surface of a ball whose count is not yet enough. */
    PK_METHOD bool wants(uint32_t index, const box_in<Dims> &node, uint32_t) {
        separation apart = this->from_query(node);
        bool holds = apart.most <= this->bound;
        bool is_done = search.enough < INT32_MAX && is_enough(&search, count());
        if (any_lane((apart.least <= this->bound) & !holds & !is_done)) return true;
        if (any_lane(holds)) own += holds * points_under(this->tree, index);
        return false;
    }

    PK_METHOD void take(const point_in<Dims> &point, uint32_t place, bool is_real) {
        separation apart = this->from_box(point);
        bool is_common = apart.most <= this->bound;
        common += is_real & is_common;
        this->enqueue(is_real & (apart.least <= this->bound) & !is_common, place);
        use_waiting(TRAY);
    }

    PK_METHOD void use_waiting(uint32_t fewest) {
        this->serve(fewest, [&](int count) { own += __popc(this->hits(count)); });
    }
};

/* A thread has one query, and a warp is a packet. */
template <class Dims>
static __global__ void __launch_bounds__(WALK_THREADS, walk_blocks(40))
    count_within(const __grid_constant__ walk_job job) {
    const pk_search &search = job.search;
    int64_t query = query_at(&search, turn_of_lane(search));
    counter<Dims> visitor(job, point_at(&search.queries, query));
    walk_radius<Dims>(search.spatial, visitor);
    visitor.use_waiting(1);
    int32_t count = visitor.count();
    if (!is_spare_lane(search)) write_count(&search, query, count);
}

pk_status PK_TYPED(pk_count_by_packets)(pk_context *context, const walk_job &job) {
    return launch_packets(context, count_within<few_dims>, count_within<any_dims>, job);
}

/* ---- Sums ---- */

/* Every distance must be worked out, apart from those of duplicates. */
template <class Dims> struct adder : packet<Dims> {
    bool squares;
    distance_tally tally = empty_tally();

    PK_METHOD adder(const walk_job &job, const real *at) : packet<Dims>(job, at), squares(job.search.squares) {}

    PK_METHOD bool settles(uint32_t, separation) const { return false; }

    PK_METHOD bool wants(uint32_t index, const box_in<Dims> &node, uint32_t) {
        separation apart = this->from_query(node);
        bool reaches = apart.least <= this->bound;
        if (any_lane(reaches & (apart.least < apart.most))) return true;
        if (reaches) tally_distance(&tally, squares, apart.least, points_under(this->tree, index));
        return false;
    }

    PK_METHOD void take(const point_in<Dims> &point, uint32_t place, bool is_real) {
        this->enqueue(is_real & (this->from_box(point).least <= this->bound), place);
        use_waiting(TRAY);
    }

    PK_METHOD void use_waiting(uint32_t fewest) {
        this->serve(fewest, [&](int count) {
            for (uint32_t hits = this->hits(count); hits;)
                tally_distance(&tally, squares, this->distance2_on_tray(take_hit(hits)), 1);
        });
    }
};

/* A thread has one query, and a warp is a packet. */
template <class Dims>
static __global__ void __launch_bounds__(WALK_THREADS, walk_blocks(24))
    add_up_within(const __grid_constant__ walk_job job) {
    const pk_search &search = job.search;
    int64_t query = query_at(&search, turn_of_lane(search));
    adder<Dims> visitor(job, point_at(&search.queries, query));
    walk_radius<Dims>(search.spatial, visitor);
    visitor.use_waiting(1);
    if (!is_spare_lane(search)) write_tally(&search, query, &visitor.tally);
}

pk_status PK_TYPED(pk_sum_by_packets)(pk_context *context, const walk_job &job) {
    return launch_packets(context, add_up_within<few_dims>, add_up_within<any_dims>, job);
}
