#include "messages.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "background.h"
#include "progress.h"

const char *tool_name = "pointkit";
bool quiet, verbose;
void (*before_exit)(void);

static void say(const char *format, va_list arguments, bool point_to_help) {
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ') *c = '?'; /* a quoted argument must not break the line */
    flockfile(stderr);
    wipe_progress();
    if (point_to_help)
        fprintf(stderr, "%s: %s (see %s --help)\n", tool_name, text, tool_name);
    else
        fprintf(stderr, "%s: %s\n", tool_name, text);
    funlockfile(stderr);
}

void end_tool(int exit_status) {
    if (before_exit) before_exit();
    end_with(exit_status);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!quiet) say(format, arguments, false);
    va_end(arguments);
}

void fail(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, false);
    va_end(arguments);
    end_tool(exit_status);
}

void usage_error(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments, true);
    va_end(arguments);
    end_tool(EXIT_USAGE);
}

void check(pk_status status, const pk_context *context, const char *file) {
    switch (status) {
    case PK_OK: return;

    case PK_BAD_ARGUMENT: usage_error("%s", pk_message(context));
    case PK_BAD_INPUT: fail(EXIT_BAD_INPUT, "%s%s%s", file ? file : "", file ? ": " : "", pk_message(context));
    case PK_CLOSED_PIPE:
    case PK_IO_ERROR: fail(EXIT_BAD_INPUT, "%s", pk_message(context));
    default: fail(EXIT_NO_RESOURCE, "%s", pk_message(context));
    }
}
