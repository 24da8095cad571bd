/* The visitor that counts pairs at many radii. Its bound is the largest of them. Each pair goes into the bin of the
 * least radius that holds it. gang/pairs_cpu.c is its twin. */
#include "kdtree/search/radius/packet.cuh"

enum {
    MOST_BINS = 256,   /* of one walk */
    GUIDE_CELLS = 256, /* see bin_guide */
    COUNTERS = 512,    /* of a warp, in shared memory: as many copies of the bins as fit, to keep its lanes apart */
    TOTAL_COPIES = 32  /* of the grid's totals, to keep its warps apart */
};

/* A warp empties its 32-bit counters once a lane may have counted so many points. It never counts more at once. */
enum { MOST_PER_LANE = 1 << 24 };

/* ---- Finding a bin ---- */

/* The leading bits of a squared distance are nearly its logarithm, and pick one of the guide's cells. That names the
 * first bin that is possible. A binary search does the rest, and usually has a single step. */
struct bin_guide {
    int32_t bins;
    int32_t shift;      /* that leaves the leading bits */
    int32_t first_cell; /* the value of those bits for cell 0, which takes all lower ones too */
    int32_t first_step; /* of the binary search */
    uint8_t first_bins[GUIDE_CELLS];
    real bounds[2 * MOST_BINS]; /* squared, rising, and filled up with infinity */
};

PK_INLINE int32_t leading_word(real distance2) { return (int32_t)(bits_of(distance2) >> (8 * sizeof(real) - 32)); }

PK_INLINE int32_t cell_of(real distance2, int32_t shift, int32_t first_cell) {
    return PK_MAX((leading_word(distance2) >> shift) - first_cell, 0);
}

static bin_guide guide_to(const double *bounds, int32_t bins) {
    bin_guide guide = {bins};
    for (int32_t bin = 0; bin < 2 * MOST_BINS; bin++) guide.bounds[bin] = bin < bins ? bounds[bin] : REAL_INFINITY;
    int32_t first_positive = 0;
    while (first_positive < bins - 1 && guide.bounds[first_positive] == 0) first_positive++;
    int32_t lowest = leading_word(guide.bounds[first_positive]);
    int32_t highest = leading_word(guide.bounds[bins - 1]);
    while ((highest >> guide.shift) - (lowest >> guide.shift) >= GUIDE_CELLS) guide.shift++;
    guide.first_cell = lowest >> guide.shift;

    int32_t bin = 0;
    for (int32_t cell = 0; bin < bins; cell++) {
        int32_t first = bin;
        while (bin < bins && cell_of(guide.bounds[bin], guide.shift, guide.first_cell) == cell) bin++;
        guide.first_bins[cell] = (uint8_t)first;
        guide.first_step = PK_MAX(guide.first_step, (1 << bit_length(bin - first)) / 2);
    }
    return guide;
}

/* ---- The visitor ---- */

