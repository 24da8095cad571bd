/* pk_tree_arrange() and pointkit_search.cuh over a caller's structs, against brute force. Also compiled as plain C++.
 */
#include <algorithm>
#include <vector>

#include "pointkit_search.cuh"
#include "tap.h"

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

enum { K = 5, QUERIES = 60 };

template <class Coordinate, int DIMS> struct item {
    int32_t colour;
    uint16_t split, unused;
    Coordinate at[DIMS];
};

template <class Real> struct findings {
    pk::neighbour<Real> closest, nearest[K];
    int64_t within, stopped_after;
};

template <pk_traversal TRAVERSAL, class Tree, class Real>
__host__ __device__ void search(const Tree &tree, const Real *query, Real radius2, findings<Real> &found) {
    found.closest = pk::closest<TRAVERSAL>(tree, query);
    pk::nearest<TRAVERSAL>(tree, query, found.nearest);
    found.within = found.stopped_after = 0;
    pk::walk<TRAVERSAL>(tree, query, radius2, [&](int32_t, Real) { return found.within++, radius2; });
    pk::walk<TRAVERSAL>(tree, query, INFINITY,
                        [&](int32_t, Real) { return ++found.stopped_after < 2 ? (Real)INFINITY : -1; });
}

template <class Tree, class Real>
__host__ __device__ void search_three_ways(const Tree &tree, const Real *query, Real radius2, findings<Real> *found) {
    search<PK_STACK>(tree, query, radius2, found[0]);
    search<PK_STACK_FREE>(tree, query, radius2, found[1]);
    search<PK_CCT>(tree, query, radius2, found[2]);
}

#ifdef __CUDACC__
template <class Tree, class Real>
__global__ void search_all(Tree tree, int dims, const Real *queries, Real radius2, findings<Real> *found) {
    search_three_ways(tree, queries + threadIdx.x * dims, radius2, found + 3 * threadIdx.x);
}
#endif

template <class Item, class Real, int DIMS>
bool is_right(const std::vector<Item> &items, const Real *query, Real radius2, const findings<Real> &found) {
    std::vector<std::pair<Real, int32_t>> all;
    int64_t within = 0;
    for (size_t i = 0; i < items.size(); i++) {
        Real sum = 0;
        for (int axis = 0; axis < DIMS; axis++)
            sum = std::fma(query[axis] - items[i].at[axis], query[axis] - items[i].at[axis], sum);
        all.push_back({sum, (int32_t)i}), within += sum <= radius2;
    }
    std::partial_sort(all.begin(), all.begin() + std::min<size_t>(K, all.size()), all.end());
    all.resize(K, {INFINITY, -1});
    bool right = found.closest.index == all[0].second && found.within == within &&
                 found.stopped_after == std::min<int64_t>(2, items.size());
    for (int i = 0; i < K; i++)
        right &= found.nearest[i].index == all[i].second && found.nearest[i].distance2 == all[i].first;
    return right;
}

template <class T> T *copy_to(pk_context *context, const std::vector<T> &values) {
    void *copy = NULL;
    must(pk_allocate(context, values.size() * sizeof(T), &copy), context);
    must(pk_copy(context, copy, values.data(), values.size() * sizeof(T)), context);
    return (T *)copy;
}

