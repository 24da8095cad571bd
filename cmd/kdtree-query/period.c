/* Gives each of the points' axes its period. */
#include "period.h"

#include "common/input/box.h"

/* A table records no box, and then that of the queries serves. */
static void take_recorded_box(query_job *job) {
    const pk_reader *points = job->search.input;
    box_lengths *period = &job->asked.period;
    bool both_have_boxes = pk_reader_box(points) && pk_reader_box(job->queries);
    for (int axis = 0; axis < job->shape.dims; axis++) {
        double of_points = side_along(points, axis).length;
        double of_queries = side_along(job->queries, job->query_axes ? job->query_axes[axis] : axis).length;
        if (both_have_boxes && of_points != of_queries)
            fail(EXIT_BAD_INPUT, "%s and %s have different periodic boxes; --period says which to use, or 0 for none",
                 job->search.points_name, job->search.queries_name);
        period->lengths[axis] = pk_reader_box(points) ? of_points : of_queries;
        if (period->lengths[axis] > 0) period->count = job->shape.dims;
    }
}

void settle_period(query_job *job) {
    box_lengths *period = &job->asked.period;
    if (!spread_period(period, job->shape.dims) || !takes_period(&job->asked.distance, period)) return;
    if (job->run->rank == 0) {
        refuse_shear(job->search.input);
        refuse_shear(job->queries);
        if (period->count == 0) take_recorded_box(job);
    }
    tell_ranks(job->run, period, sizeof *period);
    if (period->count) job->asked.options.period = period->lengths;
}
