/* The visitor that gathers the points within a radius, unsorted. Each list has room for its own points, so their places
 * wait there until lists_gpu.cu sorts them, and no scratch is needed. */
#include "kdtree/search/radius/packet.cuh"

template <class Dims> struct gatherer : packet<Dims> {
    int32_t *places;
    int32_t room;
    int32_t own_row;
    int32_t found;

    /* A list without room has overflowed from the start. */
    PK_METHOD gatherer(const walk_job &job, int64_t query, shortlist answers)
        : packet<Dims>(job, point_at(&job.search.queries, query)), places(answers.rows), room(answers.k),
          own_row(own_row_of(&job.search, query)), found(room == 0) {}

    PK_METHOD bool has_overflowed() const { return found > room; }

    PK_METHOD bool settles(uint32_t, separation) const { return false; }

    PK_METHOD bool wants(uint32_t, const box_in<Dims> &node, uint32_t) const {
        return any_lane((this->from_query(node).least <= this->bound) & !has_overflowed());
    }

    PK_METHOD void take(const point_in<Dims> &point, uint32_t place, bool is_real) {
        this->enqueue(is_real & (this->from_box(point).least <= this->bound), place);
        use_waiting(TRAY);
    }

    PK_METHOD void use_waiting(uint32_t fewest) {
        this->serve(fewest, [&](int count) {
            for (uint32_t hits = this->hits(count); hits && !has_overflowed();) {
                int hit = take_hit(hits);
                if (this->memory.rows[hit] == own_row) continue;
                if (found < room) places[found] = this->place_on_tray(hit);
                found++;
            }
        });
    }
};

/* A thread has one query, and a warp is a packet. */
template <class Dims>
static __global__ void __launch_bounds__(WALK_THREADS, walk_blocks(40))
    gather_within(const __grid_constant__ walk_job job) {
    const pk_search &search = job.search;
    int64_t query = query_at(&search, turn_of_lane(search));
    shortlist answers = answers_to(&search, query);
    if (is_spare_lane(search)) answers.k = 0;
    gatherer<Dims> visitor(job, query, answers);
    walk_radius<Dims>(search.spatial, visitor);
    visitor.use_waiting(1);
    if (visitor.room > 0 && visitor.has_overflowed()) visitor.places[0] = OVERFLOWED;
    for (int32_t i = visitor.found; i < visitor.room; i++) visitor.places[i] = NO_PLACE;
}

pk_status PK_TYPED(pk_gather_by_packets)(pk_context *context, const walk_job &job) {
    return launch_packets(context, gather_within<few_dims>, gather_within<any_dims>, job);
}
