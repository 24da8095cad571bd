/* The visitor that links friends of friends. The queries are the tree's own records.
 *
 * Consecutive records that are friends form a chain, and one scan numbers the chains. Where points are dense they are
 * a few long chains, so it is chains that are joined into sets, not points. A query looks only at chains before its
 * own, since later ones look back for themselves, and it needs one link to each other set that it touches. */
#include "kdtree/search/friends/sets.cuh"
#include "kdtree/search/radius/packet.cuh"

struct chains {
    int32_t *of_place;    /* the chain of each record; they rise along the curve */
    int2 *of_node;        /* the first and the last chain under each node */
    int32_t *rows;        /* of the records, which the last passes read faster from here */
    int32_t *parents;     /* the disjoint sets of sets.cuh */
    uint32_t *first_rows; /* for each set's root, its lowest row */
};

/* ---- Chains ---- */

/* A thread writes 1 if a chain ends at its record. The number of ends before a record is then its chain. There are no
 * more chains than records, so the thread begins a set too. */
template <class Dims> static __global__ void find_chain_ends(const __grid_constant__ walk_job job, chains all) {
    const pk_spatial &tree = job.search.spatial;
    int64_t place = thread_index();
    if (place >= tree.count) return;
    point_in<Dims> own = Dims::load(tree, tree.records, place);
    point_in<Dims> next = Dims::load(tree, tree.records, min(place + 1, (int64_t)tree.count - 1));
    space around = {job.rings ? MANY_PERIODS : OPEN_SPACE, job.rings};
    all.of_place[place] = distance2_between<Dims>(tree, around, own, next) > (real)job.search.bound;
    all.rows[place] = tag_in(own);
    all.parents[place] = (int32_t)place;
    all.first_rows[place] = UINT32_MAX;
}

/* A thread takes one node. */
static __global__ void find_chains_of_nodes(pk_spatial tree, chains all) {
    int64_t node = thread_index();
    if (node > tree.root) return;
    all.of_node[node] = {all.of_place[first_point_under(&tree, (int32_t)node)],
                         all.of_place[end_of_points_under(&tree, (int32_t)node) - 1]};
}

/* ---- Links ---- */

enum { FEW_CHAINS = 4 }; /* a node with more is opened without looking up their sets */

template <class Dims> struct linker : packet<Dims> {
    const chains &all;
    int32_t chain;      /* of this lane's query */
    int32_t last_chain; /* of any lane's */
    int32_t root;       /* of this lane's set, when it last looked */
    bool is_one_set;    /* whether all lanes are known to be in the same set */

    PK_METHOD linker(const walk_job &job, const chains &given, int64_t place)
        : packet<Dims>(job, point_at(&job.search.queries, place)), all(given), chain(given.of_place[place]),
          last_chain(from_lane(chain, WARP - 1)), root(chain), is_one_set(!any_lane(chain != last_chain)) {}

    /* Whether a node has only a few chains, and all of them are in this lane's set already. */
    PK_METHOD bool is_in_own_set(int2 under) const {
        if (under.y - under.x >= FEW_CHAINS) return false;
        int32_t own = find_root(all.parents, root);
        for (int32_t other = under.x; other <= under.y; other++)
            if (find_root(all.parents, other) != own) return false;
        return true;
    }

    PK_METHOD bool settles(uint32_t index, separation) const {
        int2 under = __ldg(all.of_node + index);
        return under.x >= last_chain || (is_one_set && is_in_own_set(under));
    }

    /* Sets may have been joined since the node's parent was opened, and each lane may have its own. */
    PK_METHOD bool wants(uint32_t index, const box_in<Dims> &node, uint32_t) const {
        int2 under = __ldg(all.of_node + index);
        bool reaches = (this->from_query(node).least <= this->bound) & (under.x < chain);
        return any_lane(reaches && !is_in_own_set(under));
    }

    PK_METHOD void take(const point_in<Dims> &point, uint32_t place, bool is_real) {
        bool is_earlier = is_real && __ldg(all.of_place + place) < last_chain;
        this->enqueue(is_earlier & (this->from_box(point).least <= this->bound), place);
        use_waiting(TRAY);
    }

    PK_METHOD void use_waiting(uint32_t fewest) {
        this->serve(fewest, [&](int count) { link_tray(count); });
    }

    /* Lane i looks up the set of the tray's point i. Then each lane joins each set that it hits, once. */
    PK_METHOD void link_tray(int count) {
        uint32_t place = this->place_on_tray(min(lane_index(), count - 1));
        int32_t set = find_root(all.parents, __ldg(all.of_place + place));
        root = find_root(all.parents, root);
        is_one_set |= !any_lane(root != from_lane(root, 0));
        if (is_one_set && !any_lane(set != root)) return;
        uint32_t same_set = __match_any_sync(ALL_LANES, set); /* the tray's points in the same set as point i */
        for (uint32_t hits = this->hits(count); any_lane(hits);) {
            int hit = bit_length(hits | 1) - 1;
            int32_t other = from_lane(set, hit);
            if (hits && other != root) root = join_sets(all.parents, root, other);
            hits &= ~from_lane(same_set, hit);
        }
    }
};

