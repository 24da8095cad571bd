/* Estimates the memory that a clustering needs, and splits its points accordingly. */
#include "kmeans/parts/plan.h"

#include "core/memory.h"

enum {
    POINT_COPIES = 4,   /* the most that any path holds of a point */
    OTHER_BYTES = 64,   /* for each point besides: its label, key, lead and so on */
    SCREEN_BYTES = 80,  /* and those that a GPU's screen adds to that, for its lists */
    SPARE_COPIES = 2,   /* of a point in a part: one is loaded while the other is worked on */
    CENTRE_COPIES = 12, /* a set of sums, or of centres with what is derived from them, is this many times their size */
    LEAST_PART = 64,    /* rows */
    LARGEST_PART_BYTES = 1 << 28
};

/* Asking a GPU for its free memory takes as long as a few rounds. So one that works alone on points in memory first
 * tries them whole, and pk_kmeans() comes back here if that fails. */
static bool must_count_memory(const pk_context *context, bool short_of_memory, const pk_dataset *data) {
    bool no_second_try = context->device == PK_GPU && (context->team || data->feed);
    return short_of_memory || no_second_try || context->memory || data->points.count > PK_MAX_POINTS;
}

static size_t sets_of_sums(const pk_context *context, int dims) {
    if (context->device == PK_CPU) return (size_t)context->threads;
    return dims > 3 ? 1 : 4;
}

typedef struct {
    double row; /* a point and its weight */
    double fixed, per_point, per_point_in_parts;
} memory_needs;

static memory_needs needs_of(const pk_context *context, int32_t centres, const pk_dataset *data) {
    memory_needs needs = {.row = (double)pk_type_size(working_type(data->points.type)) * (data->points.dims + 1)};
    needs.fixed = centres * needs.row * (double)(CENTRE_COPIES * (sets_of_sums(context, data->points.dims) + 2));
    needs.per_point = POINT_COPIES * needs.row + OTHER_BYTES;
    if (context->device == PK_GPU && data->points.dims > 3) needs.per_point += SCREEN_BYTES;
    needs.per_point_in_parts = needs.per_point + SPARE_COPIES * needs.row;
    if (pk_has_weights(data))
        needs.per_point *= 2; /* those of positive weight may be clustered as a set of their own */
    return needs;
}

bool pk_fits_whole(pk_context *context, int32_t centres, const pk_dataset *data, int64_t count) {
    memory_needs needs = needs_of(context, centres, data);
    return needs.fixed + needs.per_point * (double)count <= (double)pk_memory_left(context) && count <= PK_MAX_POINTS;
}

/* Lowers data->part_rows to what fits, unless all the points do. */
static pk_status fit_to_memory(pk_context *context, int32_t centres, pk_dataset *data) {
    int64_t count = data->points.count;
    if (!data->thinning.step && pk_fits_whole(context, centres, data, count)) return PK_OK;
    memory_needs needs = needs_of(context, centres, data);
    double left = (double)pk_memory_left(context);
    double least = needs.fixed + needs.per_point_in_parts * LEAST_PART;
    if (least > left) return pk_refuse_memory(context, least - left);
    int64_t rows = (int64_t)fmin((left - needs.fixed) / needs.per_point_in_parts, LARGEST_PART_BYTES / needs.row);
    data->part_rows = PK_MAX(PK_MIN(rows, count - 1), 1);
    return PK_OK;
}

pk_status pk_plan_split(pk_context *context, int32_t centres, bool short_of_memory, pk_dataset *data) {
    data->part_rows = PK_MAX_POINTS;
    data->has_memory_plan = must_count_memory(context, short_of_memory, data);
    if (data->has_memory_plan) PK_TRY(fit_to_memory(context, centres, data));
    if (data->points.count > data->part_rows || data->thinning.step) {
        data->split = PK_IN_PARTS;
        return PK_OK;
    }
    data->split = context->team ? PK_ON_RANKS : PK_WHOLE;
    return data->feed ? pk_fetch_all(context, data) : PK_OK;
}
