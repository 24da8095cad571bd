/* Chooses the slabs from a sample of the points, and brings each rank the points of a visit. */
#include "neighbourhood/groups/slabs.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "core/team.h"
#include "kdtree/plan.h"

enum { MOST_CHUNK_ROWS = 1 << 16, VOTERS = 256 };
/* With the least, a slab has up to about 1.5 times the mean number of points. A forest's part leaves room for that and
 * for as many guests, because here no batch of queries needs any. */
enum { LEAST_SAMPLES_PER_SLAB = 64, MOST_SAMPLES_PER_SLAB = 1024 };
enum { VOTER_STREAM, SAMPLE_STREAM };

static pk_status fetch_chunk(const pk_slabs *slabs, int64_t first, int64_t count, pk_points *points) {
    const pk_feed *feed = &slabs->feed;
    *points = pk_packed_points(slabs->chunk, count, feed->dims, feed->type);
    const char *fault = count ? feed->fetch(feed->user, first, count, slabs->chunk) : NULL;
    return fault ? pk_fail(slabs->context, PK_IO_ERROR, "%s", fault) : PK_OK;
}

/* Past the end of this rank's share, a chunk is empty. */
static pk_status fetch_in_turn(const pk_slabs *slabs, int64_t turn, pk_points *points) {
    int64_t first = turn * slabs->chunk_rows;
    return fetch_chunk(slabs, first, PK_MAX(PK_MIN(slabs->chunk_rows, slabs->feed.count - first), 0), points);
}

/* ---- Places along the axis ---- */

static double place_of(const pk_slabs *slabs, const pk_points *points, int64_t i) {
    double at = coordinate_of(points, i, slabs->axis);
    if (slabs->period == 0 || (at >= 0 && at < slabs->period)) return at;
    double rest = fmod(at, slabs->period);
    return rest < 0 ? rest + slabs->period : rest;
}

static bool comes_before(pk_slab_key a, pk_slab_key b) { return a.at < b.at || (a.at == b.at && a.row < b.row); }

static int compare_keys(const void *a, const void *b) {
    const pk_slab_key *first = a;
    const pk_slab_key *second = b;
    return comes_before(*second, *first) - comes_before(*first, *second);
}

static bool reaches_slab(const pk_slabs *slabs, double low, double high, int64_t slab) {
    double begin = slabs->starts[slab].at;
    double end = slabs->starts[slab + 1].at;
    if (PK_MAX(begin - high, low - end) <= slabs->reach) return true;
    return slabs->period > 0 && slabs->period - (PK_MAX(high, end) - PK_MIN(low, begin)) <= slabs->reach;
}

bool pk_is_near_slab(const pk_slabs *slabs, const pk_points *points, int64_t i, int64_t slab) {
    double at = place_of(slabs, points, i);
    return reaches_slab(slabs, at, at, slab);
}

/* ---- Cutting ---- */

static pk_status plan_slabs(pk_slabs *slabs, int64_t *samples) {
    pk_context *context = slabs->context;
    int64_t part_rows = 0;
    PK_TRY(pk_plan_forest_part(context, &slabs->feed, &part_rows));
    double extremes[] = {-(double)part_rows, (double)slabs->feed.count};
    PK_TRY(pk_all_max(context, extremes, PK_LENGTH(extremes)));
    part_rows = (int64_t)-extremes[0];
    int ranks = pk_ranks(context);
    int64_t fewest = divide_up(slabs->total, part_rows);
    slabs->count = PK_MIN(divide_up(fewest, ranks) * ranks, slabs->total);
    slabs->chunk_rows = PK_MIN(divide_up(part_rows, 4 * (int64_t)ranks), MOST_CHUNK_ROWS);
    slabs->chunk_rows = PK_MIN(slabs->chunk_rows, (int64_t)extremes[1]);
    slabs->chunks = divide_up((int64_t)extremes[1], slabs->chunk_rows);
    int64_t each = PK_MAX(PK_MIN(part_rows / slabs->count, MOST_SAMPLES_PER_SLAB), LEAST_SAMPLES_PER_SLAB);
    *samples = slabs->count == 1 ? 0 : PK_MIN(each * slabs->count, slabs->total);

    slabs->starts = PK_HOST_SCRATCH(context, pk_slab_key, slabs->count + 1);
    slabs->chunk = pk_host_scratch(context, (size_t)slabs->chunk_rows, pk_slab_record_bytes(slabs));
    slabs->chunk_ranges = pk_host_scratch(context, (size_t)slabs->chunks, sizeof *slabs->chunk_ranges);
    slabs->places = PK_HOST_SCRATCH(context, double, slabs->chunk_rows);
    slabs->traffic = PK_HOST_SCRATCH(context, int64_t, ranks);
    return context->status;
}