/* What lies wholly between two radii is counted unmeasured, so a large radius costs only its shells. */
template <class Dims> struct binner : packet<Dims> {
    const bin_guide &guide; /* in shared memory; three of its numbers are kept in registers too */
    int32_t shift, first_cell, first_step;
    uint32_t *counters;
    int copies; /* a power of two */
    int64_t *totals;
    uint32_t weight;          /* of a pair of this lane's: 0 in a spare lane */
    uint32_t all_weights;     /* of the packet */
    uint32_t first_place = 0; /* earlier records are passed over */
    uint32_t added = 0;       /* points, at most, for each query, since the counters were empty */

    PK_METHOD binner(const walk_job &job, const real *at, const bin_guide &of_block, uint32_t *of_warp,
                     int64_t *of_grid)
        : packet<Dims>(job, at), guide(of_block), shift(guide.shift), first_cell(guide.first_cell),
          first_step(guide.first_step), counters(of_warp), copies(min(WARP, COUNTERS >> bit_length(guide.bins - 1))),
          totals(of_grid), weight(!is_spare_lane(job.search)) {
        all_weights = warp_sum((int)weight);
    }

    /* If the packet is of the records from `first` on, a pair with any other record is also met from that one's side.
     * So it measures the pairs within itself now, and from then on only the later records, which count twice. */
    PK_METHOD void count_one_way(uint32_t first) {
        make_room(WARP);
        this->enqueue(weight > 0, first + lane_index());
        use_waiting(1);
        first_place = first + WARP;
        weight *= 2;
        all_weights *= 2;
    }

    /* The bins of several distances, whose lookups overlap. A distance beyond the bound counts as the bound. */
    template <int COUNT> PK_METHOD void find_bins(const real (&distances2)[COUNT], int32_t (&bins)[COUNT]) const {
        real within[COUNT];
        PK_UNROLL
        for (int i = 0; i < COUNT; i++) {
            within[i] = real_min(distances2[i], this->bound);
            bins[i] = guide.first_bins[cell_of(within[i], shift, first_cell)];
        }
        PK_ROLLED
        for (int32_t step = first_step; step > 0; step /= 2) {
            PK_UNROLL
            for (int i = 0; i < COUNT; i++) bins[i] += guide.bounds[bins[i] + step - 1] < within[i] ? step : 0;
        }
    }

    /* The one bin of all the distances in a range, or -1. The test is written so that a NaN fails it. */
    PK_METHOD int32_t only_bin(separation apart) const {
        int32_t bin[1];
        find_bins({apart.least}, bin);
        return apart.most <= guide.bounds[bin[0]] ? bin[0] : -1;
    }

    PK_METHOD void add(int32_t bin, uint32_t pairs) {
        atomicAdd(&counters[bin * copies + (lane_index() & copies - 1)], pairs);
    }

    /* A lane takes a bin, and starts at a copy of its own so as to be in a bank of its own. */
    PK_METHOD void hand_in_counts() {
        __syncwarp();
        for (int32_t bin = lane_index(); bin < guide.bins; bin += WARP) {
            int64_t pairs = 0;
            for (int turn = 0; turn < copies; turn++) {
                uint32_t &counter = counters[bin * copies + (bin + turn & copies - 1)];
                pairs += counter;
                counter = 0;
            }
            if (pairs) atomic_add(&totals[bin], pairs);
        }
        __syncwarp();
        added = 0;
    }

    /* The whole warp calls this before it adds up to so many pairs for each query. */
    PK_METHOD void make_room(uint32_t pairs) {
        if (added > MOST_PER_LANE) hand_in_counts();
        added += pairs;
    }

    PK_METHOD bool settles(uint32_t, separation) const { return false; }

    PK_METHOD bool wants(uint32_t index, const box_in<Dims> &node, uint32_t) {
        separation apart = this->from_query(node);
        bool reaches = apart.least <= this->bound;
        int32_t bin = only_bin(apart);
        if (!any_lane(reaches)) return false;
        uint32_t first = first_point_under(&this->tree, index);
        uint32_t points = points_under(this->tree, index);
        if (any_lane(first + points <= first_place)) return false;
        if (any_lane((reaches & (bin < 0)) | (first < first_place) | (points > MOST_PER_LANE))) return true;
        make_room(points);
        if (reaches) add(bin, weight * points);
        return false;
    }

    PK_METHOD void take(const point_in<Dims> &point, uint32_t place, bool is_real) {
        separation apart = this->from_box(point);
        bool reaches = is_real & (place >= first_place) & (apart.least <= this->bound);
        int32_t bin = only_bin(apart);
        make_room(WARP);
        if (reaches & (bin >= 0)) add(bin, all_weights);
        this->enqueue(reaches & (bin < 0), place);
        use_waiting(TRAY);
    }

    /* Typically a quarter of the pairs are hits, so nearly every point is a hit in some lane. All are binned alike. */
    PK_METHOD void bin_step(space_kind kind, int first, int count) {
        real distances2[TRAY_STEP];
        int32_t bins[TRAY_STEP];
        this->measure_step(kind, first, distances2);
        find_bins(distances2, bins);
        PK_UNROLL
        for (int i = 0; i < TRAY_STEP; i++)
            if ((distances2[i] <= this->bound) & (first + i < count)) add(bins[i], weight);
    }

    PK_METHOD void use_waiting(uint32_t fewest) {
        this->serve(fewest, [&](int count) {
            this->fill_tray(count);
            in_kind_of(this->around, [&](space_kind kind) {
                PK_ROLLED
                for (int first = 0; first < count; first += TRAY_STEP) bin_step(kind, first, count);
            });
        });
    }
};

