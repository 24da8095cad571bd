/* The help and the options of points-convert. */
#include "settings.h"

#include <limits.h>

static const command TOOL = {
    .name = "points-convert",
    .purpose = "convert or describe a file of points",
    .operands = "[POINTS...]",
    .summary = "Reads points in any format, or a tree, and writes the coordinates as txt, csv, tsv, npy, ply, las or\n"
               "laz. Several files with the same columns are joined. LAS to LAS or LAZ keeps everything.",
    .examples = "  zcat scan.bin.gz | points-convert --from kitti -o scan.ply\n"
                "  points-convert survey.las --keep intensity,classification -o survey.csv\n"
                "  points-convert north.laz south.laz -o both.las\n"
                "  points-convert --info survey.las\n",
    .most_operands = INT_MAX,
    .traits = READS_POINTS};

run_state *parse_settings(settings *asked, int count, char **arguments) {
    run_state *run = new_run(&TOOL);
    *asked = (settings){0};
    const option_entry table[] = {{"keep", 0, "LIST|all", parse_text, &run->read_options.keep,
                                   .help = "also write these columns, after the coordinates"},
                                  {"info", 0, NULL, parse_flag, &asked->info,
                                   .help = "only describe the file: its format, count, columns, type and bounds"},
                                  {0}};
    start_run(run, table, count, arguments);
    asked->path_count = (int)greatest(run->line.operand_count, 1);
    if (asked->info && asked->path_count > 1) usage_error("--info describes one file at a time");
    return run;
}