/* A thread has one record as its query, and a warp is a packet. */
template <class Dims>
static __global__ void __launch_bounds__(WALK_THREADS, walk_blocks(40))
    link_within(const __grid_constant__ walk_job job, const __grid_constant__ chains all) {
    linker<Dims> visitor(job, all, turn_of_lane(job.search));
    walk_radius<Dims>(job.search.spatial, visitor);
    visitor.use_waiting(1);
}

/* ---- From sets of chains to sets of rows ---- */

/* A thread offers its record's row to its set, and keeps the set's root in place of its chain. A warp that lies in one
 * set makes one offer, which spares a large group most of its atomics. */
static __global__ void find_first_rows(int32_t count, chains all) {
    int64_t place = min(thread_index(), (int64_t)count - 1); /* spare lanes repeat the last record */
    bool is_spare = thread_index() >= count;
    int32_t root = is_spare ? -1 : find_root(all.parents, all.of_place[place]);
    uint32_t row = all.rows[place];
    bool is_one_set = !any_lane(root != from_lane(root, 0));
    if (is_one_set) row = warp_min(row);
    if (is_spare) return;
    all.of_place[place] = root;
    if (is_one_set && lane_index() > 0) return;
    if (row < __ldca(all.first_rows + root)) atomicMin(all.first_rows + root, row);
}

/* A thread hangs its row under the first of its group. A lone point is that already, and costs no scattered write.
 * What it reads is marked as streaming, which leaves the cache to those writes. */
static __global__ void hang_rows(int32_t count, chains all, int32_t *parents_of_rows) {
    int64_t place = thread_index();
    if (place >= count) return;
    int32_t row = __ldcs(all.rows + place);
    int32_t first = (int32_t)all.first_rows[__ldcs(all.of_place + place)];
    if (first != row) parents_of_rows[row] = first;
}

pk_status PK_TYPED(pk_link_by_packets)(pk_context *context, const walk_job &job) {
    const pk_spatial &tree = job.search.spatial;
    int64_t nodes = (int64_t)tree.root + 1;
    chains all = {PK_SCRATCH(context, int32_t, tree.count), PK_SCRATCH(context, int2, nodes),
                  PK_SCRATCH(context, int32_t, tree.count), PK_SCRATCH(context, int32_t, tree.count),
                  PK_SCRATCH(context, uint32_t, tree.count)};
    PK_TRY(context->status);
    launch_shape per_record = thread_per_item(tree.count);
    auto find_ends = tree.dims <= FEW_DIMS ? find_chain_ends<few_dims> : find_chain_ends<any_dims>;
    PK_TRY(launch(context, find_ends, per_record, job, all));
    PK_TRY(pk_scan_gpu(context, all.of_place, tree.count, all.of_place));
    PK_TRY(launch(context, find_chains_of_nodes, thread_per_item(nodes), tree, all));
    PK_TRY(launch_packets(context, link_within<few_dims>, link_within<any_dims>, job, all));
    PK_TRY(launch(context, find_first_rows, per_record, tree.count, all));
    return launch(context, hang_rows, per_record, tree.count, all, job.search.rows);
}
