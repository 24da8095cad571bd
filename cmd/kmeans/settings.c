/* The help and the options of kmeans. */
#include "settings.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define INITS "breathing|kmeans++|random|first"

static const command TOOL = {
    .name = "kmeans",
    .purpose = "cluster points",
    .operands = "[K] [POINTS]",
    .summary = "Divides the points into K clusters, and writes each point's label, one a line. Labels count from 0\n"
               "in order of first appearance. With --init first or a file, they follow the starting centres' order.",
    .examples = "  kmeans 4 < chainlink.data > labels.txt\n"
                "  kmeans --sweep 2:12 --standardize table.csv\n"
                "  kmeans 4 --standardize table.csv --append -o labelled.csv --catalogue clusters.csv\n"
                "  kmeans 64 cloud.npy --centres centres.txt -o labels.npy\n"
                "  kmeans --predict centres.txt more.npy\n",
    .most_operands = 2,
    .traits = READS_POINTS | COMPUTES | SHARES_WORK};

/* Its target is all the settings, because it sets two of them. */
static void parse_init(const option_entry *option, const char *text) {
    settings *asked = option->target;
    int place = choice_place(INITS, text);
    bool is_file = place < 0;
    if (is_file && strcmp(text, "-") != 0 && access(text, F_OK) != 0)
        usage_error("--%s must be one of " INITS " or a file, and there is no file '%s'", option->name, text);
    asked->options.init = is_file ? PK_INIT_GIVEN : (pk_init)place;
    asked->start_path = is_file ? text : NULL;
}

static void parse_sweep(const option_entry *option, const char *text) {
    k_range *sweep = option->target;
    char first[PK_NUMBER_LENGTH];
    const char *colon = cut_item(text, ':', first, sizeof first);
    if (!colon || !*colon) usage_error("--sweep must be a range such as 2:10, not '%s'", text);
    option_entry end = *option;
    end.target = &sweep->first;
    parse_int32(&end, first);
    end.target = &sweep->last;
    end.least = sweep->first;
    parse_int32(&end, colon + 1);
}

static void parse_fields(const option_entry *option, const char *text) {
    field_list *fields = option->target;
    fields->count = 0;
    for (const char *rest = text; rest;) {
        char name[PK_NUMBER_LENGTH];
        const char *end = cut_item(rest + strspn(rest, " "), ',', name, sizeof name);
        int kind = end ? choice_place(FIELD_CHOICES, name) : -1;
        if (kind < 0 || fields->count == FIELD_KINDS || (fields->count && fields->kinds[0] == (field_kind)kind))
            usage_error("--print takes label, distance or both, and not '%s'", text);
        fields->kinds[fields->count++] = (field_kind)kind;
        rest = *end ? end + 1 : NULL;
    }
}

static bool is_number(const char *text) {
    double number = 0;
    return pk_parse_number(text, &number) && isfinite(number);
}

/* A first operand that is a number is K. */
static void take_operands(const command_line *line, settings *asked) {
    int32_t *k = &asked->options.k;
    int32_t from_option = *k;
    bool has_k = line->operand_count == 2 || (line->operand_count == 1 && is_number(line->operands[0]));
    option_entry operand = {.target = k, .help = "K", .least = 1, .most = PK_MAX_POINTS};
    if (has_k) parse_int32(&operand, line->operands[0]);
    if (option_given(line, k) && *k != from_option) usage_error("K is given twice, as %d and as %d", from_option, *k);
    asked->k_given = has_k || option_given(line, k);
    asked->points_path = operand_or_stdin(line, has_k ? 1 : 0);
}

static void check_usage(const run_state *run, const settings *asked) {
    const char *given = given_centres_path(asked);
    if (asked->one_line && asked->append) usage_error("give either --one-line or --append, not both");
    if (asked->one_line && prints_distances(asked)) usage_error("--one-line prints only labels");
    bool shapes_labels = asked->one_line || asked->append || option_given(&run->line, &asked->fields);
    if (asked->sweep.first &&
        (asked->k_given || given || asked->centres_path || asked->catalogue_path || shapes_labels))
        usage_error(
            "--sweep tries each K and prints no labels, so it takes no K, centres, catalogue or shape of labels");
    bool has_init = option_given(&run->line, asked);
    bool has_max_iter = option_given(&run->line, &asked->options.max_iterations);
    if (asked->predict_path && (has_init || has_max_iter || asked->options.standardize || asked->centres_path))
        usage_error("--predict only labels, so it takes no --init, --max-iter, --standardize or --centres");
    bool centres_from_stdin = given && strcmp(given, "-") == 0;
    if (centres_from_stdin && strcmp(asked->points_path, "-") == 0)
        usage_error("the points and the centres cannot both be standard input");
    refuse_on_ranks(run, centres_from_stdin, "reading centres from standard input");
}

