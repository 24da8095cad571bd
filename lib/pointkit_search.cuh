/* Searches that you call from your own kernel, or from host C++, over your own structs.
 *
 * First let pk_tree_arrange() put the structs in tree order. Then describe them:
 *
 *     struct photon { float position[3]; float power; };
 *     pk::tree<float, 3> photons(array[0].position, sizeof(photon), count);
 *     pk::neighbour<float> found = pk::closest(photons, point);     // array[found.index]
 *
 * The memory must be readable where the search runs. Searches are exact, give the same on host and device whichever
 * traversal is chosen, and order equal distances by index. Distances here are squared. Needs C++17. */
#ifndef POINTKIT_SEARCH_CUH
#define POINTKIT_SEARCH_CUH

#include <math.h>
#include <type_traits>

#include "pointkit.h"

#ifdef __CUDACC__
#define PK_EITHER __host__ __device__ __forceinline__
#else
#define PK_EITHER inline
#endif

namespace pk {

namespace detail {

#define PK_WALK PK_EITHER
namespace in_float {
using real = float;
#include "pointkit_walks.h"
} // namespace in_float
namespace in_double {
using real = double;
#include "pointkit_walks.h"
} // namespace in_double
#undef PK_WALK

template <class Real, class Single, class Double>
using by_precision = std::conditional_t<std::is_same_v<Real, float>, Single, Double>;

/* The lanes that begin a walk together vote after each step, which keeps them together. Left alone, they drift apart.
 */
struct lockstep {
#ifdef __CUDA_ARCH__
    unsigned lanes = __activemask();
    PK_EITHER bool any(bool walking) const { return __any_sync(lanes, walking); }
#else
    PK_EITHER bool any(bool walking) const { return walking; }
#endif
};

} // namespace detail

/* Structs in tree order. Coordinates are float, double or int32_t; the last are computed with as doubles. */
template <class Coordinate, int DIMS> struct tree {
    static_assert(std::is_same_v<Coordinate, float> || std::is_same_v<Coordinate, double> ||
                  std::is_same_v<Coordinate, int32_t>);
    using real = detail::by_precision<Coordinate, float, double>;

    const Coordinate *first; /* the first struct's first coordinate */
    size_t stride;
    int32_t count;
    pk_field_array axes; /* for a tree with widest splits, as given to pk_tree_arrange() */

    PK_EITHER tree(const Coordinate *first_coordinate, size_t struct_size, int32_t structs,
                   pk_field_array split_axes = {})
        : first(first_coordinate), stride(struct_size), count(structs), axes(split_axes) {}
};

template <class Real> struct neighbour {
    int32_t index; /* in the arranged array; -1 if there is none */
    Real distance2;
};

/* Calls `radius2 = visit(index, distance2)` for every point whose squared distance is at most radius2, in no particular
 * order. The callback may shrink the radius as it learns more; returning a negative value ends the walk. In a kernel,
 * it must not wait for other threads. */
template <pk_traversal TRAVERSAL = PK_CCT, class Coordinate, int DIMS, class Visit>
PK_EITHER void walk(const tree<Coordinate, DIMS> &points, const typename tree<Coordinate, DIMS>::real *query,
                    typename tree<Coordinate, DIMS>::real radius2, Visit &&visit) {
    using real = typename tree<Coordinate, DIMS>::real;
    using namespace detail;
    constexpr pk_type type = std::is_same_v<Coordinate, int32_t> ? PK_INT32
                             : std::is_same_v<real, float>       ? PK_FLOAT
                                                                 : PK_DOUBLE;
    by_precision<real, in_float::walk_tree, in_double::walk_tree> view = {
        {points.first, points.count, DIMS, type, points.stride}, points.axes, nullptr, nullptr};
    by_precision<real, in_float::walk_stack, in_double::walk_stack> stack;
    auto state = walk_from(walk_home(&view, query), &stack);
    lockstep warp;
    for (int32_t node = in_float::WALK_ON; warp.any(node != in_float::WALK_END);) {
        node = radius2 >= 0 ? walk_next(&state, TRAVERSAL, &view, query, radius2) : (int32_t)in_float::WALK_END;
        if (node < 0) continue;
        real distance2;
        if constexpr (std::is_same_v<real, float>)
            distance2 = in_float::walk_distance2(&view.points, node, query, nullptr);
        else
            distance2 = in_double::walk_distance2(&view.points, node, query, nullptr);
        if (distance2 <= radius2) radius2 = visit(node, distance2);
    }
}

/* Fills `found` with the K nearest points within radius2, nearest first, and returns how many there are. The rest of
 * it gets index -1. The list stays in registers, which suits K up to about 32. */
template <pk_traversal TRAVERSAL = PK_CCT, class Coordinate, int DIMS, class Real, int K>
PK_EITHER int nearest(const tree<Coordinate, DIMS> &points, const Real *query, neighbour<Real> (&found)[K],
                      typename tree<Coordinate, DIMS>::real radius2 = INFINITY) {
    auto precedes = [](neighbour<Real> a, neighbour<Real> b) {
        return a.distance2 < b.distance2 || (a.distance2 == b.distance2 && (uint32_t)a.index < (uint32_t)b.index);
    };
    for (int i = 0; i < K; i++) found[i] = {-1, radius2};
    walk<TRAVERSAL>(points, query, radius2, [&](int32_t index, Real distance2) {
        neighbour<Real> carried = {index, distance2};
        for (int i = 0; i < K; i++) {
            neighbour<Real> held = found[i];
            if (precedes(carried, held)) found[i] = carried, carried = held;
        }
        return found[K - 1].distance2;
    });
    int count = 0;
    for (int i = 0; i < K; i++) count += found[i].index >= 0;
    return count;
}

template <pk_traversal TRAVERSAL = PK_CCT, class Coordinate, int DIMS, class Real>
PK_EITHER neighbour<Real> closest(const tree<Coordinate, DIMS> &points, const Real *query,
                                  typename tree<Coordinate, DIMS>::real radius2 = INFINITY) {
    neighbour<Real> found[1];
    nearest<TRAVERSAL>(points, query, found, radius2);
    return found[0];
}

} // namespace pk

#undef PK_EITHER

#endif
