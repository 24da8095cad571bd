/* Prints the tables of options as help, as roff, and as a completion function for bash. */
#include "describe.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "pointkit.h"

enum { HELP_COLUMN = 28 };

typedef void option_printer(const option_entry *option);

static void for_each_option(const command_syntax *syntax, option_printer *print) {
    for (int table = 0; table < syntax->table_count; table++)
        for (const option_entry *option = syntax->tables[table]; option->parse; option++)
            if (option->help) print(option);
}

/* ---- The help ---- */

static void print_options(const option_entry *option) {
    for (; option->parse; option++) {
        if (!option->help) continue;
        int column = option->letter ? printf("  -%c%s", option->letter, option->name ? ", " : "") : printf("      ");
        if (option->name) column += printf("--%s", option->name);
        if (option->argument) column += printf(" %s", option->argument);
        if (column > HELP_COLUMN - 2) {
            column = 0;
            putchar('\n');
        }
        for (const char *line = option->help; *line; column = 0) {
            int length = (int)strcspn(line, "\n");
            printf("%*s%.*s\n", HELP_COLUMN - column, "", length, line);
            line += length + (line[length] == '\n');
        }
    }
}

void print_help(const command_syntax *syntax) {
    const command *tool = syntax->tool;
    printf("Usage: %s [options] %s\n\n%s\n", tool->name, tool->operands, tool->summary);
    for (int table = 0; table < syntax->table_count; table++) {
        printf("\n%s:\n", syntax->headings[table]);
        print_options(syntax->tables[table]);
    }
    printf("\nExamples:\n%s", tool->examples);
}

void print_usage(const command *tool) {
    fprintf(stderr, "Usage: %s [options] %s\n\n%s\n\nExamples:\n%s\n'%s --help' lists the options.\n", tool->name,
            tool->operands, tool->summary, tool->examples, tool->name);
}

/* ---- roff ---- */

/* A line that begins with a point or an apostrophe would be a request. An indented one is kept as it is. */
static void print_roff(const char *text) {
    for (bool line_start = true; *text; line_start = *text++ == '\n') {
        if (line_start && *text != ' ') fputs("\\&", stdout);
        switch (*text) {
        case '\\': fputs("\\e", stdout); break;
        case '-': fputs("\\-", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        default: putchar(*text);
        }
    }
}

static void print_paragraph(const option_entry *option) {
    fputs(".TP\n\\fB", stdout);
    if (option->letter) printf("\\-%c%s", option->letter, option->name ? ", " : "");
    if (option->name) {
        fputs("\\-\\-", stdout);
        print_roff(option->name);
    }
    if (option->argument) {
        fputs(" \\fI", stdout);
        print_roff(option->argument);
    }
    fputs("\\fR\n", stdout);
    print_roff(option->help);
    putchar('\n');
}

void print_manual(const command_syntax *syntax) {
    const command *tool = syntax->tool;
    fputs(".TH ", stdout);
    for (const char *c = tool->name; *c; c++) putchar(toupper((unsigned char)*c));
    printf(" 1 \"\" \"pointkit %s\"\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.B %s\n[options] %s\n", pk_version(),
           tool->name, tool->purpose, tool->name, tool->operands);
    fputs(".SH DESCRIPTION\n", stdout);
    print_roff(tool->summary);
    fputs("\n.SH OPTIONS\n", stdout);
    for_each_option(syntax, print_paragraph);
    fputs(".SH EXIT STATUS\n0 done, 1 bad input or failed I/O, 2 bad usage, 3 no such device or not enough memory.\n",
          stdout);
    fputs(".SH EXAMPLES\n.nf\n", stdout);
    print_roff(tool->examples);
    fputs(".fi\n", stdout);
}

/* ---- bash ---- */

static void print_spellings(const option_entry *option, const char *between) {
    if (option->letter) printf("-%c%s", option->letter, option->name ? between : "");
    if (option->name) printf("--%s", option->name);
}

static void print_word(const option_entry *option) {
    print_spellings(option, " ");
    putchar(' ');
}

/* An argument's choices are those without capitals. Where none fits, bash offers files. */
static void print_case(const option_entry *option) {
    if (!option->argument) return;
    fputs("    ", stdout);
    print_spellings(option, " | ");
    fputs(") words='", stdout);
    for (const char *choice = option->argument; *choice;) {
        size_t length = strcspn(choice, "|");
        if (strcspn(choice, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") >= length) printf("%.*s ", (int)length, choice);
        choice += length + (choice[length] == '|');
    }
    fputs("' ;;\n", stdout);
}

void print_completion(const command_syntax *syntax) {
    const command *tool = syntax->tool;
    printf("_pointkit_%s() {\n    local words=''\n    case $3 in\n", tool->name);
    for_each_option(syntax, print_case);
    fputs("    *) [[ $2 != -* ]] || words='", stdout);
    for_each_option(syntax, print_word);
    printf("' ;;\n    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\ncomplete -o default -F "
           "_pointkit_%s %s\n",
           tool->name, tool->name);
}