static void take_cosine(const run_state *run, settings *asked, bool cosine) {
    metric_choice *choice = &asked->distance;
    choice->is_chosen = option_given(&run->line, &choice->metric.kind);
    if (cosine && choice->is_chosen && choice->metric.kind != PK_COSINE)
        usage_error("give either --cosine or --metric %s, not both", name_of_metric(choice->metric.kind));
    if (cosine) *choice = (metric_choice){{PK_COSINE, choice->metric.sphere}, true};
}

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked = (settings){.options = PK_KMEANS_OPTIONS_INIT, .distance = METRIC_CHOICE_INIT, .fields = {{LABEL}, 1}};
    bool standardize = false;
    bool cosine = false;
    const option_entry table[] = {
        {NULL, 'k', "K", parse_int32, &asked->options.k,
         "the number of clusters, if it is not the first operand (default 3)", 1, PK_MAX_POINTS},
        {"standardize", 0, NULL, parse_flag, &standardize,
         .help = "scale every column to unit variance; use it when units differ"},
        {"sweep", 0, "A:B", parse_sweep, &asked->sweep,
         "help to choose K: for each from A to B, print K, the squared error\nand the silhouette instead of labels", 1,
         PK_MAX_POINTS},
        {"append", 0, NULL, parse_flag, &asked->append, .help = "write each input row followed by its label"},
        {"catalogue", 0, "FILE", parse_text, &asked->catalogue_path,
         .help = "write each cluster's size, mean position, rms radius and\ncentral row (also --catalog)"},
        {"catalog", 0, "FILE", parse_text, &asked->catalogue_path, .help = NULL},
        {"centres", 0, "FILE", parse_text, &asked->centres_path,
         .help = "write the centres, one a line (also --centers)"},
        {"centers", 0, "FILE", parse_text, &asked->centres_path, .help = NULL},
        {"predict", 0, "FILE", parse_text, &asked->predict_path,
         .help = "do not cluster; label the points by the centres in FILE"},
        {"print", 0, "FIELD[,FIELD]", parse_fields, &asked->fields,
         .help = "write label (default), distance to the centre, or both"},
        {"one-line", 0, NULL, parse_flag, &asked->one_line, .help = "write all the labels on one line"},
        {"weights", 0, "COLUMN", parse_text, &run->read_options.last,
         .help = "take this column as the points' weights, not as a coordinate"},
        metric_option(&asked->distance),
        {"cosine", 0, NULL, parse_flag, &cosine, .help = "spherical k-means; the same as --metric cosine"},
        sphere_option(&asked->distance),
        {"seed", 0, "S", parse_seed, &asked->options.seed, .help = "random seed (default 0)"},
        {"init", 0, INITS "|FILE", parse_init, asked,
         .help = "breathing (default) splits and merges clusters while the error\n"
                 "falls; the others are starts for plain Lloyd iterations"},
        {"restarts", 0, "N", parse_int32, &asked->options.restarts,
         "keep the best of N runs (default 1, or a few on a small input)", 1, INT32_MAX},
        {"max-iter", 0, "N", parse_int32, &asked->options.max_iterations,
         "stop after N updates of the centres (default 300)", 0, INT32_MAX},
        {"tol", 0, "T", parse_real, &asked->options.tolerance,
         "stop when the centres' mean squared shift is below T\n(default: 1e-8 of the error per point)", 0, DBL_MAX},
        {"update", 0, "auto|scatter|gather|reduce", parse_choice, &asked->options.update,
         .help = "how a GPU sums the clusters; only the speed differs"},
        {"path", 0, "NAME", parse_text, &asked->options.path,
         .help = "force the code path that -v calls NAME; only the speed differs"},
        {0}};
    start_run(run, table, count, arguments);
    asked->options.standardize = standardize;
    take_cosine(run, asked, cosine);
    asked->options.silhouette = asked->sweep.first > 0;
    if (asked->predict_path) asked->options.max_iterations = 0;
    take_operands(&run->line, asked);
    check_usage(run, asked);
    return run;
}
