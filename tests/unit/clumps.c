/* The origins that a GPU's screen would choose. Any origins give the right labels, so only this shows poor ones. */
#include "kmeans/lloyd/clumps.h"
#include "tap.h"

enum { DIMS = 32 };

static double points[CLUMP_SAMPLE][DIMS];
static double table[CLUMP_SAMPLE * CLUMP_SAMPLE];

/* Point i lies in clump i % clumps, and the first points are the clumps' middles. */
static void draw_clumps(int clumps, double width) {
    for (int i = 0; i < CLUMP_SAMPLE; i++)
        for (int axis = 0; axis < DIMS; axis++)
            points[i][axis] = i < clumps ? random_unit() : points[i % clumps][axis] + width * (random_unit() - 0.5);
}

static pk_origin_plan plan_for_points(int most_origins) {
    for (int i = 0; i < CLUMP_SAMPLE * CLUMP_SAMPLE; i++) {
        table[i] = 0;
        for (int axis = 0; axis < DIMS; axis++)
            table[i] += pow(points[i / CLUMP_SAMPLE][axis] - points[i % CLUMP_SAMPLE][axis], 2);
    }
    pk_origin_plan plan;
    pk_plan_origins(table, CLUMP_SAMPLE, 3, most_origins, 0x1p63, &plan);
    return plan;
}

static void test_even_points(void) {
    draw_clumps(CLUMP_SAMPLE, 0);
    pk_origin_plan plain = plan_for_points(MOST_ORIGINS);
    ok(plain.count == 1, "even points have one origin");
    points[0][0] = 1e9;
    pk_origin_plan with_outlier = plan_for_points(MOST_ORIGINS);
    ok(with_outlier.count == 1 && !with_outlier.in_bulk[0] && with_outlier.in_bulk[1], "an outlier is left out of it");
    ok(with_outlier.scales[0] == plain.scales[0], "and does not change its scale");
}

static void test_clumps(void) {
    enum { CLUMPS = 20 };
    draw_clumps(CLUMPS, 1e-3);
    pk_origin_plan plan = plan_for_points(MOST_ORIGINS);
    bool sorted = plan.count == CLUMPS + 1;
    for (int i = 0; i < CLUMP_SAMPLE; i++) sorted &= plan.clumps[i] == i % CLUMPS + 1;
    ok(sorted, "each tight clump gets an origin, with just its own points");
    ok(plan_for_points(5).count == 5, "as far as there is room");
    draw_clumps(CLUMPS, 0.5);
    ok(plan_for_points(MOST_ORIGINS).count == 1, "broad ones need none");
    draw_clumps(1, 0);
    plan = plan_for_points(MOST_ORIGINS);
    ok(plan.count == 1 && plan.scales[0] == 1, "nor do points that are all the same");
}

int main(void) {
    test_even_points();
    test_clumps();
    return done_testing();
}
