/* Which path k-means chooses, on each side of every limit. The choice needs no device, so the GPU's is tested too. */
#include "kmeans/lloyd/paths.h"
#include "tap.h"

static const struct {
    pk_kmeans_problem problem;
    const char *forced;
    const char *expected; /* NULL for a refusal */
} CASES[] = {
    {{.device = PK_CPU, .dims = 8, .k = 5}, NULL, "tiles"},
    {{.device = PK_CPU, .dims = 9, .k = 78}, NULL, "all-pairs"},
    {{.device = PK_CPU, .dims = 9, .k = 79}, NULL, "screen"},
    {{.device = PK_CPU, .dims = 80, .k = 1}, NULL, "screen"},
    {{.device = PK_CPU, .dims = 3, .k = 200, .one_round = true}, NULL, "all-pairs"},
    {{.device = PK_CPU, .dims = 3, .k = 201, .one_round = true}, NULL, "tiles"},
    {{.device = PK_CPU, .dims = 3, .k = 5, .update = PK_GATHER}, NULL, "tiles"},
    {{.device = PK_GPU, .dims = 3, .k = 1, .one_round = true}, NULL, "tiles"},
    {{.device = PK_GPU, .dims = 3, .k = 1000000}, NULL, "tiles"},
    {{.device = PK_GPU, .dims = 3, .k = 5, .update = PK_SCATTER}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 799999, .dims = 4, .k = 16}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 800000, .dims = 4, .k = 16}, NULL, "tiles"},
    {{.device = PK_GPU, .rows = 3199999, .dims = 8, .k = 1024}, NULL, "screen"},
    {{.device = PK_GPU, .rows = 3200000, .dims = 8, .k = 1024}, NULL, "tiles"},
    {{.device = PK_GPU, .rows = 100000, .dims = 4, .k = 1000, .one_round = true}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 100000, .dims = 4, .k = 1001, .one_round = true}, NULL, "tiles"},
    {{.device = PK_GPU, .rows = 1000000, .dims = 16, .k = 64}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 1000000, .dims = 16, .k = 65}, NULL, "screen"},
    {{.device = PK_GPU, .rows = 100, .dims = 100, .k = 59}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 100, .dims = 100, .k = 60}, NULL, "screen"},
    {{.device = PK_GPU, .rows = 4095, .dims = 100, .k = 60, .capped = true}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 1000000, .dims = 128, .k = 16}, NULL, "all-pairs"},
    {{.device = PK_GPU, .rows = 1000000, .dims = 128, .k = 17}, NULL, "screen"},
    {{.device = PK_GPU, .rows = 1000000, .dims = 128, .k = 17, .update = PK_REDUCE}, NULL, "all-pairs"},
    {{.device = PK_GPU, .dims = 4, .k = 2}, "screen", "screen"},
    {{.device = PK_GPU, .dims = 4, .k = 2, .update = PK_REDUCE}, "screen", NULL},
    {{.device = PK_GPU, .dims = 8, .k = 2}, "tiles", "tiles"},
    {{.device = PK_GPU, .dims = 9, .k = 2}, "tiles", NULL},
    {{.device = PK_GPU, .dims = 3, .k = 2}, "", NULL},
};

int main(void) {
    pk_context *context = open_device(PK_CPU, 1); /* only for the messages */
    for (size_t i = 0; i < PK_LENGTH(CASES); i++) {
        const pk_kmeans_problem *problem = &CASES[i].problem;
        const char *expected = CASES[i].expected;
        pk_kmeans_path path = PK_KMEANS_PATHS;
        pk_status status = pk_choose_kmeans_path(context, problem, CASES[i].forced, &path);
        bool right = status == PK_BAD_ARGUMENT && strstr(pk_message(context), "all-pairs");
        if (expected) right = status == PK_OK && strcmp(pk_kmeans_path_name(path), expected) == 0;
        ok(right, "%s, %d dimensions, k = %d: %s", problem->device == PK_GPU ? "GPU" : "CPU", problem->dims, problem->k,
           expected ? expected : "refused");
    }
    pk_context_destroy(context);
    return done_testing();
}
