/* The three ways to walk a balanced k-d tree, in C, for the host and the GPU alike. Include pointkit_search.cuh
 * rather than this: it has no include guard, and needs a type `real` and a qualifier PK_WALK to be defined first.
 *
 * Each walk is an iterator. Given the squared distance beyond which nothing matters, it gives the next node to look at,
 * or -1 at the end. It passes over only what is proved to lie farther, rounding included, so all three find the same.
 */

#ifdef __CUDA_ARCH__
#define PK_WALK_LEADING_ZEROS(bits) __clz((int)(bits))
#else
#define PK_WALK_LEADING_ZEROS(bits) __builtin_clz(bits)
#endif

/* Node i has the children 2i + 1 and 2i + 2. */
typedef struct {
    pk_points points;
    pk_field_array axes; /* no data: the split dimension is depth mod dims */
    const real *period;  /* NULL, or for each dimension the length of the box, or 0 */
    const real *box;     /* with a period: the points' low corner, then their high one */
} walk_tree;

PK_WALK real walk_fma(real a, real b, real c) {
    return sizeof(real) == sizeof(float) ? (real)fmaf((float)a, (float)b, (float)c)
                                         : (real)fma((double)a, (double)b, (double)c);
}

PK_WALK real walk_coordinate(const pk_points *points, uint32_t i, int axis) {
    const void *point = (const char *)points->data + i * points->stride;
    return points->type == PK_INT32 ? (real)((const int32_t *)point)[axis] : ((const real *)point)[axis];
}

PK_WALK int32_t walk_field(const pk_field_array *field, uint32_t i) {
    const void *value = (const char *)field->data + i * field->stride;
    return field->bytes == 4   ? *(const int32_t *)value
           : field->bytes == 2 ? *(const uint16_t *)value
                               : *(const uint8_t *)value;
}

PK_WALK int walk_axis(const walk_tree *tree, uint32_t node) {
    if (tree->axes.data) return walk_field(&tree->axes, node);
    return (int)((uint32_t)(31 - PK_WALK_LEADING_ZEROS(node + 1)) % (uint32_t)tree->points.dims);
}

/* ---- Distances along one axis, which may be periodic ---- */

PK_WALK real walk_remainder(real offset, real period) {
    return offset < period ? offset : (real)fmod((double)offset, (double)period);
}

/* The offset between two coordinates, the short way round. */
PK_WALK real walk_offset(real a, real b, real period) {
    if (period == 0) return a - b;
    real offset = walk_remainder(a < b ? b - a : a - b, period);
    return period - offset < offset ? period - offset : offset;
}

/* No more than the size of that offset to any coordinate in [low, high]. */
PK_WALK real walk_periodic_gap(real at, real low, real high, real period) {
    if (low <= at && at <= high) return 0;
    real least = at < low ? low - at : at - high, most = at < low ? high - at : at - low;
    if (period == 0) return least;
    if (most - least >= period) return 0;
    least = walk_remainder(least, period), most = walk_remainder(most, period);
    if (least > most) return 0; /* the interval holds an image of the coordinate */
    return period - most < least ? period - most : least;
}

PK_WALK real walk_distance2(const pk_points *points, uint32_t i, const real *query, const real *period) {
    real sum = 0;
    for (int axis = 0; axis < points->dims; axis++) {
        real offset = walk_offset(query[axis], walk_coordinate(points, i, axis), period ? period[axis] : 0);
        sum = walk_fma(offset, offset, sum);
    }
    return sum;
}

/* How a node's plane divides space, as a query sees it. */
typedef struct {
    int axis;
    uint32_t near, far; /* children */
    real gap;           /* to the far side */
} walk_split;

PK_WALK walk_split walk_split_at(const walk_tree *tree, uint32_t node, const real *query) {
    int axis = walk_axis(tree, node);
    real at = query[axis], plane = walk_coordinate(&tree->points, node, axis);
    uint32_t right = at > plane;
    walk_split split = {axis, 2 * node + 1 + right, 2 * node + 2 - right, right ? at - plane : plane - at};
    if (tree->period)
        split.gap = walk_periodic_gap(at, right ? tree->box[axis] : plane,
                                      right ? plane : tree->box[tree->points.dims + axis], tree->period[axis]);
    return split;
}

enum { WALK_DEPTH = 31, WALK_CORNER_DIMS = 3 };

/* ---- With a stack: go down the near side of each plane, and stack the far side with its distance from the plane ----
 */

typedef struct {
    uint32_t node;
    real distance2;
} stack_entry;

typedef struct {
    uint32_t node;
    int top;
    stack_entry *stack; /* WALK_DEPTH of them, apart so that the rest can stay in registers */
} stack_walk;

PK_WALK int32_t next_by_stack(stack_walk *walk, const walk_tree *tree, const real *query, real bound) {
    uint32_t count = (uint32_t)tree->points.count;
    while (walk->node >= count) {
        if (walk->top == 0) return -1;
        stack_entry entry = walk->stack[--walk->top];
        if (entry.distance2 <= bound) walk->node = entry.node;
    }
    uint32_t node = walk->node;
    walk_split split = walk_split_at(tree, node, query);
    stack_entry far = {split.far, split.gap * split.gap};
    if (far.node < count && far.distance2 <= bound) walk->stack[walk->top++] = far;
    walk->node = split.near;
    return (int32_t)node;
}

