/* Passes a question to the tree, or to the forest on every rank. */
#include "questions.h"

#include "trees.h"

/* What the other ranks must know of a question. They bring no queries, but search their parts for rank 0's. */
typedef struct {
    question_kind kind;
    pk_summand summand;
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
    case ASK_PAIRS:
        status = pk_forest_pairs(forest, queries, options, job->pairs.radii, job->pairs.count, job->pairs.latest);
        break;
    default: status = pk_forest_within(forest, queries, options, asked->starts, asked->rows, asked->distances);
    }
    check(job->run, status, job->run->device, job->queries_name);
}

pk_figure_options describe_figures(const search *job, const answers *batch, pk_figure figures[MOST_FIGURES]) {
    const settings *asked = job->asked;
    pk_figure_options options = PK_FIGURE_OPTIONS_INIT;
    options.figures = figures;
    options.points = job->print.points;
    if (job->points_copy) options.points.data = job->points_copy;
    options.within = asked->radius_alone;
    options.viewpoint = asked->view.is_given ? asked->view.at : NULL;
    options.metric = asked->distance.metric;
    for (int i = 0; i < asked->fields.count; i++) {
        const print_field *field = &asked->fields.items[i];
        const double *values = job->value_copies[i] ? job->value_copies[i] : job->print.values[i].numbers;
        for (int part = 0; part < field->figure_count && field->kind != GROUP; part++)
            figures[options.figure_count++] = (pk_figure){(pk_figure_kind)((int)field->is->figure + part), values,
                                                          figures_of(batch, field->first_figure + part)};
    }
    return options;
}

static pk_status ask_tree_for_figures(const search *job, const question *asked) {
    pk_figure figures[MOST_FIGURES];
    pk_figure_options wanted = describe_figures(job, asked->batch, figures);
    return pk_tree_figures(job->tree, &asked->queries, &job->options, &wanted);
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
    case ASK_FIGURES: return ask_tree_for_figures(job, asked);
    case ASK_PAIRS: return pk_tree_pairs(tree, queries, options, job->pairs.radii, job->pairs.count, job->pairs.latest);
    default: return pk_tree_within(tree, queries, options, asked->starts, asked->rows, asked->distances);
    }
}

void ask(search *job, const question *asked) {
    run_state *run = job->run;
    job->options.self_from = job->asked->self ? asked->first : -1;
    begin_phase(run, "search");
    summons call = {asked->kind, asked->summand};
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
        ask_forest(job, &(question){.kind = call.kind, .summand = call.summand});
    }
}