template <class Coordinate, int DIMS> struct problem {
    using real = typename pk::tree<Coordinate, DIMS>::real;
    using own_item = item<Coordinate, DIMS>;
    std::vector<own_item> items, expected;
    std::vector<real> queries;
    pk_type type;
    pk_split split;

    /* The structs' bytes settle ties, so every builder on every device must give the first one's bytes. */
    void arrange_and_search(pk_context *context, bool on_gpu, pk_builder builder) {
        own_item *resident = copy_to(context, items);
        pk_points points = {resident->at, (int64_t)items.size(), DIMS, type, sizeof(own_item)};
        pk_arrange_options options = PK_ARRANGE_OPTIONS_INIT;
        options.split = split, options.builder = builder, options.coordinate_offset = offsetof(own_item, at);
        if (split == PK_WIDEST) options.axes = {&resident->split, sizeof(own_item), sizeof resident->split};
        must(pk_tree_arrange(context, &points, &options), context);
        size_t scratch = pk_scratch_peak(context), allowed = 1024 + (builder == PK_LEAN ? items.size() * 41 / 10 : 0);
        std::vector<own_item> arranged(items.size());
        must(pk_copy(context, arranged.data(), resident, items.size() * sizeof(own_item)), context);
        if (expected.empty()) expected = arranged;
        bool same = !memcmp(expected.data(), arranged.data(), items.size() * sizeof(own_item));
        ok(same && scratch <= allowed && keeps_every_item(arranged) &&
               searches_are_right(context, on_gpu, resident, options.axes),
           "%s: %zu x %d of type %d, split %d, builder %d", on_gpu ? "gpu" : "cpu", items.size(), DIMS, type, split,
           builder);
        pk_release(context, resident);
    }

    bool keeps_every_item(std::vector<own_item> arranged) const {
        std::vector<own_item> given = items;
        for (own_item &each : arranged) each.split = 0;
        for (auto *list : {&given, &arranged})
            std::sort(list->begin(), list->end(), [](auto &a, auto &b) { return memcmp(&a, &b, sizeof a) < 0; });
        return !memcmp(given.data(), arranged.data(), items.size() * sizeof(own_item));
    }

    bool searches_are_right(pk_context *context, bool on_gpu, const own_item *resident, pk_field_array axes) const {
        const real radius2 = 9;
        pk::tree<Coordinate, DIMS> tree(resident->at, sizeof(own_item), (int32_t)items.size(), axes);
        std::vector<findings<real>> found(3 * QUERIES);
        real *resident_queries = copy_to(context, queries);
        findings<real> *resident_found = copy_to(context, found);
#ifdef __CUDACC__
        if (on_gpu) search_all<<<1, QUERIES>>>(tree, DIMS, resident_queries, radius2, resident_found);
#endif
        for (int i = 0; !on_gpu && i < QUERIES; i++)
            search_three_ways(tree, resident_queries + i * DIMS, radius2, resident_found + 3 * i);
        must(pk_copy(context, found.data(), resident_found, found.size() * sizeof found[0]), context);
        pk_release(context, resident_queries), pk_release(context, resident_found);
        bool right = true;
        for (int i = 0; i < 3 * QUERIES; i++)
            right &= is_right<own_item, real, DIMS>(expected, &queries[i / 3 * DIMS], radius2, found[i]);
        return right;
    }
};

/* Coordinates take `values` different values, so few of them make ties and identical structs. */
template <class Coordinate, int DIMS>
void test(pk_context *cpu, pk_context *gpu, pk_type type, int count, int values, pk_split split) {
    problem<Coordinate, DIMS> test = {{}, {}, {}, type, split};
    test.items.resize(count);
    for (auto &each : test.items) {
        each.colour = random_below(2);
        for (Coordinate &at : each.at) at = (Coordinate)(random_below(values) * 40.0 / values - 20);
    }
    for (int i = 0; i < QUERIES * DIMS; i++) test.queries.push_back(random_below(100) * 0.5F - 25);
    test.arrange_and_search(cpu, false, PK_IN_PLACE);
    for (pk_builder builder : {PK_LEAN, PK_IN_PLACE})
        if (gpu) test.arrange_and_search(gpu, true, builder);
}

int main() {
    pk_context *cpu = open_device(PK_CPU, 3), *gpu = open_device(PK_GPU, 0);
    for (int count : {1, 2, 3, 2047, 2048, 2049, 4096, 20000}) {
        test<float, 3>(cpu, gpu, PK_FLOAT, count, 1 << 20, PK_CYCLE);
        test<float, 3>(cpu, gpu, PK_FLOAT, count, 3, PK_WIDEST);
        test<double, 5>(cpu, gpu, PK_DOUBLE, count, 1000, PK_WIDEST);
        test<int32_t, 2>(cpu, gpu, PK_INT32, count, count % 2 ? 1 : 40, PK_CYCLE);
    }
    pk_context_destroy(cpu), pk_context_destroy(gpu);
    return done_testing();
}
