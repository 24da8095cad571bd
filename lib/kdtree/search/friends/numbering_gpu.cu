/* Starting and numbering disjoint sets on a GPU. In every kernel a thread takes one row, and threads share nothing. */
#include "core/sort.h"
#include "kdtree/search/friends/numbering.h"
#include "kdtree/search/friends/sets.cuh"

/* A thread makes its row a root. */
static __global__ void make_roots(int32_t *parents, int32_t count) {
    int64_t row = thread_index();
    if (row < count) parents[row] = (int32_t)row;
}

static pk_status start_sets(pk_context *context, int32_t *parents, int32_t count) {
    return launch(context, make_roots, thread_per_item(count), parents, count);
}

/* A thread finds its row's root. Others may still be passing through its parent, so the root goes elsewhere. */
static __global__ void find_roots(int32_t *parents, int32_t count, int32_t *roots, int32_t *is_root) {
    int64_t row = thread_index();
    if (row >= count) return;
    int32_t root = find_root(parents, (int32_t)row);
    roots[row] = root;
    is_root[row] = root == row;
}

/* A thread gives its row the number of roots that come before its own. */
static __global__ void copy_numbers(const int32_t *roots, const int32_t *roots_before, int32_t count,
                                    int32_t *numbers) {
    int64_t row = thread_index();
    if (row < count) numbers[row] = roots_before[roots[row]];
}

static pk_status number_sets(pk_context *context, int32_t *parents, int32_t count) {
    int32_t *roots = PK_SCRATCH(context, int32_t, count);
    int32_t *roots_before = PK_SCRATCH(context, int32_t, count);
    PK_TRY(context->status);
    PK_TRY(launch(context, find_roots, thread_per_item(count), parents, count, roots, roots_before));
    PK_TRY(pk_scan_gpu(context, roots_before, count, roots_before));
    return launch(context, copy_numbers, thread_per_item(count), roots, roots_before, count, parents);
}

const pk_numbering_ops pk_numbering_gpu = {start_sets, number_sets};
