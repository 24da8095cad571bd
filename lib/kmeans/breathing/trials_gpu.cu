/* Draws and cuts on a GPU. LANES threads take each point: one in a few dimensions, and in more a whole warp, so that it
 * reads adjacent coordinates. Blocks share nothing. */
#include "core/sort.h"
#include "core/warp.cuh"
#include "kmeans/breathing/trial_terms.h"

enum { UNCROWDED_WORDS = 1 << 15, MOST_CUT_COPIES = 256 }; /* atomics on fewer words would hold each other up */
enum { MOST_CACHED_WORDS = 1 << 18 }; /* with their means and directions, more would not stay in the L2 cache */

static int32_t copies(const pk_context *, const pk_kmeans_job *job) {
    int64_t words = (int64_t)job->k * (CUT_OFFSETS + job->points.dims);
    int64_t useful = PK_MIN(UNCROWDED_WORDS / words, job->points.count / job->k / BLOCK);
    return (int32_t)PK_MAX(PK_MIN(useful, (int64_t)MOST_CUT_COPIES), 1);
}

template <int LANES> PK_DEVICE real dot_about(const real *point, const real *mean, const real *direction, int dims) {
    real sum = partial_dot(point, mean, direction, dims, threadIdx.x % LANES, LANES);
    for (int step = LANES / 2; step > 0; step /= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
    return sum;
}

/* The point's threads measure it, and the first offers it to its cluster. */
template <int LANES> static __global__ void draw_points(pk_kmeans_job job, pk_trial trial) {
    int64_t row = thread_index() / LANES;
    if (row >= job.points.count) return;
    int32_t label = job.labels[row];
    real distance2 =
        dot_about<LANES>(point_at(&job.points, row), vector_of(trial.means, &job, label), NULL, job.points.dims);
    if (threadIdx.x % LANES > 0) return;
    pk_draw own = draw_of_point(&job, &trial, row, distance2);
    raise_to(&trial.draws[label].key, own.key);
    raise_to(&trial.draws[label].reach, own.reach);
}

/* The point's threads find its side of the plane, and each then adds its own axes. Blocks take the copies in turn.
 * The points are taken in the order of `rows`, unless that is NULL. */
template <int LANES> static __global__ void cut_points(pk_kmeans_job job, pk_trial trial, const int32_t *rows) {
    int64_t turn = thread_index() / LANES;
    if (turn >= job.points.count) return;
    int64_t row = rows ? rows[turn] : turn;
    int32_t label = job.labels[row];
    const real *point = point_at(&job.points, row);
    const real *mean = vector_of(trial.means, &job, label);
    real along = dot_about<LANES>(point, mean, vector_of(trial.directions, &job, label), job.points.dims);
    cut_terms terms = terms_of_cut(&trial.planes[label], weight_at(&job, row), along);
    if (!terms.is_above) return;
    int64_t *words = cut_words(&job, &trial, blockIdx.x % trial.copies, label);
    for (int axis = threadIdx.x % LANES; axis < job.points.dims; axis += LANES)
        atomic_add(&words[CUT_OFFSETS + axis], offset_term(terms, point[axis], mean[axis]));
    if (threadIdx.x % LANES > 0) return;
    atomic_add(&words[CUT_SHARE], terms.share);
    if (terms.saving) atomic_add(&words[CUT_SAVING], terms.saving);
}

/* A thread gives a row its label as a key, in the leading bits. */
static __global__ void key_by_label(pk_kmeans_job job, int bits, pk_pairs pairs) {
    int64_t row = thread_index();
    if (row >= job.points.count) return;
    ((uint32_t *)pairs.keys)[row] = (uint32_t)job.labels[row] << (32 - bits);
    pairs.rows[row] = (int32_t)row;
}

static pk_status order_by_label(pk_context *context, const pk_kmeans_job *job, pk_pairs *pairs) {
    int bits = bit_length(job->k);
    PK_TRY(pk_scratch_pairs(context, job->points.count, sizeof(uint32_t), pairs));
    PK_TRY(launch(context, key_by_label, thread_per_item(job->points.count), *job, bits, *pairs));
    return pk_sort_gpu(context, pairs, bits);
}

static bool takes_warps(const pk_kmeans_job *job) { return job->points.dims > MOST_SERIAL_DIMS; }

static launch_shape shape_for(const pk_kmeans_job *job) {
    return thread_per_item(job->points.count * (takes_warps(job) ? DOT_LANES : 1));
}

static pk_status draw(pk_context *context, const pk_kmeans_job *job, const pk_trial *trial) {
    return launch(context, takes_warps(job) ? draw_points<DOT_LANES> : draw_points<1>, shape_for(job), *job, *trial);
}

/* In the order of their labels, the points at work share a few clusters. A cap on memory has no room for that order. */
static pk_status cut(pk_context *context, const pk_kmeans_job *job, const pk_trial *trial) {
    pk_pairs order = {};
    bool outgrows_cache = (int64_t)job->k * job->points.dims > MOST_CACHED_WORDS;
    if (takes_warps(job) && outgrows_cache && !context->memory) PK_TRY(order_by_label(context, job, &order));
    auto kernel = takes_warps(job) ? cut_points<DOT_LANES> : cut_points<1>;
    return launch(context, kernel, shape_for(job), *job, *trial, order.rows);
}

const pk_trial_ops PK_TYPED(pk_trials_gpu) = {draw, cut, copies};
