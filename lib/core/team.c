/* The only file that knows MPI. Each operation begins with the ranks agreeing that none has failed, so one that does
 * fail need only join that agreement, and the others learn of it wherever they next meet. */
#include "core/team.h"

#include <limits.h>
#include <stdlib.h>

#include "core/memory.h"

struct pk_team {
    int rank, size, local_rank, local_size;
    int failure, failed_rank;
    bool started_mpi;
};

int32_t pk_team_rank(const pk_team *team) { return team ? team->rank : 0; }
int32_t pk_team_size(const pk_team *team) { return team ? team->size : 1; }
int pk_local_rank(const pk_team *team) { return team ? team->local_rank : 0; }
int pk_local_ranks(const pk_team *team) { return team ? team->local_size : 1; }

static pk_status no_memory(pk_context *context) {
    return pk_fail(context, PK_NO_MEMORY, "not enough memory for what the ranks exchange");
}

#ifdef PK_WITH_MPI
#include <mpi.h>

enum { LONGEST_MESSAGE = 1 << 30 };

/* Starting MPI takes tenths of a second, which a process that runs alone is spared. */
static bool was_launched_with_others(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < PK_LENGTH(sizes); i++) {
        const char *size = getenv(sizes[i]);
        if (size) return strtol(size, NULL, 10) > 1;
    }
    return false;
}

pk_status pk_team_join(pk_team **joined) {
    int running = 0, threading = 0;
    MPI_Initialized(&running);
    *joined = NULL;
    if (!running && !was_launched_with_others()) return PK_OK;
    pk_team *team = *joined = calloc(1, sizeof *team);
    if (!team) return PK_NO_MEMORY;
    if (!running) team->started_mpi = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading) == MPI_SUCCESS;
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &team->rank), MPI_Comm_size(MPI_COMM_WORLD, &team->size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &team->local_rank), MPI_Comm_size(machine, &team->local_size);
    MPI_Comm_free(&machine);
    return PK_OK;
}

void pk_team_leave(pk_team *team) {
    if (team && team->started_mpi) MPI_Barrier(MPI_COMM_WORLD), MPI_Finalize();
    free(team);
}

static void find_first_failure(pk_team *team, int failure) {
    int first[] = {failure ? team->rank : INT_MAX, failure};
    MPI_Allreduce(MPI_IN_PLACE, first, 1, MPI_2INT, MPI_MINLOC, MPI_COMM_WORLD);
    team->failed_rank = first[0], team->failure = first[1];
}

static void reduce(void *values, size_t count, bool greatest) {
    for (size_t first = 0, most = LONGEST_MESSAGE / sizeof(int64_t); first < count; first += most)
        MPI_Allreduce(MPI_IN_PLACE, (int64_t *)values + first, (int)PK_MIN(count - first, most),
                      greatest ? MPI_DOUBLE : MPI_INT64_T, greatest ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD);
}

