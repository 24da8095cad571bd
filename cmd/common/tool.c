/* A run from its start to its end, and the three other ways out of it: a failure, a signal and exit(). */
#include "tool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "process/signals.h"
#include "shared_options.h"

/* ---- The ways out ---- */

/* The handlers of signals and of exit() take no argument, so they find the run here. */
static run_state *running;

static void on_fatal_signal(void) { remove_temporaries(running); }

static void on_exiting(void) {
    close_outputs(running);
    end_progress(&running->progress);
    close_inputs(running);
    pk_team_leave(running->team);
}

/* Ends every rank with the same status. The first to have failed says why. The other threads are waited for here,
 * because an exit handler would come after those that CUDA adds. */
static bool on_failure(void *user, int *exit_status) {
    run_state *run = user;
    end_background(&run->worker, *exit_status);
    wait_for_gpu(run);
    int32_t first_rank = 0;
    *exit_status = pk_team_agree(run->team, *exit_status, &first_rank);
    return first_rank == run->rank;
}

/* MPI may add exit handlers as it starts, and ours must run before those. */
static void meet_ranks(run_state *run) {
    start_messages(run->tool->name, on_failure, run);
    join_ranks(run);
    atexit(on_exiting);
}

/* The ranks have not met while they parse their options. Under mpirun they do so now, to report a bad one once. */
static bool on_bad_option(void *user, int *exit_status) {
    if (getenv("OMPI_COMM_WORLD_RANK")) meet_ranks(user);
    return on_failure(user, exit_status);
}

/* ---- The start ---- */

run_state *new_run(const command *tool) {
    start_messages(tool->name, NULL, NULL);
    run_state *run = allocate(1, sizeof *run);
    *run = (run_state){.tool = tool,
                       .read_options = PK_READ_OPTIONS_INIT,
                       .output_path = "-",
                       .ranks = 1,
                       .why_held_whole = "",
                       .reading = PTHREAD_MUTEX_INITIALIZER,
                       .choice.options = PK_CONTEXT_OPTIONS_INIT,
                       .worker = BACKGROUND_INIT};
    running = run;
    start_claims(run);
    start_outputs(run);
    catch_signals(on_fatal_signal);
    return run;
}

void start_run(run_state *run, const option_entry *options, int count, char **arguments) {
    start_messages(run->tool->name, on_bad_option, run);
    parse_all_options(run, options, count, arguments);
    meet_ranks(run);
    refuse_on_ranks(run, !(run->tool->traits & SHARES_WORK), "this tool");

    heed_memory_limit(run);
    open_host(run);
    claim_standard_error(run);
    if (run->report_path) run->report_output = open_output(run, run->report_path, "txt");
    if (run->rank == 0 && !run->quiet) start_progress(&run->progress, strcmp(run->output_path, "-") == 0);
    if (run->tool->traits & COMPUTES) expect_work(run, 0); /* a GPU that was asked for by name starts at once */
}

/* ---- The end ---- */

void report_problem(run_state *run, int64_t points, int dims) {
    run_report *report = &run->report;
    report_text(report, "tool", run->tool->name);
    report_text(report, "version", pk_version());
    report_text(report, "device", pk_device_name(run->device));
    report_integer(report, "threads", pk_thread_count(run->host));
    report_integer(report, "ranks", run->ranks);
    report_integer(report, "points", points);
    report_integer(report, "dims", dims);
}

/* The most that any rank has had resident. */
static void report_memory(run_state *run) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    int64_t most = 0;
    for (int from = 0; from < run->ranks; from++) {
        int64_t bytes = usage.ru_maxrss * 1024;
        pass_between_ranks(run, from, 0, &bytes, sizeof bytes);
        most = greatest(most, bytes);
    }
    report_integer(&run->report, "resident", most);
}

static void write_report(run_state *run) {
    char *json = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&json, &length);
    if (stream) print_report_json(&run->report, stream);
    if (!stream || fclose(stream) != 0) fail(EXIT_NO_RESOURCE, "not enough memory for the report");
    write_text(run->report_output, json);
    free(json);
}

int finish_run(run_state *run) {
    wait_for_background(&run->worker);
    begin_phase(run, NULL);
    end_progress(&run->progress);
    wait_for_gpu(run);
    report_memory(run); /* so nothing appears unless every rank has come this far */
    if (run->report_output) write_report(run);
    commit_outputs(run); /* the report was opened first, so it appears only after the results that it describes */
    note_inputs(run);
    tell_ranks(run, NULL, 0); /* so that the other ranks fail too if an output could not be put in place */
    if (run->verbose && run->rank == 0) print_report_lines(&run->report, stderr);
    return EXIT_SUCCESS;
}
