/* The tables of the shared options, and the three that print something and exit. */
#include "shared_options.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "options/describe.h"
#include "run/device.h"

enum { MOST_THREADS = 1024 };

/* The place of the text among the option's choices. */
static int chosen(const option_entry *option, const char *text) {
    int place = 0;
    option_entry choice = *option;
    choice.target = &place;
    parse_choice(&choice, text);
    return place;
}

static void parse_precision(const option_entry *option, const char *text) {
    *(pk_precision *)option->target = chosen(option, text) == 0 ? PK_SINGLE_PRECISION : PK_DOUBLE_PRECISION;
}

static void settle_header(const option_entry *option, pk_header header) {
    pk_header *asked = option->target;
    if (*asked != PK_FIND_HEADER && *asked != header) usage_error("give either --header or --no-header, not both");
    *asked = header;
}

static void parse_header(const option_entry *option, const char *text) {
    (void)text;
    settle_header(option, PK_HEADER);
}

static void parse_no_header(const option_entry *option, const char *text) {
    (void)text;
    settle_header(option, PK_NO_HEADER);
}

/* A character that can begin a number would turn rows into comments. */
static void parse_comment(const option_entry *option, const char *text) {
    bool is_none = strcmp(text, "none") == 0;
    bool is_mark = strlen(text) == 1 && isgraph((unsigned char)*text) && !strchr("0123456789+-.", *text);
    if (!is_none && !is_mark)
        usage_error("--comment must be none, or one character that cannot begin a number, not '%s'", text);
    *(int32_t *)option->target = is_none ? PK_NO_COMMENTS : *text;
}

/* A reader that has seen enough and closed the pipe, as head does, is no failure. */
static _Noreturn void exit_after_printing(void) {
    if (fflush(stdout) != 0 && errno != EPIPE) fail(EXIT_BAD_INPUT, "stdout: could not be written");
    exit(EXIT_SUCCESS);
}

/* The help and the version come before MPI has started, so only mpirun can say which rank this is. */
static bool speaks_for_all(void) {
    const char *launched_as = getenv("OMPI_COMM_WORLD_RANK");
    return !launched_as || strcmp(launched_as, "0") == 0;
}

static void show_version(const option_entry *option, const char *text) {
    const command_syntax *syntax = option->target;
    (void)text;
    if (speaks_for_all()) printf("%s (pointkit) %s\n", syntax->tool->name, pk_version());
    exit_after_printing();
}

static void show_help(const option_entry *option, const char *text) {
    (void)text;
    if (speaks_for_all()) print_help(option->target);
    exit_after_printing();
}

static void describe(const option_entry *option, const char *text) {
    if (chosen(option, text) == 0)
        print_manual(option->target);
    else
        print_completion(option->target);
    exit_after_printing();
}

static void add_table(command_syntax *syntax, const char *heading, const option_entry *table) {
    syntax->headings[syntax->table_count] = heading;
    syntax->tables[syntax->table_count] = table;
    syntax->table_count++;
}

void parse_all_options(run_state *run, const option_entry *own, int count, char **arguments) {
    command_syntax syntax = {.tool = run->tool};
    bool skip_invalid = false;
    bool decimal_comma = false;
    const option_entry reading[] = {
        {"columns", 'c', "LIST", parse_text, &run->read_options.columns,
         .help = "take these columns as the coordinates, by name or by number\nfrom 1: lon,lat or 1-3 or 4-"},
        {"exclude", 0, "LIST", parse_text, &run->read_options.exclude,
         .help = "leave these columns out of the coordinates"},
        {"skip-invalid", 0, NULL, parse_flag, &skip_invalid,
         .help = "skip rows whose coordinates are not finite numbers"},
        {"from", 0, "FORMAT", parse_text, &run->read_options.format,
         .help = "the input's format, if it is not recognised: xyz, lammps,\n"
                 "kitti, fvecs, bvecs, fbin, or f32:D or f64:D for D bare numbers a row"},
        {"header", 0, NULL, parse_header, &run->read_options.header, .help = "a table's first row names its columns"},
        {"no-header", 0, NULL, parse_no_header, &run->read_options.header, .help = "a table's first row is a point"},
        {"skip-lines", 0, "N", parse_int64, &run->read_options.skip_lines, "skip the first N lines of a table", 0,
         1e15},
        {"comment", 0, "CHAR|none", parse_comment, &run->read_options.comment,
         .help = "treat lines that begin with CHAR, and only those, as comments"},
        {"decimal-comma", 0, NULL, parse_flag, &decimal_comma, .help = "read 1,234 as 1.234 where it is ambiguous"},
        {"frame", 0, "N", parse_int64, &run->read_options.frame, "read frame N, counted from 0 (default: the last)", 0,
         1e15},
        {0}};

    const option_entry common[] = {
        {"output", 'o', "FILE", parse_text, &run->output_path,
         .help = "write to FILE, which appears only when complete; its extension\n"
                 "picks the format, and a further .gz or .zst compresses it"},
        {"to", 0, "FORMAT", parse_text, &run->output_format,
         .help = "the output's format, such as txt (default), csv, tsv, npy, ply,\nlas or laz"},
        {"device", 0, "auto|cpu|gpu|gpu:N", parse_device, &run->choice,
         .help = "where to compute (default: $POINTKIT_DEVICE, or the likely faster)"},
        {"verbose", 'v', NULL, parse_flag, &run->verbose, .help = "print the device, timings and results"},
        {"quiet", 'q', NULL, parse_flag, &run->quiet, .help = "print no notes"},
        {"report", 0, "FILE", parse_text, &run->report_path, .help = "write the device, timings and results as JSON"},
        {"threads", 'j', "N", parse_int32, &run->choice.options.threads, "use N threads (default: all available cores)",
         1, MOST_THREADS},
        {"memory", 0, "SIZE", parse_size, &run->memory_cap,
         .help = "hold at most this much data, such as 2G, and work in parts"},
        {"precision", 0, "single|double", parse_precision, &run->read_options.precision,
         .help = "default: single for float32 data if that loses nothing, else double"},
        {"scale", 0, "S", parse_real, &run->output_scale,
         "round LAS output to steps of S (default: 0.001, or finer if needed)", 1e-300, 1e300},
        {"help", 'h', NULL, show_help, &syntax, .help = "print this help"},
        {"version", 0, NULL, show_version, &syntax, .help = "print the version"},
        {"describe", 0, "man|bash", describe, &syntax, .help = NULL},
        {0}};

    add_table(&syntax, "Options", own);
    add_table(&syntax, "Options of every tool", common);
    if (run->tool->traits & READS_POINTS) add_table(&syntax, "Options for reading the input", reading);
    run->line = parse_command_line(&syntax, count, arguments);
    run->read_options.skip_invalid = skip_invalid;
    run->read_options.decimal_commas = decimal_comma;
}
