/* The model of a search's memory: whether its points go into one tree or a forest, how large a forest's parts are, and
 * how many queries make a batch.
 *
 * A context holds itself to its own cap, but the input, the batches and the output lie outside that. So the caller
 * describes its job, and the total is worked out here. Sizes are doubles, because they may be vast, or below zero. */
#include "kdtree/plan.h"

#include "core/memory.h"
#include "core/team.h"
#include "kdtree/search/paths.h"

/* A batch holds about this many values, or one query's if that is more. Large batches are searched faster, because
 * their queries lie closer together; but a GPU has speed to spare, and small ones start the output sooner. */
enum { BATCH_VALUES = 1 << 25, MOST_BATCH_QUERIES = 1 << 22, GPU_BATCH_DIVISOR = 8 };

/* The CPU writes a batch in slices that reuse one small buffer, because fresh memory costs more than searching does. */
enum { MOST_CPU_SLICE_ANSWERS = 1 << 19 };

/* Shares of a job's cap. */
static const double LIBRARY_SHARE = 3.0 / 4; /* for the context */
static const double QUERY_SHARE = 1.0 / 8;   /* for the coordinates of a batch, as they are read */
static const double BUFFER_SHARE = 1.0 / 16; /* for blocks of input and output */
static const double SLICE_SHARE = 1.0 / 16;  /* for answers that are being prepared for writing */

/* The share of a GPU's free memory that a tree may take while it is made. */
static const double GPU_TREE_SHARE = 3.0 / 4;

/* The share of the context's free memory that a wrapped tree may take while it is made. */
static const double WRAPPING_SHARE = 1.0 / 2;

/* Shares of the context's memory in a search through a forest. Queries and answers have the second each. */
static const double FOREST_TREE_SHARE = 1.0 / 2;
static const double FOREST_BATCH_SHARE = 1.0 / 4;

enum {
    SORT_BYTES = 25,               /* a key and a row, a spare of each, and the sort's own tables */
    LEAVES_PER_FULL_LEAF = 4,      /* leaves are about half full, which this allows for twice over */
    QUERY_BYTES = SORT_BYTES + 20, /* a query's place in the order and among the answers */
    WRITTEN_BYTES = 40,            /* an answer that is being written */
    VALUE_BYTES = 16,              /* each further value of one */
    RESTORING_BYTES = 8            /* a point's share of the scratch that restores a spatial tree */
};

/* A forest holds a point in its record, in its tree and in the building of that. It copies each query into requests,
 * and merges lists of answers that are 16 bytes each. */
enum { FOREST_COPIES = 4, FOREST_POINT_BYTES = 80, FOREST_QUERY_BYTES = 160, FOREST_ANSWER_BYTES = 100 };
enum { LEAST_PART_ROWS = 64 };

/* A job whose arguments have been checked. */
typedef struct {
    pk_context *context;
    pk_search_job job;
    pk_search_options options;
    double cap; /* the job's, or 0 */
} planner;

/* ---- What trees take ---- */

static double bytes_per_point(const pk_points *points) {
    return (double)points->dims * (double)pk_type_size(points->type);
}

static double bytes_of(const pk_points *points) { return (double)points->count * bytes_per_point(points); }

/* A record is a row and at least three coordinates. A node is two records, its lowest row and a leaf's key. */
static double spatial_tree_bytes(const pk_points *points, int leaf) {
    double record = (PK_MAX(points->dims, CURVE_DIMS) + 1) * (double)pk_type_size(points->type);
    double node = 2 * record + sizeof(int32_t) + sizeof(uint64_t);
    double nodes_per_point = fmin((double)LEAVES_PER_FULL_LEAF / leaf, 4.0 / 3);
    return (double)points->count * (record + sizeof(uint16_t) + node * nodes_per_point);
}

static double usual_tree_bytes(const pk_points *points) {
    pk_tree_options usual = PK_TREE_OPTIONS_INIT;
    return spatial_tree_bytes(points, usual.leaf);
}

/* The most that the library holds while it builds a tree of either layout. */
static double building_bytes(const pk_points *points) {
    return usual_tree_bytes(points) + (double)points->count * SORT_BYTES;
}

static double wrapping_bytes(const pk_points *points) { return bytes_of(points) + building_bytes(points); }

bool pk_can_afford_wrapping(pk_context *context, const pk_points *points) {
    return wrapping_bytes(points) <= (double)pk_memory_left(context) * WRAPPING_SHARE;
}

/* An image's rows, and its split dimensions or depths. */
static double order_bytes(const pk_tree_image *image) {
    size_t each = sizeof *image->rows;
    if (image->axes) each += sizeof *image->axes;
    if (image->depths) each += sizeof *image->depths;
    return (double)image->points.count * (double)each;
}

