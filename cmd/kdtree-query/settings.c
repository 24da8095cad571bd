/* The help and the options of kdtree-query. */
#include "settings.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static const command TOOL = {
    .name = "kdtree-query",
    .purpose = "find the neighbours of points",
    .operands = "TREE|POINTS [QUERIES]",
    .summary = "Finds each query's nearest points, and writes a line for it: 'row distance row distance ...'.\n"
               "The nearest comes first, and ties go to the lower row. Rows count from 0. The first file holds\n"
               "plain points, or a tree from kdtree-build.",
    .examples =
        "  kdtree-query tree -k 8 < queries.txt\n"
        "  kdtree-query before.txt after.txt --summary\n"
        "  kdtree-query scan.ply --self -k 16 --print normal,curvature --append -o normals.ply\n"
        "  kdtree-query stations.csv places.csv --metric great-circle --append --print payload,distances\n"
        "  kdtree-query halo.npy --self -r 0.2 --period 100 --min-size 20 --print group --catalogue halos.csv\n",
    .most_operands = 2,
    .traits = READS_POINTS | COMPUTES | SHARES_WORK};

static void take_operands(const run_state *run, settings *asked) {
    const command_line *line = &run->line;
    asked->points_path = operand_or_stdin(line, 0);
    if (asked->self) {
        if (asked->query_columns || asked->query_format)
            usage_error("with --self, the points are the queries, so say -c and --from for both");
        if (line->operand_count > 1)
            usage_error("with --self, the points are the queries, so '%s' is one file too many", line->operands[1]);
        return;
    }
    if (line->operand_count == 0) print_usage_and_exit(run);
    asked->queries_path = operand_or_stdin(line, 1);
    if (strcmp(asked->points_path, "-") == 0 && strcmp(asked->queries_path, "-") == 0)
        usage_error("the points and the queries cannot both be standard input");
}

static void parse_viewpoint(const option_entry *option, const char *text) {
    viewpoint *view = option->target;
    const char *rest = text;
    for (int axis = 0; axis < 3; axis++) {
        char number[64];
        const char *end = cut_item(rest, ',', number, sizeof number);
        if (!end || (*end == '\0') != (axis == 2))
            usage_error("--viewpoint takes three numbers, X,Y,Z, and not '%s'", text);
        option_entry one = *option;
        one.target = &view->at[axis];
        parse_real(&one, number);
        rest = end + 1;
    }
    view->is_given = true;
}

static void take_product(const command_line *line, settings *asked) {
    bool has_k = option_given(line, &asked->options.k);
    bool shapes_lines = asked->fields.count > 0 || asked->append;
    asked->has_radius = option_given(line, &asked->options.radius);
    asked->radius_alone = (asked->has_radius && !has_k && !asked->summary) || asked->pair_radii.count;
    if (asked->summary && asked->fields.count) usage_error("give either --summary or --print, not both");
    if (asked->summary && asked->append) usage_error("give either --summary or --append, not both");
    if (asked->pair_radii.count && (shapes_lines || asked->summary || has_k || asked->has_radius))
        usage_error(
            "--pairs has its own radii and prints only counts, so it takes no -k, -r, --print, --append or --summary");
}

/* The options for groups mean --print group, unless other fields are named. */
static void take_groups(const command_line *line, settings *asked) {
    bool has_group_option = option_given(line, &asked->groups.min_points) ||
                            option_given(line, &asked->groups.min_size) || asked->catalogue_path;
    if (has_group_option && asked->fields.count == 0 && writes_lines(asked)) add_field(&asked->fields, GROUP, NULL);
    if (has_group_option && !has_field(&asked->fields, GROUP))
        usage_error("--min-points, --min-size and --catalogue need --print group");
    if (has_field(&asked->fields, GROUP) && !(asked->self && asked->radius_alone))
        usage_error("groups need --self and -r, and no -k");
    asked->groups.metric = asked->distance.metric;
}

