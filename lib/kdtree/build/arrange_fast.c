/* Takes the caller's structs through the steps that arrange_fast.h describes, on either device. */
#include "kdtree/build/arrange_fast.h"

#include "core/memory.h"

static const pk_arrange_fast_ops *ops_of(const pk_context *context) {
    return PK_ON_DEVICE(context, &pk_arrange_fast_cpu, &pk_arrange_fast_gpu);
}

/* Gives the structs' rows in the order of their tie words, in scratch. */
static pk_status sort_by_ties(pk_context *context, const pk_arrangement *items, const int32_t **rows) {
    const pk_arrange_fast_ops *ops = ops_of(context);
    pk_tie_sort sort = {.items = *items};
    PK_TRY(pk_scratch_pairs(context, items->tree.points.count, sizeof(uint64_t), &sort.pairs));
    sort.pairs.key_size = 0;
    for (; sort.word < tie_words(items); sort.word++) {
        uint32_t open_words = 0;
        PK_TRY(ops->count_open_words(context, &sort, &open_words));
        if (open_words == 0) break;
        sort.word = tie_words(items) - (int32_t)open_words;
        PK_TRY(ops->write_next_keys(context, &sort));
        bool is_first_round = sort.pairs.key_size == 0;
        sort.pairs = with_spare_keys(sort.pairs);
        sort.pairs.key_size = is_first_round ? sizeof(uint32_t) : sizeof(uint64_t);
        int bits = is_first_round ? 32 : later_key_bits(&sort);
        PK_TRY(PK_ON_DEVICE(context, pk_sort_cpu, pk_sort_gpu)(context, &sort.pairs, bits));
    }
    *rows = sort.pairs.spare_rows;
    return ops->rank_runs(context, &sort);
}

/* Struct i of `to`, and its id if that lies apart, become those of struct rows[i] of `from`. */
static pk_status move_structs(pk_context *context, const pk_arrangement *to, const pk_arrangement *from,
                              const int32_t *rows) {
    size_t bytes = from->tree.points.stride;
    int64_t count = from->tree.points.count;
    pk_gather structs = {to->structs, bytes, from->structs, bytes, bytes, rows, count};
    pk_gather ids = {to->ids.data, to->ids.stride, from->ids.data, from->ids.stride, sizeof(int32_t), rows, count};
    PK_TRY(ops_of(context)->gather(context, &structs));
    return from->ids_apart ? ops_of(context)->gather(context, &ids) : PK_OK;
}

static pk_status copy_in_tie_order(pk_context *context, const pk_arrangement *items, pk_arrangement *copy) {
    const pk_points *points = &items->tree.points;
    *copy = (pk_arrangement){.tree.points = *points, .ids_apart = items->ids_apart};
    copy->structs = pk_scratch(context, (size_t)points->count, points->stride);
    if (items->ids_apart)
        copy->ids = (pk_field_array){PK_SCRATCH(context, int32_t, points->count), sizeof(int32_t), sizeof(int32_t)};
    PK_TRY(context->status);
    copy->tree.points.data = copy->structs + ((const char *)points->data - items->structs);

    size_t mark = pk_scratch_mark(context);
    const int32_t *rows = NULL;
    PK_TRY(sort_by_ties(context, items, &rows));
    PK_TRY(move_structs(context, copy, items, rows));
    pk_scratch_rewind(context, mark);
    return PK_OK;
}

pk_status pk_arrange_fast(pk_context *context, const pk_arrangement *items) {
    pk_arrangement copy;
    PK_TRY(copy_in_tie_order(context, items, &copy));
    pk_points points = copy.tree.points;
    pk_type type = working_type(points.type);
    PK_TRY(pk_stage_points(context, type, &points));

    const pk_field_array *axes = &items->tree.axes;
    size_t count = (size_t)points.count;
    size_t axis_bytes = (size_t)axes->bytes;
    pk_balanced tree = {.points = pk_packed_points(NULL, points.count, points.dims, type), .box = items->tree.box};
    tree.points.data = pk_scratch(context, count, tree.points.stride);
    tree.rows = PK_SCRATCH(context, int32_t, count);
    if (axes->data) tree.axes = (pk_field_array){pk_scratch(context, count, axis_bytes), axis_bytes, axes->bytes};
    PK_TRY(context->status);
    PK_TRY(PK_BACKEND(context, pk_balanced, type)->build(context, &points, &tree));

    PK_TRY(move_structs(context, items, &copy, tree.rows));
    if (!axes->data) return PK_OK;
    pk_gather each_axis = {axes->data, axes->stride, tree.axes.data, axis_bytes, axis_bytes, NULL, points.count};
    return ops_of(context)->gather(context, &each_axis);
}