/* Most searches give an imported balanced tree a spatial one as well, as soon as there are enough queries. */
static double added_tree_bytes(const planner *plan) {
    bool adds = plan->job.image->layout == PK_BALANCED && pk_may_add_spatial_tree(&plan->options);
    return adds ? bytes_of(&plan->job.points) + building_bytes(&plan->job.points) : 0;
}

/* The points of a spatial tree pass through a copy in the order of their rows. Without depths, they are sorted again.
 */
static double importing_bytes(const planner *plan) {
    const pk_tree_image *image = plan->job.image;
    const pk_points *points = &plan->job.points;
    if (image->layout == PK_BALANCED) return bytes_of(points) + order_bytes(image) + added_tree_bytes(plan);
    double tree = spatial_tree_bytes(points, PK_MAX(image->leaf, 1));
    if (!image->depths) return tree + bytes_of(points) + (double)points->count * SORT_BYTES;
    return tree + bytes_of(&image->points) + (double)points->count * RESTORING_BYTES;
}

/* ---- What the caller holds ---- */

static double column_bytes(const pk_column *column, int64_t rows) {
    if (column->type != PK_TEXT && !column->as_text) return (double)rows * (double)pk_type_size(column->type);
    size_t bytes = 0;
    for (int64_t row = 0; row < rows; row++) {
        const char *text = *(const char *const *)((const char *)column->data + (size_t)row * column->stride);
        bytes += sizeof text + strlen(text) + 1;
    }
    return (double)bytes;
}

/* The table and the stored tree. */
static double input_bytes(const pk_search_job *job) {
    double bytes = (double)job->table.invalid_count * sizeof *job->table.invalid_rows;
    for (int i = 0; i < job->table.column_count; i++) bytes += column_bytes(&job->table.columns[i], job->table.count);
    if (job->image) bytes += bytes_of(&job->image->points) + order_bytes(job->image);
    return bytes;
}

static double held_bytes(const pk_search_job *job) {
    return input_bytes(job) + (job->points.data ? bytes_of(&job->points) : 0);
}

/* A row and a distance, twice, because one batch is searched while another is written. */
static double stored_answer_bytes(const pk_search_job *job) {
    return 2 * (double)(sizeof(int32_t) + pk_type_size(job->points.type));
}

static double figure_bytes(const pk_search_job *job) { return 2 * sizeof(double) * (double)job->figures_per_query; }

static double written_answer_bytes(const pk_search_job *job) {
    return WRITTEN_BYTES + VALUE_BYTES * (double)job->values_per_answer;
}

static double forest_answer_bytes(const pk_search_job *job) {
    return FOREST_ANSWER_BYTES + VALUE_BYTES * (double)job->values_per_answer;
}

/* ---- One tree, or a forest ---- */

static double cap_for_building(const pk_search_job *job) {
    double building = building_bytes(&job->points);
    double in_all = input_bytes(job) + bytes_of(&job->points) + building;
    double staged = job->on_gpu ? bytes_of(&job->points) : 0;
    return fmax(in_all / (1 - BUFFER_SHARE), (staged + building) / LIBRARY_SHARE);
}

static bool fits_on_device(pk_context *context, double bytes) {
    double share = context->device == PK_GPU ? GPU_TREE_SHARE : 1;
    return bytes <= (double)pk_memory_left(context) * share;
}

/* The spatial tree that a balanced one gains is built beside the batches, so those must be left half of the cap. */
static bool can_import(const planner *plan) {
    const pk_search_job *job = &plan->job;
    if (!job->image) return false;
    if (job->image->points.type == PK_DOUBLE && job->points.type == PK_FLOAT) return false;
    double share = added_tree_bytes(plan) > 0 ? 0.5 : 1 - BUFFER_SHARE;
    if (plan->cap > 0 && held_bytes(job) + importing_bytes(plan) > plan->cap * share) return false;
    return fits_on_device(plan->context, importing_bytes(plan));
}

static bool can_build(const planner *plan) {
    const pk_points *points = &plan->job.points;
    if (plan->cap > 0 && cap_for_building(&plan->job) > plan->cap) return false;
    double staged = plan->context->device == PK_GPU ? bytes_of(points) : 0;
    return fits_on_device(plan->context, staged + building_bytes(points));
}

static pk_tree_source choose_source(const planner *plan) {
    bool is_one_tree_possible = pk_ranks(plan->context) == 1 && plan->job.points.count <= PK_MAX_POINTS;
    if (is_one_tree_possible && can_import(plan)) return PK_IMPORTED_TREE;
    if (is_one_tree_possible && can_build(plan)) return PK_BUILT_TREE;
    return plan->job.needs_one_tree ? PK_BUILT_TREE : PK_FOREST;
}