static void take_fields(run_state *run, settings *asked) {
    field_list *fields = &asked->fields;
    asked->has_default_fields = fields->count == 0;
    if (asked->has_default_fields && asked->pair_radii.count == 0) {
        add_field(fields, ROWS, NULL);
        add_field(fields, DISTANCES, NULL);
    }
    const print_field *shape = field_from(fields, OF_SHAPES);
    if (shape && !is_euclidean(&asked->distance)) usage_error("--print %s needs --metric euclidean", shape->is->name);
    if (shape && !asked->has_radius && asked->options.k + (int64_t)asked->self < 3)
        note(run, "a neighbourhood of fewer than three points has no plane; -k 16 is usual for %s", shape->is->name);
    if (asked->view.is_given && !has_field(fields, NORMAL) && !has_field(fields, PLANE_DISTANCE))
        usage_error("--viewpoint needs --print normal or plane-distance");
    if (needs_all_points(asked)) {
        char name[64];
        snprintf(name, sizeof name, "--print %s", field_from(fields, FROM_ALL_POINTS)->is->name);
        refuse_on_ranks(run, true, name);
    }
    if (has_field(fields, PAYLOAD) && !run->read_options.keep) run->read_options.keep = "all";
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked =
        (settings){.options = PK_SEARCH_OPTIONS_INIT, .distance = METRIC_CHOICE_INIT, .groups = PK_GROUP_OPTIONS_INIT};
    const option_entry table[] = {
        {NULL, 'k', "K", parse_int32, &asked->options.k,
         "find the K nearest points (default 1); missing ones are '-1 inf'", 1, INT32_MAX},
        {"radius", 'r', "R", parse_real, &asked->options.radius,
         "find every point within distance R; with -k, at most K of them", 0, DBL_MAX},
        {"self", 0, NULL, parse_flag, &asked->self, .help = "use the points as the queries; none is its own neighbour"},
        {"print", 0, "FIELD[,FIELD...]", parse_fields, &asked->fields,
         .help = "write these fields instead of rows and distances.\n"
                 "Of each neighbour: rows, distances, points, payload.\n"
                 "Of their distances: count, kth, mean, mean-square.\n"
                 "Of their values: mean:COLUMN, idw:COLUMN, mode:COLUMN.\n"
                 "Of their shape: normal, curvature, linearity, planarity,\n"
                 "verticality, plane-distance.\n"
                 "With --self -r: group, a friends-of-friends label"},
        {"append", 0, NULL, parse_flag, &asked->append, .help = "write each query's whole row before the fields"},
        {"summary", 0, NULL, parse_flag, &asked->summary,
         .help = "print only the count, mean, rms and max of the nearest distances"},
        {"period", 0, "L[,L...]", parse_period, &asked->period,
         "search a periodic box with these sides (default: the box that\nthe file records); 0 leaves a dimension open",
         0, DBL_MAX},
        metric_option(&asked->distance),
        {"min-size", 0, "S", parse_int32, &asked->groups.min_size, "label groups of fewer than S points as -1", 1,
         INT32_MAX},
        {"min-points", 0, "M", parse_int32, &asked->groups.min_points,
         "DBSCAN: a point links a group only if M points, counting itself,\nlie within R; noise is labelled -1", 1,
         INT32_MAX},
        {"catalogue", 0, "FILE", parse_text, &asked->catalogue_path,
         .help = "write each group's size, mean position, rms radius and\ncentral row (also --catalog)"},
        {"catalog", 0, "FILE", parse_text, &asked->catalogue_path, .help = NULL},
        {"pairs", 0, "R1,R2,... or A:B:N[:log]", parse_number_list, &asked->pair_radii,
         .help = "print only how many pairs lie within each of these radii"},
        {"viewpoint", 0, "X,Y,Z", parse_viewpoint, &asked->view, "turn normals toward this place (default: upward)",
         -1e150, 1e150},
        {"keep", 0, "LIST|all", parse_text, &run->read_options.keep,
         .help = "the columns for --print payload (default: all but the coordinates)"},
        {"query-columns", 0, "LIST", parse_text, &asked->query_columns, .help = "like -c, but only for the queries"},
        {"query-from", 0, "FORMAT", parse_text, &asked->query_format, .help = "like --from, but only for the queries"},
        sphere_option(&asked->distance),
        {"eps", 0, "E", parse_real, &asked->options.eps, "accept neighbours up to 1+E times as far as the true ones", 0,
         DBL_MAX},
        {"traversal", 0, "auto|stack|stack-free|cct", parse_choice, &asked->options.traversal,
         .help = "how to walk the tree (cct: closest-corner tracking)"},
        {"candidates", 0, "auto|list|heap", parse_choice, &asked->options.candidates,
         .help = "how to hold the nearest points found so far"},
        {"path", 0, "NAME", parse_text, &asked->options.path,
         .help =
             "force the code path that -v calls NAME; like --traversal and\n--candidates, it changes only the speed"},
        {0}};
    start_run(run, table, count, arguments);
    take_operands(run, asked);
    settle_metric(run, &asked->distance);
    take_product(&run->line, asked);
    take_groups(&run->line, asked);
    take_fields(run, asked);
    return run;
}

void free_settings(settings *asked) {
    free_fields(&asked->fields);
    free(asked->pair_radii.values);
}
