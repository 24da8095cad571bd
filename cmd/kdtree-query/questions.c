/* Passes a question to the tree, or to the forest on every rank. */
#include "questions.h"

#include "trees.h"

/* What the other ranks must know of a question. They bring no queries, but search their parts for rank 0's. */
typedef struct {
    question_kind kind;
    pk_summand summand;
    double radius;
} summons;

static void ask_forest(const search *job, const question *asked) {
    pk_forest *forest = job->forest;
    const pk_points *queries = &asked->queries;
    const pk_search_options *options = &job->options;
    pk_status status = PK_OK;
    switch (asked->kind) {
    case ASK_NEAREST: status = pk_forest_nearest(forest, queries, options, asked->rows, asked->distances); break;
    case ASK_COUNTS: status = pk_forest_count(forest, queries, options, asked->rows); break;
    case ASK_SUMS:
        status = pk_forest_sum(forest, queries, options, asked->summand, asked->rows, asked->sums, asked->farthest);
        break;
    default: status = pk_forest_within(forest, queries, options, asked->starts, asked->rows, asked->distances);
    }
    check(job->run, status, job->run->device, job->queries_name);
}

typedef struct {
    search *job;
    const question *asked;
} tree_question;

/* If the GPU has given out, the tree first follows the run to the CPU. */
static pk_status ask_tree(pk_context *device, void *argument) {
    search *job = ((const tree_question *)argument)->job;
    const question *asked = ((const tree_question *)argument)->asked;
    if (job->tree_device != device) {
        begin_search(job, false);
        begin_phase(job->run, "search");
    }
    pk_tree *tree = job->tree;
    const pk_points *queries = &asked->queries;
    const pk_search_options *options = &job->options;
    switch (asked->kind) {
    case ASK_NEAREST: return pk_tree_nearest(tree, queries, options, asked->rows, asked->distances);
    case ASK_COUNTS: return pk_tree_count(tree, queries, options, asked->rows);
    case ASK_SUMS:
        return pk_tree_sum(tree, queries, options, asked->summand, asked->rows, asked->sums, asked->farthest);
    case ASK_FIGURES: return pk_tree_figures(tree, queries, options, asked->figures);
    case ASK_PAIRS:
        return pk_tree_pairs(tree, queries, options, asked->radii, job->asked->pair_radii.count, asked->pairs);
    default: return pk_tree_within(tree, queries, options, asked->starts, asked->rows, asked->distances);
    }
}

void ask(search *job, const question *asked) {
    run_state *run = job->run;
    job->options.self_from = job->asked->self ? asked->first : -1;
    begin_phase(run, "search");
    summons call = {asked->kind, asked->summand, job->options.radius};
    tell_ranks(run, &call, sizeof call);
    if (job->forest)
        ask_forest(job, asked);
    else
        compute(run, ask_tree, &(tree_question){job, asked}, job->queries_name);
    give_back_scratch(job);
}

void serve_until_done(search *job) {
    for (;;) {
        summons call = {.kind = ASK_NO_MORE};
        tell_ranks(job->run, &call, sizeof call);
        if (call.kind == ASK_NO_MORE) return;
        job->options.radius = call.radius;
        ask_forest(job, &(question){.kind = call.kind, .summand = call.summand});
    }
}
