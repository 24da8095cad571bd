#include "ranks.h"

#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "messages.h"

pk_team *team;
int rank, ranks = 1;

static void leave_ranks(void) { pk_team_leave(team); }

/* A job script that runs a tool by itself in each task says so with POINTKIT_MPI=0. */
void join_ranks(void) {
    const char *wanted = getenv("POINTKIT_MPI"), *launched = getenv("OMPI_COMM_WORLD_SIZE");
    if (wanted && strcmp(wanted, "0") == 0) return;
    check(pk_team_join(&team), NULL, NULL);
    rank = pk_team_rank(team), ranks = pk_team_size(team);

    atexit(leave_ranks);
    if (!team && launched && strcmp(launched, "1") != 0)
        usage_error(
            "this build has no MPI, so each rank would do all the work; build with MPI=1, or set POINTKIT_MPI=0");
}

int64_t share_start(int64_t total, int of_rank) { return total / ranks * of_rank + total % ranks * of_rank / ranks; }

void pass_between_ranks(int from, int to, void *data, size_t bytes) {
    check(pk_team_pass(host, from, to, data, bytes), host, NULL);
}
void tell_ranks(void *data, size_t bytes) { pass_between_ranks(0, PK_EVERY_RANK, data, bytes); }

void refuse_on_ranks(bool used, const char *name) {
    if (used && ranks > 1) usage_error("%s has no form for several ranks; run it on one", name);
}
