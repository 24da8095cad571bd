/* The benchmark's rows for whole commands, on files in the page cache. They run before this program opens the GPU, so
 * each pays for its start. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

enum { TEN_MILLION = 10000000, NEIGHBOURS = 8, CLUSTERS = 64, SAMPLE = 8, LINE = 1024 };

static char folder[LINE];

static void shell(void *script) {
    // NOLINTNEXTLINE(cert-env33-c): the scripts are the constants below, as a user would type them
    if (system(script) != 0) fail(script);
}

/* Replacing a file waits until the new one is on the disk, which would time the disk. So each run writes a new file. */
static double median_without(const char *outputs, char *script) {
    char removal[LINE];
    snprintf(removal, sizeof removal, "cd \"$WORK\" && rm -f %s", outputs);
    double ms[RUNS];
    for (int run = -1; run < RUNS; run++) { /* the first warms up */
        shell(removal);
        double start = now_ms();
        shell(script);
        if (run >= 0) ms[run] = now_ms() - start;
    }
    return median_of(ms);
}

static FILE *open_result(const char *name) {
    char path[2 * LINE];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "rb");
    if (!file) fail(path);
    return file;
}

static double next_number(FILE *file) {
    char word[PK_NUMBER_LENGTH];
    double value = NAN;
    return fscanf(file, "%31s", word) == 1 && pk_parse_number(word, &value) ? value : NAN;
}

static double reported(const char *key) {
    char report[LINE] = "";
    FILE *file = open_result("report.json");
    const char *place = fgets(report, sizeof report, file) ? strstr(report, key) : NULL;
    fclose(file);
    return place ? strtod(place + strlen(key), NULL) : NAN;
}

static void bench_small(void) {
    double ms = median_ms(shell, "kmeans 4 < data/chainlink.data > \"$WORK/labels\"");
    FILE *file = open_result("labels");
    int count = 0;
    int seen = 0;
    double label = next_number(file);
    while (label >= 0 && label < 4) {
        seen |= 1 << (int)label;
        count++;
        label = next_number(file);
    }
    fclose(file);
    print_row("cli-small", ms, count == 1000 && seen == 15);
}

static void bench_reading(const pk_points *points) {
    double ms[RUNS];
    for (int run = 0; run < RUNS; run++) {
        shell("kmeans 1 --device cpu --max-iter 0 --init first -q \"$WORK/points.csv\" -o /dev/null --report "
              "\"$WORK/report.json\"");
        ms[run] = reported("\"read\":");
    }
    print_row("cli-read-text", median_of(ms), reported("\"points\":") == (double)points->count);
}

/* The text has fewer digits than a double, so a label is right if its centre is the nearest but for those. */
static void bench_clustering(const pk_points *points) {
    double ms = median_without("labels centres",
                               "kmeans 64 \"$WORK/points.csv\" -o \"$WORK/labels\" --centres \"$WORK/centres\"");
    double centres[CLUSTERS][3];
    FILE *labels = open_result("labels");
    FILE *file = open_result("centres");
    char names[LINE];
    if (!fgets(names, sizeof names, file)) fail("the centres have no line of names");
    for (int i = 0; i < 3 * CLUSTERS; i++) centres[i / 3][i % 3] = next_number(file);
    pk_points set = {centres, CLUSTERS, 3, PK_DOUBLE, 0};
    bool right = true;
    for (int64_t row = 0; row < points->count && right; row++) {
        double label = next_number(labels);
        right = label >= 0 && label < CLUSTERS;
        for (int c = 0; right && row % 1000 == 0 && c < CLUSTERS; c++)
            right = squared_distance(&set, (int)label, points, row) <= squared_distance(&set, c, points, row) + 1e-4;
    }
    fclose(labels);
    fclose(file);
    print_row("cli-kmeans", ms, right);
}

/* The last neighbour of each of the last rows must have that distance, and the right number of points nearer. */
static void bench_neighbours(const pk_points *points) {
    double ms =
        median_without("neighbours.npy", "kdtree-query --self -k 8 \"$WORK/points.npy\" -o \"$WORK/neighbours.npy\"");
    FILE *file = open_result("neighbours.npy");
    bool right = true;
    for (int64_t back = 0; back < SAMPLE && right; back++) {
        int64_t query = points->count - 1 - back;
        int64_t row = 0;
        int64_t nearer = 0;
        int64_t pair_bytes = sizeof row + sizeof(float);
        float distance = 0;
        right = fseek(file, -(back * NEIGHBOURS + 1) * pair_bytes, SEEK_END) == 0 && fread(&row, sizeof row, 1, file) &&
                fread(&distance, sizeof distance, 1, file) && row >= 0 && row < points->count;
        double last = right ? squared_distance(points, query, points, row) : 0;
        for (int64_t other = 0; other < points->count; other++)
            nearer += other != query && squared_distance(points, query, points, other) < last;
        right &= distance == sqrtf((float)last) && nearer == NEIGHBOURS - 1;
    }
    fclose(file);
    print_row("cli-knn", ms, right);
}

