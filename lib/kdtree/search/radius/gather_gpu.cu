/* The visitor that gathers the points within a radius, unsorted. Each list has room for its own points, so their places
 * wait there until lists_gpu.cu sorts them, and no scratch is needed. */
#include "kdtree/search/radius/packet.cuh"

/* If each lane stored its hits as they came, every store would touch 32 distant lists. So they wait in shared memory,
 * and the warp writes out a lane's basket when it is full. */
enum { BASKET = 16 };
typedef int32_t basket[BASKET + 1]; /* the odd length keeps the lanes in different banks */

template <class Dims> struct gatherer : packet<Dims> {
    int32_t *places;
    int32_t room;
    int32_t own_row;
    int32_t found;
    basket *baskets; /* one for each lane */

    /* A list without room has overflowed from the start. */
    PK_METHOD gatherer(const walk_job &job, int64_t query, shortlist answers, basket *of_warp)
        : packet<Dims>(job, point_at(&job.search.queries, query)), places(answers.rows), room(answers.k),
          own_row(own_row_of(&job.search, query)), found(room == 0), baskets(of_warp) {}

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
            for (uint32_t hits = this->hits(count); any_lane(hits);) {
                bool is_kept = hits && keep(take_hit(hits));
                empty_baskets(is_kept && (found % BASKET == 0 || found == room));
            }
        });
    }

    /* Puts a hit in the lane's basket. False if it is the query's own point, or if the list has no room for it. */
    PK_METHOD bool keep(int hit) {
        if (this->memory.rows[hit] == own_row || has_overflowed()) return false;
        baskets[lane_index()][found % BASKET] = this->place_on_tray(hit);
        found++;
        return !has_overflowed();
    }

    /* The whole warp calls this, and writes the basket of each lane that asks. */
    PK_METHOD void empty_baskets(bool is_due) {
        unsigned due = __ballot_sync(ALL_LANES, is_due);
        if (!due) return;
        int32_t written = (found - 1) / BASKET * BASKET; /* by the lane's earlier baskets, which were all full */
        __syncwarp();
        while (due) {
            int lane = take_hit(due);
            int32_t *to = (int32_t *)from_lane((uintptr_t)(places + written), lane);
            if (lane_index() < from_lane(found - written, lane)) to[lane_index()] = baskets[lane][lane_index()];
        }
        __syncwarp();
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
    __shared__ basket baskets[WALK_WARPS][WARP];
    gatherer<Dims> visitor(job, query, answers, baskets[warp_index()]);
    walk_radius<Dims>(search.spatial, visitor);
    visitor.use_waiting(1);
    visitor.empty_baskets(visitor.found < visitor.room && visitor.found % BASKET != 0);
    if (visitor.room > 0 && visitor.has_overflowed()) visitor.places[0] = OVERFLOWED;
    for (int32_t i = visitor.found; i < visitor.room; i++) visitor.places[i] = NO_PLACE;
}

pk_status PK_TYPED(pk_gather_by_packets)(pk_context *context, const walk_job &job) {
    return launch_packets(context, gather_within<few_dims>, gather_within<any_dims>, job);
}
