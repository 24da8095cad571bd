/* Reads and writes centres, with what lets --predict treat other points alike: names, scales and the metric. */
#include "centres.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* ---- Reading ---- */

static double *parse_scales(const char *path, const char *text, int dims) {
    double scales[PK_MAX_DIMS];
    for (int axis = 0; axis < dims; axis++) {
        char number[PK_NUMBER_LENGTH];
        const char *end = cut_item(text, ' ', number, sizeof number);
        if (end) text = end + strspn(end, " ");
        if (!end || !pk_parse_number(number, &scales[axis]) || !(scales[axis] > 0) || (axis == dims - 1 && *text))
            fail(EXIT_BAD_INPUT, "%s: the line of scales needs %d positive number%s", path, dims, dims == 1 ? "" : "s");
    }
    return memcpy(allocate((size_t)dims, sizeof *scales), scales, (size_t)dims * sizeof *scales);
}

static bool take_metric(const pk_reader *reader, pk_metric *metric) {
    const char *name = pk_reader_setting(reader, "metric");
    int kind = name ? choice_place(METRIC_CHOICES, name) : PK_EUCLIDEAN;
    if (kind < 0) fail(EXIT_BAD_INPUT, "%s: unknown metric '%s'", pk_reader_name(reader), name);
    *metric = (pk_metric){(pk_metric_kind)kind, PK_EARTH_RADIUS};
    const char *sphere = pk_reader_setting(reader, "sphere");
    if (sphere && !(pk_parse_number(sphere, &metric->sphere) && metric->sphere > 0))
        fail(EXIT_BAD_INPUT, "%s: the sphere's radius must be a positive number, not '%s'", pk_reader_name(reader),
             sphere);
    return name != NULL;
}