/* The usual tree is the fastest. But a search that would walk the stored tree as it is gets one of that kind. */
static pk_tree_options choose_build(const planner *plan) {
    pk_tree_options build = PK_TREE_OPTIONS_INIT;
    const pk_tree_image *image = plan->job.image;
    if (image && !pk_may_add_spatial_tree(&plan->options)) {
        build.layout = image->layout;
        build.split = image->split;
        if (image->layout == PK_SPATIAL) build.leaf = image->leaf;
    } else if (pk_needs_balanced_tree(&plan->options)) {
        build.layout = PK_BALANCED;
    }
    return build;
}

pk_status pk_plan_forest_part(pk_context *context, const pk_feed *feed, int64_t *rows) {
    double point_bytes = (double)feed->dims * (double)pk_type_size(feed->type);
    double each = (FOREST_COPIES * point_bytes + FOREST_POINT_BYTES) / FOREST_TREE_SHARE;
    double left = (double)pk_memory_left(context);
    if (left < each * LEAST_PART_ROWS) return pk_refuse_memory(context, each * LEAST_PART_ROWS - left);
    *rows = (int64_t)fmin(left / each, PK_MAX_POINTS);
    return PK_OK;
}

/* ---- Batches ---- */

/* What the host has left, if the job has no cap. The context's own cap, or a cgroup, may still limit that. */
static double host_bytes_left(pk_context *context) {
    if (context->device == PK_CPU) return (double)pk_memory_left(context);
    return (double)PK_MIN(context->host_limit, context->memory ? context->memory : SIZE_MAX);
}

/* At least 1, and at most the usual number. */
static int64_t within_room(double room, int64_t usual) { return (int64_t)fmin(fmax(room, 0) + 1, (double)usual); }

static int64_t usual_answers(const planner *plan) { return BATCH_VALUES / ((int64_t)plan->job.values_per_answer + 1); }

static int64_t usual_queries(const planner *plan) {
    return PK_MIN(usual_answers(plan) / plan->options.k + 1, MOST_BATCH_QUERIES);
}

static void set_batches(const planner *plan, double most_queries, double most_answers, pk_search_plan *result) {
    result->call_answers = within_room(most_answers, PK_MAX(usual_answers(plan), 1));
    result->batch_queries = within_room(fmin(most_queries, most_answers / plan->options.k), usual_queries(plan));
    result->call_queries = result->batch_queries;
}

/* A forest needs the smallest batches of any source. */
static void plan_forest_batches(const planner *plan, double device_bytes, pk_search_plan *result) {
    double host_bytes = plan->cap > 0 ? plan->cap * LIBRARY_SHARE : host_bytes_left(plan->context);
    double room = fmin(host_bytes, device_bytes) * FOREST_BATCH_SHARE;
    double query_bytes = FOREST_COPIES * bytes_per_point(&plan->job.points) + FOREST_QUERY_BYTES +
                         pk_ranks(plan->context) + figure_bytes(&plan->job);
    set_batches(plan, room / query_bytes, room / forest_answer_bytes(&plan->job), result);
    result->slice_answers = 0;
}

/* What a tree leaves for the batches. They get only half of a GPU's, because its kernels take scratch too. */
static double bytes_beside_tree(const planner *plan, pk_tree_source source) {
    pk_context *context = plan->context;
    double left = (double)pk_memory_left(context);
    double to_come = source == PK_IMPORTED_TREE ? added_tree_bytes(plan) : 0;
    if (plan->cap == 0) return fmin(left - to_come, host_bytes_left(context)) / 2;
    double unspoken_for = plan->cap * (1 - BUFFER_SHARE - SLICE_SHARE) - held_bytes(&plan->job);
    if (context->device == PK_GPU) return fmin(unspoken_for, (left - to_come) / 2);
    double tree = context->memory ? (double)context->memory - left : (double)context->block_bytes;
    return unspoken_for - tree - to_come;
}

static double host_bytes_for(const planner *plan) { return plan->cap > 0 ? plan->cap : host_bytes_left(plan->context); }

static int64_t answers_in_slice_share(const planner *plan) {
    return (int64_t)(host_bytes_for(plan) * SLICE_SHARE / written_answer_bytes(&plan->job)) + 1;
}

