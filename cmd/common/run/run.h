/* One run of a tool: what the user asked of every tool, where it computes, and the files that it has open. Whatever
 * takes a run ends the tool on failure, so callers have no errors to pass on. */
#pragma once

#include "common/options/command_line.h"
#include "common/process/arrays.h"
#include "common/process/background.h"
#include "common/process/messages.h"
#include "common/process/progress.h"
#include "common/process/report.h"
#include "pointkit.h"

enum { MOST_INPUTS = 4 };

/* --device, and the GPU while it starts. */
typedef struct {
    bool automatic;
    pk_context_options options;
    bool is_starting; /* on the thread `starter` */
    pthread_t starter;
    pk_context *gpu;
    pk_status gpu_status;
} device_choice;

typedef struct {
    const command *tool;
    command_line line;

    /* The options that all tools share. */
    pk_read_options read_options;
    const char *output_path, *output_format, *report_path;
    double output_scale; /* of LAS, or 0 */
    bool quiet, verbose;

    /* ranks.h */
    pk_team *team;
    int rank, ranks;

    /* memory.h */
    size_t memory_cap;          /* --memory, or 0. Reading has a quarter of it, and computing the rest. */
    bool cap_is_from_limit;     /* the user gave none, but the job's cgroup has a limit */
    bool gpu_is_exempt;         /* from that cap, because the host can pass it the whole input */
    const char *why_held_whole; /* to end a message about --memory with, or "" */

    /* device.h */
    pk_context *host;        /* computes on the CPU */
    pk_context *files;       /* reads, which another thread may do meanwhile */
    pthread_mutex_t reading; /* is held for a read on that, which the library's own thread may also make */
    pk_context *device;      /* computes: the host, or a GPU */
    device_choice choice;

    /* claims.h, inputs.h and outputs.h */
    struct claim_list *claims;
    pk_reader *readers[MOST_INPUTS];
    int reader_count;
    const pk_reader *first_of_two_reads; /* whose notes the second reader gives too */
    struct output_list *outputs;
    struct output *report_output;

    background worker;
    progress_bar progress;
    run_report report;
} run_state;

/* A line on standard error, from rank 0, unless -q is given. */
PRINTF_LIKE(2) void note(const run_state *run, const char *format, ...);
/* Ends the tool if a library call failed. `file`, unless NULL, is the input to blame for bad input. */
void check(const run_state *run, pk_status status, const pk_context *context, const char *file);
_Noreturn void print_usage_and_exit(const run_state *run);
/* To end a message about --memory with: where its value came from, if the user did not give it; else "". */
const char *origin_of_memory_cap(const run_state *run);

/* Names what the tool is doing, for the progress bar and the report's times; NULL ends the last phase. The phases are
 * the main thread's, so work in the background counts only while it is waited for. */
void begin_phase(run_state *run, const char *name);
