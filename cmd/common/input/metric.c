/* Parses the metric, and sees that an input's coordinates suit it. */
#include "metric.h"

option_entry metric_option(metric_choice *choice) {
    return (option_entry){"metric",
                          0,
                          METRIC_CHOICES,
                          parse_choice,
                          &choice->metric.kind,
                          .help = "how to measure distance: straight (default), as 1 - cos(angle),\n"
                                  "or in metres between longitudes and latitudes in degrees"};
}

option_entry sphere_option(metric_choice *choice) {
    return (option_entry){"sphere",
                          0,
                          "R",
                          parse_real,
                          &choice->metric.sphere,
                          "the radius for great-circle (default: the Earth's, 6371008.8)",
                          1e-100,
                          1e100};
}

const char *name_of_metric(pk_metric_kind kind) {
    static const char *const names[] = {
        [PK_EUCLIDEAN] = "euclidean", [PK_COSINE] = "cosine", [PK_GREAT_CIRCLE] = "great-circle"};
    return names[kind];
}

void settle_metric(run_state *run, metric_choice *choice) {
    choice->is_chosen |= option_given(&run->line, &choice->metric.kind);
    run->read_options.on_sphere = choice->metric.kind == PK_GREAT_CIRCLE;
    if (option_given(&run->line, &choice->metric.sphere) && !run->read_options.on_sphere)
        usage_error("--sphere needs --metric great-circle");
}

void check_axes_for_metric(const metric_choice *choice, const pk_reader *input, int dims) {
    const char *name = pk_reader_name(input);
    int longitude = pk_reader_longitude(input);
    if (longitude >= 0 && !choice->is_chosen)
        usage_error("%s: the coordinates are a longitude and a latitude, and degrees are not lengths; say --metric "
                    "great-circle, or --metric euclidean to take them as they are",
                    name);
    if (choice->metric.kind != PK_GREAT_CIRCLE || dims == 0) return;
    if (dims != 2)
        fail(EXIT_BAD_INPUT, "%s has %d coordinate%s, but great-circle takes a longitude and a latitude; %s", name,
             dims, dims == 1 ? "" : "s", pk_reader_tree(input) ? "build the tree of just those" : "-c chooses them");
    if (longitude == 1)
        fail(EXIT_BAD_INPUT, "%s has its latitude first; build the tree again, with the longitude first in -c", name);
}

bool takes_period(const metric_choice *choice, const box_lengths *given) {
    for (int axis = 0; axis < given->count && !is_euclidean(choice); axis++)
        if (given->lengths[axis] > 0) usage_error("--period needs --metric euclidean");
    return is_euclidean(choice);
}

pk_points shape_to_search(const pk_metric *metric, const pk_points *points) {
    pk_points shape = metric->kind == PK_EUCLIDEAN ? *points : pk_shape_of_directions(metric, points);
    shape.data = NULL;
    return shape;
}

pk_points points_to_search(run_state *run, const pk_metric *metric, const pk_points *points, reusable *storage) {
    if (metric->kind == PK_EUCLIDEAN) return *points;
    pk_points directions = pk_shape_of_directions(metric, points);
    void *data = reuse(storage, (size_t)points->count, directions.stride + 1); /* an empty input's stride is 0 */
    check(run, pk_find_directions(run->host, metric, points, data), run->host, NULL);
    directions.data = data;
    return directions;
}
