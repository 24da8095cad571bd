/* Handing back a clustering's labels: into the caller's array, or a part at a time to its function on rank 0. */
#include "core/memory.h"
#include "core/team.h"
#include "kmeans/results.h"

enum { LABELS_PER_MESSAGE = 1 << 12 };

typedef struct {
    pk_engine *engine;
    const pk_kmeans_result *result;
    int32_t *message;
} delivery;

/* All ranks take part: the count, and then so many labels. A count of 0 ends the rank's turn. */
static pk_status pass_message(const delivery *run, int rank, int64_t *count) {
    pk_context *context = run->engine->context;
    PK_TRY(pk_team_pass(context, rank, PK_EVERY_RANK, count, sizeof *count));
    PK_TRY(pk_team_pass(context, rank, 0, run->message, (size_t)*count * sizeof *run->message));
    if (pk_rank(context) == 0 && *count) run->result->take_labels(run->result->user, run->message, *count);
    return PK_OK;
}

static pk_status send_labels(const pk_part *part, const int32_t *labels, void *argument) {
    const delivery *run = argument;
    int rank = pk_rank(run->engine->context);
    if (rank == 0) {
        run->result->take_labels(run->result->user, labels, part->points.count);
        return PK_OK;
    }
    for (int64_t first = 0; first < part->points.count; first += LABELS_PER_MESSAGE) {
        int64_t count = PK_MIN(part->points.count - first, LABELS_PER_MESSAGE);
        memcpy(run->message, labels + first, (size_t)count * sizeof *labels);
        PK_TRY(pass_message(run, rank, &count));
    }
    return PK_OK;
}

/* One rank sends its labels, while the others take part in its messages until the empty one that ends them. */
static pk_status take_turn(delivery *run, const pk_fit *fit, int rank) {
    pk_engine *engine = run->engine;
    if (rank == pk_rank(engine->context)) PK_TRY(engine->ops->each_labelled(engine, fit, false, send_labels, run));
    int64_t count;
    do {
        count = 0;
        PK_TRY(pass_message(run, rank, &count));
    } while (count != 0);
    return PK_OK;
}

pk_status pk_deliver_labels(pk_engine *engine, const pk_fit *fit, const pk_kmeans_result *result) {
    pk_context *context = engine->context;
    delivery run = {engine, result, PK_HOST_SCRATCH(context, int32_t, context->team ? LABELS_PER_MESSAGE : 0)};
    PK_TRY(context->status);
    if (result->labels) PK_TRY(engine->ops->copy_labels(engine, fit, result->labels));
    for (int rank = 0; result->take_labels && rank < pk_ranks(context); rank++) PK_TRY(take_turn(&run, fit, rank));
    return PK_OK;
}