/* Random pairs of points vote for the axis along which they are farthest apart, so a few outliers have no say. */
static pk_status choose_axis(pk_slabs *slabs) {
    int dims = slabs->feed.dims;
    int64_t votes[PK_MAX_DIMS] = {0};
    double before[PK_MAX_DIMS] = {0};
    for (int voter = 0; voter < PK_MIN(VOTERS, slabs->feed.count); voter++) {
        pk_points point;
        uint64_t row = random_below(0, VOTER_STREAM, (uint64_t)voter, (uint64_t)slabs->feed.count);
        PK_TRY(fetch_chunk(slabs, (int64_t)row, 1, &point));
        int widest = 0;
        for (int axis = 0; axis < dims; axis++)
            if (fabs(coordinate_of(&point, 0, axis) - before[axis]) >
                fabs(coordinate_of(&point, 0, widest) - before[widest]))
                widest = axis;
        for (int axis = 0; axis < dims; axis++) before[axis] = coordinate_of(&point, 0, axis);
        votes[widest] += voter > 0;
    }
    PK_TRY(pk_all_sum(slabs->context, votes, (size_t)dims));
    for (int axis = 0; axis < dims; axis++)
        if (votes[axis] > votes[slabs->axis]) slabs->axis = axis;
    return PK_OK;
}

/* Gives the size of the largest coordinate along the axis. */
static pk_status survey_chunks(pk_slabs *slabs, double *largest) {
    for (int64_t turn = 0; turn < slabs->chunks; turn++) {
        pk_points points;
        PK_TRY(fetch_in_turn(slabs, turn, &points));
        double *range = slabs->chunk_ranges[turn];
        range[0] = INFINITY;
        range[1] = -INFINITY;
        for (int64_t i = 0; i < points.count; i++) {
            double size = fabs(coordinate_of(&points, i, slabs->axis));
            if (!isfinite(size))
                return pk_fail(slabs->context, PK_BAD_INPUT, "coordinate %d of a point is not a finite number",
                               slabs->axis + 1);
            double at = place_of(slabs, &points, i);
            *largest = PK_MAX(*largest, size);
            range[0] = PK_MIN(range[0], at);
            range[1] = PK_MAX(range[1], at);
        }
    }
    return pk_all_max(slabs->context, largest, 1);
}

/* A search rounds the radius, the squares, and in a periodic box the offsets before they are wrapped. A square may even
 * vanish. The reach allows for all of that. */
static pk_status find_reach(pk_slabs *slabs, const pk_search_options *search) {
    bool is_float = slabs->feed.type == PK_FLOAT;
    double period = search->period ? search->period[slabs->axis] : 0;
    slabs->period = is_float ? (float)period : period;
    if (!(slabs->period >= 0) || isinf(slabs->period))
        return pk_fail(slabs->context, PK_BAD_ARGUMENT,
                       "a period must be 0, or a positive number in the points' range");
    double largest = 0;
    PK_TRY(survey_chunks(slabs, &largest));
    double slack = 8 * (is_float ? FLT_EPSILON : DBL_EPSILON);
    slabs->reach = search->radius * (1 + slack) + sqrt(is_float ? FLT_MIN : DBL_MIN);
    if (slabs->period > 0) slabs->reach += slack * (largest + slabs->period);
    return PK_OK;
}

/* The sample has one random row from each of some equal runs. Each rank takes those that are in its share. */
static pk_status take_sample(const pk_slabs *slabs, int64_t samples, pk_bytes *own) {
    for (int64_t i = 0; i < samples; i++) {
        int64_t first = i * slabs->total / samples;
        int64_t length = (i + 1) * slabs->total / samples - first;
        int64_t row = first + (int64_t)random_below(0, SAMPLE_STREAM, (uint64_t)i, (uint64_t)length);
        if (row < slabs->first_row || row >= slabs->first_row + slabs->feed.count) continue;
        pk_points point;
        PK_TRY(fetch_chunk(slabs, row - slabs->first_row, 1, &point));
        pk_slab_key key = {place_of(slabs, &point, 0), row};
        if (!pk_append(own, &key, sizeof key)) return pk_no_memory(slabs->context);
    }
    return PK_OK;
}

static pk_status place_cuts(pk_slabs *slabs, int64_t samples) {
    pk_bytes own = {0};
    pk_bytes all = {0};
    size_t size = sizeof(pk_slab_key);
    pk_status status = take_sample(slabs, samples, &own);
    if (status == PK_OK) status = pk_all_gather(slabs->context, own.data, size, (int64_t)(own.length / size), &all);
    if (status == PK_OK && samples > 0) {
        qsort(all.data, (size_t)samples, size, compare_keys);
        for (int64_t slab = 1; slab < slabs->count; slab++)
            slabs->starts[slab] = ((const pk_slab_key *)all.data)[slab * samples / slabs->count];
    }
    free(own.data);
    free(all.data);
    slabs->starts[0] = (pk_slab_key){slabs->period > 0 ? 0 : -INFINITY, 0};
    slabs->starts[slabs->count] = (pk_slab_key){slabs->period > 0 ? slabs->period : INFINITY, INT64_MAX};
    return status;
}