static void plan_tree_batches(const planner *plan, pk_search_plan *result) {
    const pk_search_job *job = &plan->job;
    double spare = bytes_beside_tree(plan, result->source);
    double query_bytes = bytes_per_point(&job->points) + QUERY_BYTES + figure_bytes(job);
    if (plan->options.period) {
        query_bytes += bytes_per_point(&job->points); /* queries may be sorted by a wrapped copy */
        /* Few periodic searches turn out to need a wrapped tree, so the batches never give up everything for it. */
        if (pk_can_afford_wrapping(plan->context, &job->points))
            spare = fmax(spare - wrapping_bytes(&job->points), spare / 4);
    }
    double queries = spare / (query_bytes + stored_answer_bytes(job) * plan->options.k);
    double answers = queries * plan->options.k;
    if (job->within) { /* the lists usually dominate */
        queries = spare / 4 / query_bytes;
        answers = spare / 2 / stored_answer_bytes(job);
    }
    queries = fmin(queries, host_bytes_for(plan) * QUERY_SHARE / fmax(bytes_per_point(&job->points), 1));
    set_batches(plan, queries, answers, result);
    result->slice_answers = answers_in_slice_share(plan);
    if (plan->context->device == PK_GPU)
        result->call_queries = PK_MIN(result->batch_queries, usual_queries(plan) / GPU_BATCH_DIVISOR + 1);
    else
        result->slice_answers = PK_MIN(result->slice_answers, MOST_CPU_SLICE_ANSWERS);
}

static double cap_for_list(const pk_search_job *job, pk_tree_source source, int64_t length) {
    if (source == PK_FOREST) {
        double copies = job->within ? 1 : 2; /* every batch is that large if k is, and two are held at once */
        return copies * forest_answer_bytes(job) * (double)length;
    }
    double list = (stored_answer_bytes(job) + written_answer_bytes(job)) * (double)length;
    return (held_bytes(job) + usual_tree_bytes(&job->points) + list) / (1 - BUFFER_SHARE);
}

/* ---- The calls ---- */

static pk_status start_planner(pk_context *context, const pk_search_job *job, const pk_search_plan *given,
                               planner *plan, pk_search_plan *result) {
    *plan = (planner){context, PK_SEARCH_JOB_INIT, PK_SEARCH_OPTIONS_INIT, 0};
    *result = (pk_search_plan)PK_SEARCH_PLAN_INIT;
    if (!job || !given) return pk_fail(context, PK_BAD_ARGUMENT, "the job or the plan is NULL");
    PK_TRY(pk_adopt(context, &plan->job, job));
    PK_TRY(pk_adopt(context, &plan->options, plan->job.options));
    PK_TRY(pk_adopt(context, result, given));
    plan->cap = (double)plan->job.memory;
    plan->job.on_gpu |= context->device == PK_GPU;

    const pk_points *points = &plan->job.points;
    if (points->count < 0 || points->dims < 0 || (points->type != PK_FLOAT && points->type != PK_DOUBLE))
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "a job's points need a count, dims, and the type PK_FLOAT or PK_DOUBLE");
    if (plan->options.k < 1 || plan->job.values_per_answer < 0 || plan->job.figures_per_query < 0)
        return pk_fail(context, PK_BAD_ARGUMENT, "a job's k must be at least 1, and its counts of values at least 0");
    return PK_OK;
}

pk_status pk_plan_search(pk_context *context, const pk_search_job *job, pk_search_plan *given) {
    planner plan;
    pk_search_plan result;
    PK_TRY(start_planner(context, job, given, &plan, &result));
    result.source = choose_source(&plan);
    result.build = choose_build(&plan);
    result.tree_memory = plan.cap > 0 ? cap_for_building(&plan.job) : 0;
    /* A GPU has no say yet: the ranks that share it are not counted until the forest is made. */
    plan_forest_batches(&plan, INFINITY, &result);
    pk_hand_back(given, &result);
    return PK_OK;
}

pk_status pk_plan_batches(pk_context *context, const pk_search_job *job, pk_search_plan *given) {
    planner plan;
    pk_search_plan result;
    PK_TRY(start_planner(context, job, given, &plan, &result));
    if (result.source == PK_IMPORTED_TREE && !plan.job.image)
        return pk_fail(context, PK_BAD_ARGUMENT, "the plan is for an imported tree, but the job has no image");
    if (result.source == PK_FOREST) {
        double device_bytes = context->device == PK_GPU ? (double)pk_memory_left(context) : INFINITY;
        plan_forest_batches(&plan, device_bytes, &result);
    } else {
        plan_tree_batches(&plan, &result);
    }
    pk_hand_back(given, &result);
    return PK_OK;
}

pk_status pk_plan_list(pk_context *context, const pk_search_job *job, const pk_search_plan *given, int64_t length,
                       double *memory) {
    planner plan;
    pk_search_plan result;
    PK_TRY(start_planner(context, job, given, &plan, &result));
    int64_t longest_free = result.slice_answers ? answers_in_slice_share(&plan) : 0;
    *memory = length <= longest_free ? 0 : cap_for_list(&plan.job, result.source, length);
    return PK_OK;
}