/* The last row's mean, from its nearest others, which are found one after another. */
static void bench_means(const pk_points *points) {
    enum { AVERAGED = 16 };
    double ms = median_without("means.npy",
                               "kdtree-query --self -k 16 --print mean \"$WORK/points.npy\" -o \"$WORK/means.npy\"");
    int64_t query = points->count - 1;
    double last = -1;
    double sum = 0;
    for (int place = 0; place < AVERAGED; place++) {
        double next = INFINITY;
        for (int64_t other = 0; other < query; other++) {
            double distance2 = squared_distance(points, query, points, other);
            if (distance2 > last && distance2 < next) next = distance2;
        }
        sum += sqrtf((float)next);
        last = next;
    }
    float mean = 0;
    FILE *file = open_result("means.npy");
    bool right = fseek(file, -(long)sizeof mean, SEEK_END) == 0 && fread(&mean, sizeof mean, 1, file) == 1;
    fclose(file);
    print_row("cli-mean", ms, right && mean == (float)(sum / AVERAGED));
}

/* LAS 1.2 with point format 3, in millimetres. The tools write that format only where their input had it. */
static void write_survey(const pk_points *points) {
    enum { HEADER_BYTES = 227, RECORD_BYTES = 34 };
    struct __attribute__((packed)) {
        char signature[24], version[2], texts[68];
        uint16_t header_bytes;
        uint32_t points_start, vlr_count;
        uint8_t format;
        uint16_t record_bytes;
        uint32_t count, returns[5];
        double scales[3], offsets[3], bounds[6];
    } header = {"LASF",
                {1, 2},
                "",
                HEADER_BYTES,
                HEADER_BYTES,
                0,
                3,
                RECORD_BYTES,
                (uint32_t)points->count,
                .scales = {0.001, 0.001, 0.001}};
    char path[2 * LINE];
    snprintf(path, sizeof path, "%s/survey.las", folder);
    FILE *file = fopen(path, "wb");
    if (!file) fail(path);
    fwrite(&header, sizeof header, 1, file);
    for (int64_t row = 0; row < points->count; row++) {
        int32_t record[RECORD_BYTES / sizeof(int32_t) + 1] = {0};
        for (int axis = 0; axis < 3; axis++) record[axis] = (int32_t)lrint(1000 * value_at(points, row, axis));
        fwrite(record, RECORD_BYTES, 1, file);
    }
    if (ferror(file) || fclose(file) != 0) fail(path);
}

/* The row `outliers-16` checks which points are kept. Here, the file must hold as many as the report says. */
static void bench_cleaning(void) {
    enum { COUNT_AT = 107 };
    point_set points = make_points((workload){PK_SCAN, .count = TEN_MILLION}, 1);
    write_survey(&points.host);
    double ms = median_without("clean.las report.json", "points-filter -q --outliers 16,2 \"$WORK/survey.las\" -o "
                                                        "\"$WORK/clean.las\" --report \"$WORK/report.json\"");
    uint32_t kept = 0;
    FILE *file = open_result("clean.las");
    bool right = fseek(file, COUNT_AT, SEEK_SET) == 0 && fread(&kept, sizeof kept, 1, file) == 1;
    fclose(file);
    print_row("cli-filter-las", ms, right && kept == reported("\"kept\":") && kept < points.host.count);
    free_points(points);
}

static void remove_folder(void) {
    // NOLINTNEXTLINE(cert-env33-c)
    if (system("rm -r \"$WORK\"") != 0) fprintf(stderr, "bench: %s is left behind\n", folder);
}

void bench_commands(void) {
    char count[PK_NUMBER_LENGTH];
    snprintf(folder, sizeof folder, "%s/pointkit-bench-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    pk_format_number((double)shrunk(TEN_MILLION), count);
    if (!mkdtemp(folder) || setenv("WORK", folder, 1) || setenv("COUNT", count, 1) || atexit(remove_folder))
        fail("no folder for the commands' files");
    if (is_wanted("cli-small")) bench_small();
    if (is_wanted("cli-read-text") || is_wanted("cli-kmeans")) {
        point_set points = make_points((workload){PK_MIXTURE, .count = TEN_MILLION}, 1);
        shell("points-gen mixture \"$COUNT\" --seed 1 -o \"$WORK/points.csv\"");
        if (is_wanted("cli-read-text")) bench_reading(&points.host);
        if (is_wanted("cli-kmeans")) bench_clustering(&points.host);
        free_points(points);
    }
    if (is_wanted("cli-filter-las")) bench_cleaning();
    if (!is_wanted("cli-knn") && !is_wanted("cli-mean")) return;
    shell("points-gen uniform \"$COUNT\" --seed 1 -o \"$WORK/points.npy\"");
    point_set points = make_points((workload){PK_UNIFORM, .count = TEN_MILLION}, 1);
    if (is_wanted("cli-knn")) bench_neighbours(&points.host);
    if (is_wanted("cli-mean")) bench_means(&points.host);
    free_points(points);
}