static bool can_look_ahead(const char *path) {
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

bool peek_at_metric(const run_state *run, const char *path, pk_metric *metric) {
    pk_read_options options = PK_READ_OPTIONS_INIT;
    options.header = PK_HEADER_OF_WORDS;
    options.columns = "1";
    pk_reader *reader = NULL;
    if (!can_look_ahead(path) || pk_reader_open(run->files, path, &options, &reader) != PK_OK) return false;
    bool names_metric = take_metric(reader, metric);
    pk_reader_close(reader);
    return names_metric;
}

/* The dimensions that the file has with these options, or -1 if it cannot be opened with them. */
static int count_dims(const run_state *run, const char *path, const pk_read_options *options) {
    pk_reader *reader = NULL;
    if (pk_reader_open(run->files, path, options, &reader) != PK_OK) return -1;
    int dims = pk_reader_shape(reader).dims;
    pk_reader_close(reader);
    return dims;
}

/* A start may be any table, with coordinates by the usual rules. But those would take two of the columns of centres
 * that are named x, y and depth. So all are taken if only that gives the points' dimensions. */
static pk_read_options options_for_centres(const run_state *run, const char *path, int dims) {
    pk_read_options usual = PK_READ_OPTIONS_INIT;
    usual.precision = PK_DOUBLE_PRECISION;
    usual.header = PK_HEADER_OF_WORDS;
    usual.on_sphere = run->read_options.on_sphere;
    pk_read_options every_column = usual;
    every_column.columns = "1-";

    if (!can_look_ahead(path) || count_dims(run, path, &usual) == dims) return usual;
    return dims == 0 || count_dims(run, path, &every_column) != dims ? usual : every_column;
}

centres_file read_centres(run_state *run, const char *path, int dims) {
    pk_read_options options = options_for_centres(run, path, dims);
    pk_reader *reader = open_with(run, path, &options);
    centres_file file = {.centres = read_points(run, reader, -1)};
    if (file.centres.count == 0) fail(EXIT_BAD_INPUT, "%s: there are no centres", path);

    file.names_metric = take_metric(reader, &file.metric);
    const char *scales = pk_reader_setting(reader, "scales");
    if (scales) file.scales = parse_scales(path, scales, file.centres.dims);
    file.axes = name_axes_of(reader, file.centres.dims);
    file.names_may_be_made_up = look_made_up(&file.axes) && !pk_reader_setting(reader, "columns");
    return file;
}

void free_centres(centres_file *file) {
    free((void *)file->axes.names);
    free(file->scales);
    free(file->reordered.data);
}

/* ---- Matching ---- */

/* Made-up names match by position. That is in doubt only if the points have those very names in another order. */
static int *find_order(const run_state *run, const centres_file *file, const axis_names *points) {
    bool has_chosen = run->read_options.columns != NULL;
    if (!file->names_may_be_made_up) return match_axes(points, &file->axes, has_chosen, "-c");
    int *order = has_chosen ? NULL : match_axes(points, &file->axes, true, NULL);
    bool is_in_doubt = order != NULL;
    free(order);
    if (is_in_doubt)
        fail(EXIT_BAD_INPUT,
             "%s has the names of %s in another order, but those may be made up; list the columns with -c, in the "
             "order in which they were clustered",
             points->file, file->axes.file);
    return NULL;
}

void match_centres(const run_state *run, centres_file *file, const axis_names *points) {
    int dims = file->centres.dims;
    int *found = run->rank == 0 ? find_order(run, file, points) : NULL;
    int order[PK_MAX_DIMS];
    for (int axis = 0; axis < dims; axis++) order[axis] = found ? found[axis] : axis;
    free(found);
    tell_ranks(run, order, (size_t)dims * sizeof *order);

    file->centres = reorder_axes(&file->centres, order, &file->reordered);
    if (!file->scales) return;
    double *scales = allocate((size_t)dims, sizeof *scales);
    for (int axis = 0; axis < dims; axis++) scales[axis] = file->scales[order[axis]];
    free(file->scales);
    file->scales = scales;
}

/* ---- Writing ---- */

static void write_metric(output *destination, const pk_metric *metric) {
    write_text(destination, "# pointkit-metric ");
    write_text(destination, name_of_metric(metric->kind));
    if (metric->sphere != PK_EARTH_RADIUS) {
        char number[PK_NUMBER_LENGTH];
        pk_format_number(metric->sphere, number);
        write_text(destination, "\n# pointkit-sphere ");
        write_text(destination, number);
    }
    write_text(destination, "\n");
}

static void write_scales(output *destination, const centres_file *file) {
    write_text(destination, "# pointkit-scales");
    for (int axis = 0; axis < file->centres.dims; axis++) {
        char number[PK_NUMBER_LENGTH];
        pk_format_number(file->scales[axis], number);
        write_text(destination, " ");
        write_text(destination, number);
    }
    write_text(destination, "\n");
}

/* As a cell of plain text: in quotes unless it is a simple word, with any quote within it doubled. */
static void write_name(output *destination, const char *name) {
    bool is_quoted = !*name || strpbrk(name, " \t\",;|#") || strchr(name, '\xa0') || strchr(name, '\xaf');
    if (is_quoted) write_text(destination, "\"");
    for (; *name; name++) {
        char letter[] = {*name, *name == '"' ? '"' : '\0', '\0'};
        write_text(destination, letter);
    }
    if (is_quoted) write_text(destination, "\"");
}

static void write_line_of_names(output *destination, const axis_names *axes) {
    write_text(destination, "# pointkit-columns");
    for (int axis = 0; axis < axes->dims; axis++) {
        write_text(destination, " ");
        write_name(destination, axes->names[axis]);
    }
    write_text(destination, "\n");
}

static bool has_number_for_name(const axis_names *axes) {
    for (int axis = 0; axis < axes->dims; axis++) {
        const char *name = axes->names[axis];
        bool has_only_figures = name[strspn(name, "0123456789+-., ")] == '\0';
        if ((*name && has_only_figures) || pk_parse_number(name, &(double){0})) return true;
    }
    return false;
}

/* A header such as 2019,2020 would be read back as a centre, so that is made a comment, below a line of the names. */
static void write_under_header(output *destination, const centres_file *file) {
    const pk_points *centres = &file->centres;
    if (has_number_for_name(&file->axes)) {
        write_line_of_names(destination, &file->axes);
        write_text(destination, "# pointkit-header ");
    }
    size_t size = pk_type_size(centres->type);
    pk_column *columns = allocate((size_t)centres->dims, sizeof *columns);
    for (int axis = 0; axis < centres->dims; axis++)
        columns[axis] = (pk_column){.name = file->axes.names[axis],
                                    .type = centres->type,
                                    .data = (const char *)centres->data + (size_t)axis * size,
                                    .stride = (size_t)centres->dims * size};
    write_columns(destination, columns, centres->dims, centres->count);
    free(columns);
}

/* Centres of a cosine have length 1, so the nearest is the same in a format that cannot name the metric. */
void write_centres(output *destination, const centres_file *file) {
    bool has_header = has_format(destination, "csv|tsv");
    bool is_plain_text = has_format(destination, "txt|xyz");
    if (file->names_metric && (has_header || is_plain_text)) write_metric(destination, &file->metric);
    if (file->scales) write_scales(destination, file);
    if (file->axes.names && is_plain_text) write_line_of_names(destination, &file->axes);
    if (file->axes.names && has_header)
        write_under_header(destination, file);
    else
        write_points(destination, &file->centres);
}