/* A thread has one query, and a warp is a packet with counters of its own. A block shares only the guide. */
template <class Dims>
static __global__ void __launch_bounds__(WALK_THREADS, walk_blocks(32))
    bin_pairs(const __grid_constant__ walk_job job, const bin_guide *given, int64_t *totals) {
    __shared__ bin_guide guide;
    __shared__ uint32_t counters[WALK_WARPS][COUNTERS];
    int words = (offsetof(bin_guide, bounds) + 2 * given->bins * sizeof(real)) / sizeof(uint32_t);
    for (int i = threadIdx.x; i < words; i += WALK_THREADS) ((uint32_t *)&guide)[i] = ((const uint32_t *)given)[i];
    for (int i = lane_index(); i < COUNTERS; i += WARP) counters[warp_index()][i] = 0;
    __syncthreads();

    const pk_search &search = job.search;
    const real *query = point_at(&search.queries, query_at(&search, turn_of_lane(search)));
    binner<Dims> visitor(job, query, guide, counters[warp_index()], totals + blockIdx.x % TOTAL_COPIES * guide.bins);
    if (queries_are_records(&search)) visitor.count_one_way(thread_index() - lane_index());
    walk_radius<Dims>(search.spatial, visitor);
    visitor.use_waiting(1);
    visitor.hand_in_counts();
}

/* Fills `pairs` for so many bins. The first takes everything up to its bound. */
static pk_status bin_in_one_walk(pk_context *context, walk_job job, const double *bounds, int32_t bins,
                                 int64_t *pairs) {
    size_t mark = pk_scratch_mark(context);
    size_t words = (size_t)TOTAL_COPIES * bins;
    bin_guide guide = guide_to(bounds, bins);
    const bin_guide *on_device = (const bin_guide *)pk_stage_array(context, &guide, 1, sizeof guide);
    int64_t *totals = PK_SCRATCH(context, int64_t, words);
    int64_t *found = PK_HOST_SCRATCH(context, int64_t, words);
    PK_TRY(context->status);
    job.search.bound = bounds[bins - 1];
    PK_TRY(pk_fill(context, totals, 0, words * sizeof *totals));
    PK_TRY(launch_packets(context, bin_pairs<few_dims>, bin_pairs<any_dims>, job, on_device, totals));
    PK_TRY(pk_transfer(context, found, totals, words * sizeof *totals));
    for (size_t word = 0; word < words; word++) pairs[word % bins] += found[word];
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

pk_status PK_TYPED(pk_bin_by_packets)(pk_context *context, const walk_job &job) {
    const pk_pair_bins *wanted = job.search.bins;
    int64_t earlier = 0; /* pairs in the bins of earlier walks, which a walk's first bin counts again */
    for (int32_t first = 0; first < wanted->count; first += MOST_BINS) {
        int32_t bins = PK_MIN(wanted->count - first, (int32_t)MOST_BINS);
        int64_t *pairs = wanted->pairs + first;
        PK_TRY(bin_in_one_walk(context, job, wanted->bounds + first, bins, pairs));
        pairs[0] -= earlier;
        for (int32_t bin = 0; bin < bins; bin++) earlier += pairs[bin];
    }
    return PK_OK;
}
