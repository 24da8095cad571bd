/* The benchmark's rows for jobs on neighbours. Each time includes building the tree. */
#include <math.h>
#include <stdlib.h>

#include "bench.h"

enum { TEN_MILLION = 10000000, SAMPLE = 16, NEIGHBOURS = 16, MIN_POINTS = 10, RADII = 20 };
static const double DBSCAN_RADIUS = 0.0002, LARGEST_RADIUS = 0.02;

typedef struct {
    point_set points, queries;
    int32_t *numbers; /* on the device: a label or a row for each query */
    double *results;  /* and three doubles */
    void *directions; /* of the points, and then of the queries */
    int64_t pairs[RADII];
} neighbour_job;

static int64_t sampled_row(const neighbour_job *job, int i) { return (job->points.host.count - 1) * i / (SAMPLE - 1); }

static pk_tree *build(const pk_points *points) {
    pk_tree *tree = NULL;
    must(pk_tree_build(context, points, NULL, &tree));
    return tree;
}

static pk_search_options among_themselves(void) {
    pk_search_options search = PK_SEARCH_OPTIONS_INIT;
    search.self_from = 0;
    return search;
}

/* ---- DBSCAN ---- */

static void run_dbscan(void *argument) {
    neighbour_job *job = argument;
    pk_search_options search = PK_SEARCH_OPTIONS_INIT;
    pk_group_options groups = PK_GROUP_OPTIONS_INIT;
    search.radius = DBSCAN_RADIUS;
    groups.min_points = MIN_POINTS;
    must(pk_find_groups(context, &job->points.device, &search, &groups, job->numbers, NULL));
}

/* A core point and all its friends have a group. Any other point has one only if a friend has the same. */
static bool dbscan_is_right(const neighbour_job *job) {
    const pk_points *points = &job->points.host;
    int32_t *labels = host_array((size_t)points->count, sizeof *labels);
    must(pk_copy(context, labels, job->numbers, (size_t)points->count * sizeof *labels));
    bool right = true;
    for (int i = 0; i < SAMPLE; i++) {
        int64_t query = sampled_row(job, i);
        int64_t friends = 0;
        int64_t grouped = 0;
        int64_t alike = 0;
#pragma omp parallel for reduction(+ : friends, grouped, alike)
        for (int64_t row = 0; row < points->count; row++) {
            if (sqrtf((float)squared_distance(points, query, points, row)) > (float)DBSCAN_RADIUS) continue;
            friends++;
            grouped += labels[row] >= 0;
            alike += labels[row] == labels[query];
        }
        right &= friends >= MIN_POINTS ? grouped == friends : labels[query] < 0 || alike > 1;
    }
    free(labels);
    return right;
}

/* ---- Normals ---- */

static void run_normals(void *argument) {
    neighbour_job *job = argument;
    const pk_points *points = &job->points.device;
    pk_figure figures[] = {{PK_NORMAL_X, NULL, job->results},
                           {PK_NORMAL_Y, NULL, job->results + points->count},
                           {PK_NORMAL_Z, NULL, job->results + 2 * points->count}};
    pk_figure_options options = PK_FIGURE_OPTIONS_INIT;
    options.figures = figures;
    options.figure_count = 3;
    options.points = *points;
    pk_search_options search = among_themselves();
    search.k = NEIGHBOURS;
    pk_tree *tree = build(points);
    must(pk_tree_figures(tree, points, &search, &options));
    pk_tree_destroy(tree);
}

/* The query and its nearest others, by insertion. */
static void find_neighbourhood(const pk_points *points, int64_t query, int64_t rows[NEIGHBOURS + 1]) {
    double distances2[NEIGHBOURS + 1];
    for (int place = 0; place <= NEIGHBOURS; place++) distances2[place] = INFINITY;
    for (int64_t row = 0; row < points->count; row++) {
        double distance2 = squared_distance(points, query, points, row);
        for (int place = NEIGHBOURS; place >= 0 && distance2 < distances2[place]; place--) {
            bool moves_up = place > 0 && distance2 < distances2[place - 1];
            distances2[place] = moves_up ? distances2[place - 1] : distance2;
            rows[place] = moves_up ? rows[place - 1] : row;
            if (!moves_up) break;
        }
    }
}

static double variance_along(const pk_points *points, const int64_t *rows, const double direction[3]) {
    double sum = 0;
    double squares = 0;
    for (int i = 0; i <= NEIGHBOURS; i++) {
        double height = 0;
        for (int axis = 0; axis < 3; axis++)
            height += direction[axis] * (value_at(points, rows[i], axis) - value_at(points, rows[0], axis));
        sum += height;
        squares += height * height;
    }
    double length2 = direction[0] * direction[0] + direction[1] * direction[1] + direction[2] * direction[2];
    return (squares - sum * sum / (NEIGHBOURS + 1)) / length2;
}

/* Tilting a normal a little, whichever way, must not find a direction in which its neighbourhood is thinner. */
static bool normals_are_right(const neighbour_job *job) {
    const pk_points *points = &job->points.host;
    bool right = true;
    for (int i = 0; i < SAMPLE; i++) {
        int64_t query = sampled_row(job, i);
        int64_t rows[NEIGHBOURS + 1] = {0};
        double normal[3];
        find_neighbourhood(points, query, rows);
        for (int axis = 0; axis < 3; axis++)
            must(pk_copy(context, &normal[axis], job->results + axis * points->count + query, sizeof(double)));
        for (int tilt = 0; tilt < 6; tilt++) {
            double tilted[3] = {normal[0], normal[1], normal[2]};
            tilted[tilt / 2] += tilt % 2 ? 1e-3 : -1e-3;
            right &= variance_along(points, rows, normal) <= variance_along(points, rows, tilted) * (1 + 1e-9);
        }
    }
    return right;
}

