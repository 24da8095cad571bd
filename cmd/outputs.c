#include "outputs.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "device.h"
#include "messages.h"
#include "ranks.h"

enum { MOST_OUTPUTS = 4 };

/* Each has a context of its own, so that it can be written while another thread computes. */
typedef struct {
    pk_context *context;
    pk_writer *writer;
    const char *path;
    const char *volatile temporary;
    bool abandoned;
} output;

static output outputs[MOST_OUTPUTS];
static int output_count;
static atomic_int signal_holds, held_signal;

/* ---- Signals ---- */

static void die_of(int signal_number) {
    for (int i = 0; i < MOST_OUTPUTS; i++)
        if (outputs[i].temporary) unlink(outputs[i].temporary);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* A second signal is not held back: the write may be waiting for a pipe. */
static void on_signal(int signal_number) {
    if (atomic_exchange(&held_signal, signal_number) || signal_holds == 0) die_of(signal_number);
}

void release_signals(void) {
    if (--signal_holds == 0 && held_signal) die_of(held_signal);
}

void hold_signals(void) {
    signal_holds++;
    if (!held_signal) return;
    release_signals();
    for (;;) pause(); /* until the other writer has finished, and ends the tool */
}

static void close_output(output *closing) {
    closing->temporary = NULL;
    pk_writer_close(closing->writer), pk_context_destroy(closing->context);
    *closing = (output){0};
}

static void close_outputs(void) {
    for (int i = 0; i < output_count; i++) close_output(&outputs[i]);
}

void watch_over_outputs(void) {
    const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], on_signal) == SIG_IGN) signal(endings[i], SIG_IGN);
    /* These two then come back from write() as errors, which can be told apart and explained. */
    signal(SIGPIPE, SIG_IGN), signal(SIGXFSZ, SIG_IGN);
    atexit(close_outputs);
}

/* ---- Files ---- */

/* Gives the file's name within its folder, and finds the folder. */
static const char *split_path(const char *path, struct stat *folder) {
    const char *slash = strrchr(path, '/');
    char *name = slash ? strndup(path, (size_t)(slash + 1 - path)) : strdup(".");
    if (!name || stat(name, folder) != 0) *folder = (struct stat){0};
    free(name);
    return slash ? slash + 1 : path;
}

static bool is_same_place(const char *a, const char *b) {
    struct stat of_a, of_b;
    bool both_exist = stat(a, &of_a) == 0 && stat(b, &of_b) == 0;
    return (both_exist || strcmp(split_path(a, &of_a), split_path(b, &of_b)) == 0) && of_a.st_dev == of_b.st_dev &&
           of_a.st_ino == of_b.st_ino;
}

pk_writer *open_writer(const char *path, const char *format) {
    bool stream = strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0;
    for (int i = 0; i < output_count; i++)
        if (!stream && is_same_place(outputs[i].path, path)) usage_error("two outputs are named %s", path);
    output *opened = &outputs[output_count++];
    pk_context_options options = PK_CONTEXT_OPTIONS_INIT;
    options.threads = pk_thread_count(host), options.memory = memory_cap, opened->path = path,
    opened->abandoned = rank > 0;
    pk_status status = pk_context_create(&options, &opened->context);
    hold_signals();
    if (status == PK_OK)
        status = pk_writer_open(opened->context, rank > 0 ? "/dev/null" : path, format, &opened->writer);
    if (status == PK_OK) opened->temporary = pk_writer_temporary(opened->writer);
    release_signals();
    check(status, opened->context, NULL);
    return opened->writer;
}

static output *output_of(const pk_writer *writer) {
    output *own = outputs;
    while (own->writer != writer) own++;
    return own;
}

void abandon(pk_writer *writer) { output_of(writer)->abandoned = true; }

bool written(pk_writer *writer, pk_status status) {
    if (status == PK_CLOSED_PIPE)
        abandon(writer);
    else
        check(status, output_of(writer)->context, NULL);
    return status == PK_OK;
}

/* Between its naming and its renaming, a file must not be left behind. */
void commit_last_output(void) {
    output *last = &outputs[output_count - 1];
    hold_signals();
    if (!last->abandoned) written(last->writer, pk_writer_commit(last->writer));
    close_output(last), output_count--;
    release_signals();
}

void commit_outputs(void) {
    while (output_count > 0) commit_last_output();
}
