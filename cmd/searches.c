#include "searches.h"

#include <stdlib.h>
#include <string.h>

/* A batch holds about this many values, or one query's if that is more. Large batches are searched faster, because
 * their queries lie closer together; but a GPU has speed to spare, and small ones start the printing sooner. */
enum { BATCH_VALUES = 1 << 25, MOST_BATCH_QUERIES = 1 << 22, GPU_BATCH_DIVISOR = 8 };

/* The queries of one read that have no answer yet. */
typedef struct {
    pk_points queries;
    pk_gaps skipped;
    int64_t done, gaps_done;
} pending;

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

void plan_batches(search *run) {
    const printer *print = &run->print;
    int64_t width = print->field == POINTS ? print->points.dims : print->field == PAYLOAD ? print->payload.columns : 0;
    run->batch_answers = BATCH_VALUES / (width + 1);
    run->batch_queries = least(run->batch_answers / run->options.k + 1, MOST_BATCH_QUERIES);
}

static pk_status make_tree(search *run) {
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    if (run->options.traversal == PK_STACK_FREE) build.layout = PK_BALANCED;
    const pk_tree_image *image = pk_reader_tree(run->input);
    pk_tree_destroy(run->tree);
    begin_phase("build");
    return image ? pk_tree_import(run->device, image, &run->tree)
                 : pk_tree_build(run->device, &run->print.points, &build, &run->tree);
}

void begin_search(search *run, pk_context *device) {
    run->device = device;
    while (!computed(&run->device, make_tree(run), pk_reader_name(run->input))) continue;
}

/* As computed(), but the tree follows to the CPU. */
static bool searched(search *run, pk_status status) {
    if (computed(&run->device, status, run->queries_name)) return true;
    begin_search(run, run->device);
    begin_phase("search");
    return false;
}

static pk_points next_queries(search *run, const pending *left, int64_t count) {
    pk_points part = left->queries;
    part.data = count ? (const char *)part.data + (size_t)left->done * part.stride : NULL, part.count = count;
    run->options.self_from = run->self ? run->answered : -1;
    begin_phase("search");
    return part;
}

static answers *next_batch(search *run, int64_t queries, int32_t k, int64_t count, bool with_distances) {
    answer_slot *slot = &run->slots[run->turn];
    slot->batch = (answers){queries, k, .rows = reuse(&slot->rows, (size_t)count, sizeof(int32_t)), .type = run->type};
    if (with_distances) slot->batch.distances = reuse(&slot->distances, (size_t)count, pk_type_size(run->type));
    return &slot->batch;
}

static bool print_slot(void *argument) {
    answer_slot *slot = argument;
    return print_answers(slot->print, &slot->batch);
}

/* Hands the batch to the printer, with the skipped queries before its end; the last takes those after it too. */
static bool send_batch(search *run, pending *left) {
    answer_slot *slot = &run->slots[run->turn];
    int64_t first_line = left->done + left->gaps_done, end = left->done + slot->batch.queries;
    int64_t gaps = (end == left->queries.count ? left->skipped.count : pk_row_with_gaps(left->skipped, end) - end) -
                   left->gaps_done;
    int64_t *lines = reuse(&slot->skipped, (size_t)gaps, sizeof *lines);
    for (int64_t i = 0; i < gaps; i++) lines[i] = left->skipped.rows[left->gaps_done + i] - first_line;
    slot->print = &run->print, slot->batch.skipped = (pk_gaps){lines, gaps};
    left->done = end, left->gaps_done += gaps, run->answered += slot->batch.queries, run->turn = !run->turn;
    if (run->self && end) show_progress((double)end / (double)left->queries.count);
    begin_phase("write");
    return wait_for_background() && in_background(print_slot, slot);
}

static bool answer_nearest(search *run, pending *left, int64_t count) {
    pk_points part = next_queries(run, left, count);
    answers *batch = next_batch(run, count, run->options.k, count * run->options.k, true);
    while (!searched(run, pk_tree_nearest(run->tree, &part, &run->options, batch->rows, batch->distances))) continue;
    return send_batch(run, left);
}

static void count_neighbours(search *run, const pending *left, int64_t count, int32_t *counts) {
    pk_points part = next_queries(run, left, count);
    while (!searched(run, pk_tree_count(run->tree, &part, &run->options, counts))) continue;
}

/* The counts tell how many queries' answers fit in a batch. */
static bool answer_within_radius(search *run, pending *left, int64_t count) {
    int32_t *counts = allocate((size_t)count, sizeof *counts);
    count_neighbours(run, left, count, counts);
    int64_t first = 0;
    bool open = true;
    do {
        int64_t *starts = reuse(&run->slots[run->turn].starts, (size_t)count + 1, sizeof *starts), taken = 0;
        for (starts[0] = 0; first + taken < count && starts[taken] < run->batch_answers; taken++)
            starts[taken + 1] = starts[taken] + counts[first + taken];
        pk_points part = next_queries(run, left, taken);
        answers *batch = next_batch(run, taken, run->options.k, starts[taken], true);
        batch->starts = starts, first += taken;
        while (!searched(run, pk_tree_within(run->tree, &part, &run->options, starts, batch->rows, batch->distances)))
            continue;
        open = send_batch(run, left);
    } while (open && first < count);
    free(counts);
    return open;
}

static bool answer_with_counts(search *run, pending *left, int64_t count) {
    count_neighbours(run, left, count, next_batch(run, count, 1, count, false)->rows);
    return send_batch(run, left);
}

bool answer(search *run, const pk_points *queries, pk_gaps skipped) {
    pending left = {*queries, skipped, 0, 0};
    bool (*step)(search *, pending *, int64_t) = !run->radius_alone          ? answer_nearest
                                                 : run->print.field == COUNT ? answer_with_counts
                                                                             : answer_within_radius;
    int64_t most = run->device == host ? run->batch_queries : run->batch_queries / GPU_BATCH_DIVISOR + 1;
    do
        if (!step(run, &left, least(queries->count - left.done, most))) return false;
    while (left.done < queries->count);
    return true;
}

void answer_with_groups(search *run) {
    pending left = {run->print.points, run->print.skipped, 0, 0};
    answers *batch = next_batch(run, left.queries.count, 1, left.queries.count, false);
    begin_phase("search");
    while (!searched(run, pk_tree_groups(run->tree, &run->options, batch->rows))) continue;
    send_batch(run, &left);
}

void end_search(search *run) {
    begin_phase("write");
    wait_for_background();
    pk_tree_destroy(run->tree);
    for (answer_slot *slot = run->slots; slot < run->slots + 2; slot++)
        free(slot->starts.data), free(slot->rows.data), free(slot->distances.data), free(slot->skipped.data);
}