/* ---- Pairs ---- */

static double radius_at(int place) { return LARGEST_RADIUS * (place + 1) / RADII; }

static void run_pairs(void *argument) {
    neighbour_job *job = argument;
    double radii[RADII];
    for (int place = 0; place < RADII; place++) radii[place] = radius_at(place);
    pk_search_options search = among_themselves();
    search.period = UNIT_PERIOD;
    pk_tree *tree = build(&job->points.device);
    must(pk_tree_pairs(tree, &job->points.device, &search, radii, RADII, job->pairs));
    pk_tree_destroy(tree);
}

/* Against plain counts, which their own rows check by brute force. */
static bool pairs_are_right(const neighbour_job *job) {
    pk_search_options search = among_themselves();
    search.period = UNIT_PERIOD;
    pk_tree *tree = build(&job->points.device);
    bool right = true;
    for (int place = 1; place < RADII; place += 6) {
        int64_t total = 0;
        search.radius = radius_at(place);
        must(pk_tree_starts(tree, &job->points.device, &search, NULL, &total));
        right &= total == job->pairs[place];
    }
    pk_tree_destroy(tree);
    return right;
}

/* ---- The globe ---- */

static const pk_metric GLOBE = {PK_GREAT_CIRCLE, PK_EARTH_RADIUS};

/* Spreads points of the unit square evenly over the sphere. */
static point_set make_places(uint64_t seed) {
    point_set places = make_points((workload){PK_UNIFORM, .count = TEN_MILLION, .dims = 2, .type = PK_DOUBLE}, seed);
    double(*degrees)[2] = (void *)places.host.data;
    for (int64_t row = 0; row < places.host.count; row++) {
        degrees[row][0] = 360 * degrees[row][0] - 180;
        degrees[row][1] = asin(2 * degrees[row][1] - 1) * 180 / M_PI;
    }
    must(pk_copy(context, (void *)places.device.data, degrees, (size_t)places.host.count * sizeof *degrees));
    return places;
}

static void run_globe(void *argument) {
    neighbour_job *job = argument;
    pk_points directions = pk_shape_of_directions(&GLOBE, &job->points.device);
    directions.data = job->directions;
    must(pk_find_directions(context, &GLOBE, &job->points.device, job->directions));
    pk_tree *tree = build(&directions);
    must(pk_find_directions(context, &GLOBE, &job->queries.device, job->directions));
    must(pk_tree_nearest(tree, &directions, NULL, job->numbers, job->results));
    must(pk_measure_chords(context, &GLOBE, PK_DOUBLE, job->results, directions.count));
    pk_tree_destroy(tree);
}

/* By the haversine formula. */
static double metres_between(const neighbour_job *job, int64_t query, int64_t row) {
    const double radian = M_PI / 180;
    double north = value_at(&job->queries.host, query, 1) * radian;
    double other_north = value_at(&job->points.host, row, 1) * radian;
    double east = (value_at(&job->queries.host, query, 0) - value_at(&job->points.host, row, 0)) * radian;
    double haversine = pow(sin((north - other_north) / 2), 2) + cos(north) * cos(other_north) * pow(sin(east / 2), 2);
    return 2 * PK_EARTH_RADIUS * asin(fmin(sqrt(haversine), 1));
}

static bool globe_is_right(const neighbour_job *job) {
    bool right = true;
    for (int i = 0; i < SAMPLE; i++) {
        int64_t query = sampled_row(job, i);
        double nearest = INFINITY;
#pragma omp parallel for reduction(min : nearest)
        for (int64_t row = 0; row < job->points.host.count; row++)
            nearest = fmin(nearest, metres_between(job, query, row));
        int32_t row = -1;
        double distance = 0;
        must(pk_copy(context, &row, job->numbers + query, sizeof row));
        must(pk_copy(context, &distance, job->results + query, sizeof distance));
        right &= row >= 0 && metres_between(job, query, row) == nearest && fabs(distance - nearest) < 1e-6;
    }
    return right;
}

/* ---- The rows ---- */

static const struct {
    const char *name;
    pk_distribution distribution;
    void (*run)(void *);
    bool (*is_right)(const neighbour_job *);
} ROWS[] = {{"dbscan-clustered", PK_CLUSTERED, run_dbscan, dbscan_is_right},
            {"normals-16", PK_SCAN, run_normals, normals_are_right},
            {"pairs-20", PK_UNIFORM, run_pairs, pairs_are_right},
            {"knn1-great-circle", PK_UNIFORM, run_globe, globe_is_right}};

void bench_jobs(void) {
    for (size_t i = 0; i < sizeof ROWS / sizeof *ROWS; i++) {
        if (!is_wanted(ROWS[i].name)) continue;
        bool is_globe = ROWS[i].run == run_globe;
        workload work = {ROWS[i].distribution, .count = TEN_MILLION};
        neighbour_job job = {.points = is_globe ? make_places(1) : make_points(work, 1)};
        size_t count = (size_t)job.points.host.count;
        if (is_globe) job.queries = make_places(2);
        job.numbers = device_array(count, sizeof *job.numbers);
        job.results = device_array(3 * count, sizeof *job.results);
        job.directions = device_array(3 * count, sizeof(double));
        double ms = median_ms(ROWS[i].run, &job);
        print_row(ROWS[i].name, ms, ROWS[i].is_right(&job));
        pk_release(context, job.numbers);
        pk_release(context, job.results);
        pk_release(context, job.directions);
        free_points(job.points);
        if (is_globe) free_points(job.queries);
    }
}