static void pass(const pk_team *team, int from, int to, char *bytes, size_t count) {
    for (size_t first = 0; first < count && from != to; first += LONGEST_MESSAGE) {
        int length = (int)PK_MIN(count - first, LONGEST_MESSAGE);
        if (to == PK_EVERY_RANK) MPI_Bcast(bytes + first, length, MPI_BYTE, from, MPI_COMM_WORLD);
        if (to != PK_EVERY_RANK && team->rank == from) MPI_Send(bytes + first, length, MPI_BYTE, to, 0, MPI_COMM_WORLD);
        if (team->rank == to) MPI_Recv(bytes + first, length, MPI_BYTE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void swap_counts(const int *sent, int *coming) {
    MPI_Alltoall(sent, 1, MPI_INT, coming, 1, MPI_INT, MPI_COMM_WORLD);
}

/* `plan` is four rows: counts and places of what is sent, then of what comes. */
static void swap_items(const void *items, void *received, size_t size, const int *plan, size_t ranks) {
    MPI_Datatype item = MPI_DATATYPE_NULL;
    MPI_Type_contiguous((int)size, MPI_BYTE, &item), MPI_Type_commit(&item);
    MPI_Alltoallv(items, plan, plan + ranks, item, received, plan + 2 * ranks, plan + 3 * ranks, item, MPI_COMM_WORLD);
    MPI_Type_free(&item);
}

#else /* there is never a team, so these are never reached */

pk_status pk_team_join(pk_team **joined) { return *joined = NULL, PK_OK; }
void pk_team_leave(pk_team *team) { (void)team; }
#define find_first_failure(team, failure) ((void)(failure))
#define reduce(values, count, greatest) ((void)(values), (void)(count))
#define pass(team, from, to, bytes, count) ((void)(from), (void)(to), (void)(bytes), (void)(count))
#define swap_counts(sent, coming) ((void)0)
#define swap_items(items, received, size, plan, ranks) ((void)(items))

#endif

int32_t pk_team_agree(pk_team *team, int32_t failure, int32_t *rank) {
    if (team && !team->failure) find_first_failure(team, failure);
    if (rank) *rank = team && team->failure ? team->failed_rank : 0;
    return team ? team->failure : failure;
}

static pk_status agree(pk_context *context) {
    int32_t rank = 0;
    return pk_team_agree(context->team, 0, &rank) ? pk_fail(context, PK_OTHER_RANK, "rank %d has failed", rank) : PK_OK;
}

pk_status pk_all_sum(pk_context *context, int64_t *values, size_t count) {
    PK_TRY(agree(context));
    if (context->team) reduce(values, count, false);
    return PK_OK;
}

pk_status pk_all_max(pk_context *context, double *values, size_t count) {
    PK_TRY(agree(context));
    if (context->team) reduce(values, count, true);
    return PK_OK;
}

pk_status pk_team_pass(pk_context *context, int32_t from, int32_t to, void *data, size_t bytes) {
    if (from < 0 || from >= pk_ranks(context) || to < PK_EVERY_RANK || to >= pk_ranks(context))
        return pk_fail(context, PK_BAD_ARGUMENT, "no such rank");
    PK_TRY(agree(context));
    if (context->team) pass(context->team, from, to, data, bytes);
    return PK_OK;
}

pk_status pk_place_among_ranks(pk_context *context, int64_t own, int64_t *before, int64_t *total) {
    pk_bytes all = {0};
    pk_status status = pk_all_gather(context, &own, sizeof own, 1, &all);
    *before = *total = 0;
    for (int rank = 0; status == PK_OK && rank < pk_ranks(context); rank++) {
        if (rank == pk_rank(context)) *before = *total;
        *total += ((const int64_t *)all.data)[rank];
    }
    free(all.data);
    return status;
}

/* Without `counts`, the first `everywhere` items go to each rank. */
static pk_status swap(pk_context *context, const void *items, size_t size, const int64_t *counts, int64_t everywhere,
                      pk_bytes *received, int64_t *arrived, int *plan) {
    size_t ranks = (size_t)pk_ranks(context);
    int64_t sent = 0, coming = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        plan[rank] = (int)(counts ? counts[rank] : everywhere), plan[ranks + rank] = counts ? (int)sent : 0,
        sent = counts ? sent + counts[rank] : everywhere;
    PK_TRY(agree(context));
    swap_counts(plan, plan + 2 * ranks);
    for (size_t rank = 0; rank < ranks; coming += plan[2 * ranks + rank++]) {
        plan[3 * ranks + rank] = (int)coming;
        if (arrived) arrived[rank] = plan[2 * ranks + rank];
    }
    if (sent > INT_MAX || coming > INT_MAX)
        return pk_fail(context, PK_NO_MEMORY, "a rank cannot exchange over %d items at once; use more ranks", INT_MAX);
    if (!pk_make_room(&received->data, &received->capacity, received->length + (size_t)coming * size + 1, 1))
        return no_memory(context);
    PK_TRY(agree(context));
    swap_items(items, received->data + received->length, size, plan, ranks);
    received->length += (size_t)coming * size;
    return PK_OK;
}

static pk_status exchange(pk_context *context, const void *items, size_t size, const int64_t *counts,
                          int64_t everywhere, pk_bytes *received, int64_t *arrived) {
    if (!context->team) {
        int64_t count = counts ? *counts : everywhere;
        if (arrived) *arrived = count;
        return pk_append(received, items, (size_t)count * size) ? PK_OK : no_memory(context);
    }
    int *plan = pk_host_array(context, 4 * (size_t)pk_ranks(context), sizeof *plan);
    pk_status status = plan ? swap(context, items, size, counts, everywhere, received, arrived, plan) : PK_NO_MEMORY;
    free(plan);
    return status;
}

pk_status pk_exchange(pk_context *context, const void *items, size_t size, const int64_t *counts, pk_bytes *received,
                      int64_t *arrived) {
    return exchange(context, items, size, counts, 0, received, arrived);
}

pk_status pk_all_gather(pk_context *context, const void *items, size_t size, int64_t count, pk_bytes *received) {
    return exchange(context, items, size, NULL, count, received, NULL);
}
