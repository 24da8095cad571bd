/* Parses a command line by its tables of options. */
#pragma once

#include "options.h"

enum { MOST_OPTIONS = 64, MOST_OPTION_TABLES = 3 };

/* What a tool has: the options for reading, the use of a GPU, a form for several ranks. */
enum { READS_POINTS = 1, COMPUTES = 2, SHARES_WORK = 4 };

/* A tool, as its help describes it. */
typedef struct {
    const char *name, *purpose, *operands, *summary, *examples;
    int most_operands;
    unsigned traits;
} command;

/* A tool and all its options. */
typedef struct {
    const command *tool;
    const option_entry *tables[MOST_OPTION_TABLES]; /* the tool's own first; each ends with an entry of zeros */
    const char *headings[MOST_OPTION_TABLES];       /* that stand above them in the help */
    int table_count;
} command_syntax;

/* What is left to know once the options have stored their values. */
typedef struct {
    char **operands;
    int operand_count;
    const void *given[MOST_OPTIONS]; /* for each option that was given, its target */
} command_line;

command_line parse_command_line(const command_syntax *syntax, int count, char **arguments);
/* Whether the option that stores to this target was given. */
bool option_given(const command_line *line, const void *target);
/* A missing operand is standard input. */
const char *operand_or_stdin(const command_line *line, int index);