pk_status pk_cut_slabs(pk_context *context, const pk_feed *feed, const pk_search_options *search, pk_slabs *slabs) {
    *slabs = (pk_slabs){.context = context, .feed = *feed};
    PK_TRY(pk_place_among_ranks(context, feed->count, &slabs->first_row, &slabs->total));
    if (slabs->total > PK_MAX_POINTS)
        return pk_fail(context, PK_BAD_INPUT, "%" PRId64 " points; the limit for groups is %d", slabs->total,
                       PK_MAX_POINTS);
    if (slabs->total == 0) return PK_OK;
    int64_t samples = 0;
    PK_TRY(plan_slabs(slabs, &samples));
    PK_TRY(choose_axis(slabs));
    PK_TRY(find_reach(slabs, search));
    return place_cuts(slabs, samples);
}

void pk_free_slabs(pk_slabs *slabs) { free(slabs->sent.data); }

/* ---- Visits ---- */

int64_t pk_visiting_slab(const pk_slabs *slabs, const pk_slab_visit *visit, int rank) {
    int64_t host = visit->first_host + rank;
    if (host >= slabs->count) return NO_SLAB;
    int64_t guest = (host + visit->offset) % slabs->count;
    if (visit->later_only && guest < host) return NO_SLAB;
    return reaches_slab(slabs, slabs->starts[guest].at, slabs->starts[guest + 1].at, host) ? guest : NO_SLAB;
}

bool pk_has_visitors(const pk_slabs *slabs, const pk_slab_visit *visit) {
    for (int rank = 0; rank < pk_ranks(slabs->context); rank++)
        if (pk_visiting_slab(slabs, visit, rank) != NO_SLAB) return true;
    return false;
}

static bool may_have_visitors(const pk_slabs *slabs, const pk_slab_visit *visit, const double range[2]) {
    for (int rank = 0; rank < pk_ranks(slabs->context); rank++) {
        int64_t slab = pk_visiting_slab(slabs, visit, rank);
        if (slab != NO_SLAB && range[0] <= slabs->starts[slab + 1].at && range[1] >= slabs->starts[slab].at)
            return true;
    }
    return false;
}

static pk_status pack_for_rank(pk_slabs *slabs, const pk_slab_visit *visit, int rank, const pk_points *chunk,
                               int64_t first_row) {
    int64_t slab = pk_visiting_slab(slabs, visit, rank);
    slabs->traffic[rank] = 0;
    if (slab == NO_SLAB) return PK_OK;
    pk_bytes *sent = &slabs->sent;
    size_t size = pk_slab_record_bytes(slabs);
    pk_slab_key begin = slabs->starts[slab];
    pk_slab_key end = slabs->starts[slab + 1];
    for (int64_t i = 0; i < chunk->count; i++) {
        pk_slab_key key = {slabs->places[i], first_row + i};
        /* One test passes over nearly all points. Two would each be mispredicted half of the time. */
        if (!((key.at >= begin.at) & (key.at <= end.at))) continue;
        if (comes_before(key, begin) || !comes_before(key, end)) continue;
        if (visit->only && !has_bit(visit->only, key.row)) continue;
        if (!reaches_slab(slabs, key.at, key.at, visit->first_host + rank)) continue;
        if (!pk_make_room(&sent->data, &sent->capacity, sent->length + size, 1)) return pk_no_memory(slabs->context);
        memcpy(sent->data + sent->length, &key.row, sizeof key.row);
        memcpy(sent->data + sent->length + sizeof key.row, point_address(chunk, i), chunk->stride);
        sent->length += size;
        slabs->traffic[rank]++;
    }
    return PK_OK;
}

static int compare_rows(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

pk_status pk_load_visit(pk_slabs *slabs, const pk_slab_visit *visit, pk_bytes *records) {
    pk_context *context = slabs->context;
    int ranks = pk_ranks(context);
    size_t size = pk_slab_record_bytes(slabs);
    records->length = 0;
    if (!pk_has_visitors(slabs, visit)) return PK_OK;
    for (int64_t turn = 0; turn < slabs->chunks; turn++) {
        pk_points chunk = {0};
        if (may_have_visitors(slabs, visit, slabs->chunk_ranges[turn])) PK_TRY(fetch_in_turn(slabs, turn, &chunk));
        for (int64_t i = 0; i < chunk.count; i++) slabs->places[i] = place_of(slabs, &chunk, i);
        slabs->sent.length = 0;
        for (int rank = 0; rank < ranks; rank++)
            PK_TRY(pack_for_rank(slabs, visit, rank, &chunk, slabs->first_row + turn * slabs->chunk_rows));
        PK_TRY(pk_exchange(context, slabs->sent.data, size, slabs->traffic, records, NULL));
    }
    if (ranks > 1 && records->length) qsort(records->data, records->length / size, size, compare_rows);
    return PK_OK;
}
