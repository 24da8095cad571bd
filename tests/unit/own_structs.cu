/* pointkit_search.cuh over a caller's structs, against brute force. Also compiled as plain C++. */
#include <algorithm>
#include <vector>

#include "pointkit_search.cuh"
#include "tap.h"

#ifndef __CUDACC__
#define __host__
#define __device__
struct float3 {
    float x, y, z;
};
struct float4 {
    float x, y, z, w;
};
struct double2 {
    double x, y;
};
struct int2 {
    int32_t x, y;
};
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
        all.push_back({sum, (int32_t)i});
        within += sum <= radius2;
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
        int64_t count = (int64_t)items.size();
        pk::tree<Coordinate, DIMS> tree =
            split == PK_WIDEST ? pk::arrange(context, resident, count, &own_item::at, &own_item::split, builder)
                               : pk::arrange(context, resident, count, &own_item::at, builder);
        must(tree.status, context);
        size_t scratch = pk_scratch_peak(context);
        size_t allowed = 1024 + (builder == PK_LEAN ? items.size() * 41 / 10 : 0);
        std::vector<own_item> arranged(items.size());
        must(pk_copy(context, arranged.data(), resident, items.size() * sizeof(own_item)), context);
        if (expected.empty()) expected = arranged;
        bool same = !memcmp(expected.data(), arranged.data(), items.size() * sizeof(own_item));
        ok(same && (builder == PK_FAST || scratch <= allowed) && keeps_every_item(arranged) &&
               searches_are_right(context, on_gpu, tree),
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

    bool searches_are_right(pk_context *context, bool on_gpu, const pk::tree<Coordinate, DIMS> &tree) const {
        const real radius2 = 9;
        std::vector<findings<real>> found(3 * QUERIES);
        real *resident_queries = copy_to(context, queries);
        findings<real> *resident_found = copy_to(context, found);
#ifdef __CUDACC__
        if (on_gpu) search_all<<<1, QUERIES>>>(tree, DIMS, resident_queries, radius2, resident_found);
#endif
        for (int i = 0; !on_gpu && i < QUERIES; i++)
            search_three_ways(tree, resident_queries + i * DIMS, radius2, resident_found + 3 * i);
        must(pk_copy(context, found.data(), resident_found, found.size() * sizeof found[0]), context);
        pk_release(context, resident_queries);
        pk_release(context, resident_found);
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
    test.arrange_and_search(cpu, false, PK_FAST);
    for (pk_builder builder : {PK_FAST, PK_LEAN, PK_IN_PLACE})
        if (gpu) test.arrange_and_search(gpu, true, builder);
}

/* ---- The fast builder's order of ties ---- */

enum id_place { NO_IDS, IDS_INSIDE, IDS_APART };

/* The structs are `words` floats: one that may be an id, two coordinates, and the rest. After them in the array come
 * their ids, and then their axes. */
static std::vector<float> arranged_floats(pk_context *context, const std::vector<float> &given, int words, id_place ids,
                                          pk_builder builder) {
    size_t count = given.size() / (words + 2);
    size_t stride = words * sizeof(float);
    float *resident = copy_to(context, given);
    pk_points points = {resident + 1, (int64_t)count, 2, PK_FLOAT, stride};
    pk_arrange_options options = PK_ARRANGE_OPTIONS_INIT;
    options.builder = builder;
    options.split = PK_WIDEST;
    options.coordinate_offset = sizeof(float);
    options.axes = {resident + count * (words + 1), sizeof(float), 1};
    if (ids == IDS_INSIDE) options.ids = {resident, stride, 4};
    if (ids == IDS_APART) options.ids = {resident + count * words, sizeof(float), 4};
    must(pk_tree_arrange(context, &points, &options), context);
    std::vector<float> arranged(given.size());
    must(pk_copy(context, arranged.data(), resident, given.size() * sizeof(float)), context);
    pk_release(context, resident);
    return arranged;
}

/* Each word takes so few values that runs of every length stay tied through several words, and some to the end. */
static void test_ties(pk_context *cpu, pk_context *gpu, int count, int words, id_place ids) {
    const int values[] = {3, 30, 20, 1, 2, 1, 9, 2};
    std::vector<float> given((size_t)count * (words + 2));
    for (int row = 0; row < count; row++) {
        for (int word = 0; word < words; word++)
            given[row * words + word] = (float)random_below(1 + random_below(values[word % 8]));
        float id = (float)(row * 7919LL % count);
        given[ids == IDS_INSIDE ? row * words : count * words + row] = id;
    }
    std::vector<float> expected = arranged_floats(cpu, given, words, ids, PK_IN_PLACE);
    for (pk_context *context : {cpu, gpu}) {
        if (!context) continue;
        std::vector<float> found = arranged_floats(context, given, words, ids, PK_FAST);
        ok(!memcmp(found.data(), expected.data(), given.size() * sizeof(float)),
           "%s: ties among %d of %d words, ids %d", pk_device_name(context), count, words, ids);
    }
}

/* ---- The types that a position or a query may have ---- */

enum { IN_A_ROW = 100 };

template <class Position> struct labelled {
    int32_t label;
    uint8_t axis;
    Position position;
};

struct loose_point {
    int32_t label;
    float x, y, z;
};

/* The points stand at 0, 1, 2... along the second axis, and are labelled by that. The query stands at 7. */
template <class Struct, class Tree, class Vector>
__host__ __device__ bool finds_seventh(const Struct *structs, const Tree &tree, Vector query) {
    using real = typename Tree::real;
    pk::neighbour<real> found[3];
    int within = 0;
    pk::walk<PK_STACK_FREE>(tree, query, 4, [&](int32_t, real) {
        within++;
        return (real)4;
    });
    return within == 5 && pk::nearest(tree, query, found) == 3 && found[2].distance2 == 1 &&
           structs[pk::closest(tree, query).index].label == 7;
}

#ifdef __CUDACC__
template <class Struct, class Tree, class Vector>
__global__ void find_seventh(const Struct *structs, Tree tree, Vector query, int *right) {
    *right = finds_seventh(structs, tree, query);
}
#endif

template <int DIMS = 0, class Struct, class Vector, class... Members>
bool arranges(pk_context *context, bool on_gpu, const std::vector<Struct> &given, Vector query, Members... members) {
    Struct *structs = copy_to(context, given);
    int right = 0;
    int *resident_right = copy_to(context, std::vector<int>{0});
    auto tree = pk::arrange<DIMS>(context, structs, IN_A_ROW, members...);
    must(tree.status, context);
#ifdef __CUDACC__
    if (on_gpu) find_seventh<<<1, 1>>>(structs, tree, query, resident_right);
#endif
    if (!on_gpu) *resident_right = finds_seventh(structs, tree, query);
    must(pk_copy(context, &right, resident_right, sizeof right), context);
    pk_release(context, structs);
    pk_release(context, resident_right);
    return right;
}

static void test_position_types(pk_context *context, bool on_gpu) {
    const char *device = on_gpu ? "gpu" : "cpu";
    using with_float3 = labelled<float3>;
    using with_float4 = labelled<float4>;
    using with_array = labelled<std::array<double, 2>>;
    std::vector<with_float3> threes;
    std::vector<with_float4> fours;
    std::vector<with_array> arrays;
    std::vector<loose_point> loose;
    for (int32_t label = 0; label < IN_A_ROW; label++) {
        float y = (float)label;
        threes.push_back({label, 0, {0, y, 0}});
        fours.push_back({label, 0, {0, y, 0, 1000 * y}});
        arrays.push_back({label, 0, {0, y}});
        loose.push_back({label, 0, y, 0});
    }
    ok(arranges(context, on_gpu, threes, float3{0, 7, 0}, &with_float3::position, &with_float3::axis),
       "%s: float3, with widest splits", device);
    ok(arranges<3>(context, on_gpu, fours, float4{0, 7, 0, -1}, &with_float4::position), "%s: three of a float4",
       device);
    ok(arranges(context, on_gpu, arrays, double2{0, 7}, &with_array::position), "%s: std::array and double2", device);
    ok(arranges(context, on_gpu, arrays, int2{0, 7}, &with_array::position), "%s: a narrower query", device);
    ok(arranges<3>(context, on_gpu, loose, float3{0, 7, 0}, &loose_point::x), "%s: separate members", device);
}

static void test_no_tree(pk_context *cpu) {
    using point = labelled<float3>;
    auto empty = pk::arrange(cpu, (point *)nullptr, 0, &point::position, &point::axis);
    ok(empty.status == PK_OK && pk::closest(empty, float3{0, 0, 0}).index == -1, "no structs make an empty tree");
    point unsound = {0, 0, {0, NAN, 0}};
    auto failed = pk::arrange(cpu, &unsound, 1, &point::position);
    ok(failed.status == PK_BAD_INPUT && failed.count == 0, "a failure gives its status, and an empty tree");
    ok(!std::is_constructible_v<pk::tree<float, 3>, const float *, size_t, int32_t>,
       "a tree cannot be described without its axes");
}

int main() {
    pk_context *cpu = open_device(PK_CPU, 3);
    pk_context *gpu = open_device(PK_GPU, 0);
    for (int count : {1, 2, 3, 2047, 2048, 2049, 4096, 20000}) {
        test<float, 3>(cpu, gpu, PK_FLOAT, count, 1 << 20, PK_CYCLE);
        test<float, 3>(cpu, gpu, PK_FLOAT, count, 3, PK_WIDEST);
        test<double, 5>(cpu, gpu, PK_DOUBLE, count, 1000, PK_WIDEST);
        test<int32_t, 2>(cpu, gpu, PK_INT32, count, count % 2 ? 1 : 40, PK_CYCLE);
    }
    for (id_place ids : {NO_IDS, IDS_INSIDE, IDS_APART}) {
        for (int words : {3, 8, 11}) test_ties(cpu, gpu, 70000, words, ids);
        test_ties(cpu, gpu, 900, 135, ids);
    }
    test_position_types(cpu, false);
    if (gpu) test_position_types(gpu, true);
    test_no_tree(cpu);
    pk_context_destroy(cpu);
    pk_context_destroy(gpu);
    return done_testing();
}
