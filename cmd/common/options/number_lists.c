/* Parses a list of numbers, or spreads some over a range. */
#include "number_lists.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/process/arrays.h"
#include "common/process/messages.h"

/* Parses one number and moves past it. `text` becomes NULL after the last. */
static double take_value(const option_entry *option, const char **text, char separator) {
    char number[64];
    const char *end = *text ? cut_item(*text, separator, number, sizeof number) : NULL;
    if (!end) usage_error("--%s takes %s", option->name, option->argument);
    double value = 0;
    parse_real(&(option_entry){.name = option->name, .target = &value, .most = DBL_MAX}, number);
    *text = *end ? end + 1 : NULL;
    return value;
}

static void parse_list(const option_entry *option, const char *text, number_list *list) {
    list->values = allocate(strlen(text) + 1, sizeof *list->values);
    while (text) {
        if (list->count == MOST_LISTED_NUMBERS)
            usage_error("--%s takes at most %d numbers", option->name, MOST_LISTED_NUMBERS);
        list->values[list->count++] = take_value(option, &text, ',');
    }
}

/* So that 0:1:11 has 0.3, and not one that is a hair beyond it. */
static double rounded_as_typed(double value) {
    char digits[PK_NUMBER_LENGTH];
    snprintf(digits, sizeof digits, "%.13g", value);
    pk_parse_number(digits, &value);
    return value;
}

/* By bisection, because pow() rounds differently from one machine to the next. */
static long double factor_between(double first, double last, int32_t steps) {
    long double low = 1;
    long double high = (long double)last / first;
    for (int round = 0; round < 96; round++) {
        long double middle = sqrtl(low) * sqrtl(high);
        long double reached = first;
        for (int32_t step = 0; step < steps && reached <= last; step++) reached *= middle;
        *(reached <= last ? &low : &high) = middle;
    }
    return low;
}

static void parse_range(const option_entry *option, const char *text, number_list *list) {
    double first = take_value(option, &text, ':');
    double last = take_value(option, &text, ':');
    double count = take_value(option, &text, ':');
    if (count < 1 || count > MOST_LISTED_NUMBERS || count != floor(count))
        usage_error("in a range A:B:N of --%s, N is how many values there are: a whole number from 1 to %d",
                    option->name, MOST_LISTED_NUMBERS);
    list->count = (int32_t)count;
    bool is_logarithmic = text != NULL;
    if (is_logarithmic && strcmp(text, "log") != 0)
        usage_error("a range of --%s may end in log, but not '%s'", option->name, text);
    if (last < first || (list->count == 1 && last > first) || (is_logarithmic && first == 0))
        usage_error(
            "in a range A:B:N of --%s, the values rise from A to B, so N is at least 2, and under log A is above 0",
            option->name);

    int32_t steps = list->count - 1;
    long double factor = is_logarithmic && steps ? factor_between(first, last, steps) : 1;
    long double reached = first;
    list->values = allocate((size_t)list->count, sizeof *list->values);
    for (int32_t step = 1; step < steps; step++) {
        reached *= factor;
        list->values[step] = rounded_as_typed(is_logarithmic ? (double)reached : first + (last - first) / steps * step);
    }
    list->values[0] = first;
    list->values[steps] = last;
}

void parse_number_list(const option_entry *option, const char *text) {
    number_list *list = option->target;
    free(list->values);
    *list = (number_list){0};
    (strchr(text, ':') ? parse_range : parse_list)(option, text, list);
}