/* ---- Without one (Wald's): the node that the walk came from tells what is left to do at this one ---- */

typedef struct {
    int32_t node, previous; /* start at 0 and -1 */
} stack_free_walk;

/* A node is given on the way up from its near side, when the bound has shrunk and few of them improve on it. */
PK_WALK int32_t next_without_stack(stack_free_walk *walk, const walk_tree *tree, const real *query, real bound) {
    uint32_t count = (uint32_t)tree->points.count;
    while (walk->node >= 0 && count > 0) {
        int32_t node = walk->node, previous = walk->previous, parent = (int32_t)(((uint32_t)node + 1) / 2) - 1;
        walk_split split = walk_split_at(tree, (uint32_t)node, query);
        bool descending = previous < node && split.near < count;
        bool in_reach = !descending && (uint32_t)previous != split.far && split.gap * split.gap <= bound;
        walk->previous = node;
        walk->node = descending ? (int32_t)split.near : in_reach && split.far < count ? (int32_t)split.far : parent;
        if (in_reach) return node;
    }
    return -1;
}

/* ---- Tracking the closest corner: a stack again, but with the distance to the far side's whole cell ---- */

/* The gaps from the query to a cell. Of more than three, only the sum of their squares is kept. */
typedef struct {
    uint32_t node;
    real gaps[WALK_CORNER_DIMS];
} corner_entry;

typedef struct {
    corner_entry cell;
    int top;
    corner_entry *stack; /* WALK_DEPTH of them */
} corner_walk;

/* The gap along an axis to a node's cell, from the planes that the way down to it crossed. */
PK_WALK real walk_gap_to_cell(const walk_tree *tree, uint32_t node, int axis, const real *query) {
    real gap = 0;
    for (; node > 0; node = (node - 1) / 2) {
        if (walk_axis(tree, (node - 1) / 2) != axis) continue;
        walk_split split = walk_split_at(tree, (node - 1) / 2, query);
        if (split.far == node && split.gap > gap) gap = split.gap;
    }
    return gap;
}

PK_WALK corner_entry walk_far_cell(const walk_tree *tree, corner_entry cell, walk_split split, const real *query) {
    if (tree->points.dims <= WALK_CORNER_DIMS) {
        for (int axis = 0; axis < WALK_CORNER_DIMS; axis++)
            if (axis == split.axis && split.gap > cell.gaps[axis]) cell.gaps[axis] = split.gap;
    } else {
        real old = walk_gap_to_cell(tree, cell.node, split.axis, query);
        if (split.gap > old) cell.gaps[0] = walk_fma(split.gap - old, split.gap + old, cell.gaps[0]);
    }
    cell.node = split.far;
    return cell;
}

PK_WALK real walk_corner_distance2(const walk_tree *tree, corner_entry cell) {
    if (tree->points.dims <= WALK_CORNER_DIMS)
        return walk_fma(cell.gaps[2], cell.gaps[2], walk_fma(cell.gaps[1], cell.gaps[1], cell.gaps[0] * cell.gaps[0]));
    /* This sum was not made in the order of a point's distance, so it gives way by the rounding of both. */
    bool single = sizeof(real) == sizeof(float);
    real rounding = (real)(tree->points.dims + 2 * WALK_DEPTH) * (real)(single ? 0x1p-23 : 0x1p-52);
    return walk_fma(cell.gaps[0], 1 - rounding, (real)(single ? -0x1p-126 : -0x1p-1022));
}

PK_WALK int32_t next_by_corner(corner_walk *walk, const walk_tree *tree, const real *query, real bound) {
    uint32_t count = (uint32_t)tree->points.count;
    while (walk->cell.node >= count) {
        if (walk->top == 0) return -1;
        corner_entry entry = walk->stack[--walk->top];
        if (walk_corner_distance2(tree, entry) <= bound) walk->cell = entry;
    }
    uint32_t node = walk->cell.node;
    walk_split split = walk_split_at(tree, node, query);
    if (split.far < count && split.gap * split.gap <= bound) {
        corner_entry far = walk_far_cell(tree, walk->cell, split, query);
        if (walk_corner_distance2(tree, far) <= bound) walk->stack[walk->top++] = far;
    }
    walk->cell.node = split.near;
    return (int32_t)node;
}

/* ---- Any of the three. Where the choice is a constant, the other two compile to nothing. ---- */

typedef union {
    stack_entry planes[WALK_DEPTH];
    corner_entry corners[WALK_DEPTH];
} walk_stack;

typedef struct {
    stack_walk with_stack;
    stack_free_walk stack_free;
    corner_walk by_corner;
} any_walk;

PK_WALK any_walk walk_from_root(walk_stack *stack) {
    any_walk walk = {{0, 0, stack->planes}, {0, -1}, {{0, {0, 0, 0}}, 0, stack->corners}};
    return walk;
}

PK_WALK int32_t walk_next(any_walk *walk, pk_traversal traversal, const walk_tree *tree, const real *query,
                          real bound) {
    if (traversal == PK_STACK) return next_by_stack(&walk->with_stack, tree, query, bound);
    if (traversal == PK_STACK_FREE) return next_without_stack(&walk->stack_free, tree, query, bound);
    return next_by_corner(&walk->by_corner, tree, query, bound);
}

#undef PK_WALK_LEADING_ZEROS
