/* Parses a list of radii, or spreads some over a range. */
#include "radii.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Parses one number and moves past it. `text` becomes NULL after the last. */
static void take_number(const option_entry *option, const char **text, char separator, option_parser *parse,
                        option_entry range) {
    char number[64];
    const char *end = *text ? cut_item(*text, separator, number, sizeof number) : NULL;
    if (!end) usage_error("--%s takes %s", option->name, option->argument);
    range.name = option->name;
    parse(&range, number);
    *text = *end ? end + 1 : NULL;
}

static double take_radius(const option_entry *option, const char **text, char separator) {
    double radius = 0;
    take_number(option, text, separator, parse_real, (option_entry){.target = &radius, .most = DBL_MAX});
    return radius;
}

static void parse_list(const option_entry *option, const char *text, radius_list *radii) {
    radii->values = allocate(strlen(text) + 1, sizeof *radii->values);
    while (text) {
        if (radii->count == PK_MAX_RADII) usage_error("--pairs takes at most %d radii", PK_MAX_RADII);
        radii->values[radii->count++] = take_radius(option, &text, ',');
    }
}

/* So that 0:1:11 has the radius 0.3, and not one that is a hair beyond it. */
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

static void parse_range(const option_entry *option, const char *text, radius_list *radii) {
    double first = take_radius(option, &text, ':');
    double last = take_radius(option, &text, ':');
    take_number(option, &text, ':', parse_int32,
                (option_entry){.target = &radii->count, .least = 1, .most = PK_MAX_RADII});
    bool is_logarithmic = text != NULL;
    if (is_logarithmic && strcmp(text, "log") != 0)
        usage_error("a range of --pairs may end in log, but not '%s'", text);
    if (last < first || (radii->count == 1 && last > first) || (is_logarithmic && first == 0))
        usage_error("in --pairs A:B:N, the radii rise from A to B, so N is at least 2, and under log A is above 0");

    int32_t steps = radii->count - 1;
    long double factor = is_logarithmic && steps ? factor_between(first, last, steps) : 1;
    long double reached = first;
    radii->values = allocate((size_t)radii->count, sizeof *radii->values);
    for (int32_t step = 1; step < steps; step++) {
        reached *= factor;
        radii->values[step] =
            rounded_as_typed(is_logarithmic ? (double)reached : first + (last - first) / steps * step);
    }
    radii->values[0] = first;
    radii->values[steps] = last;
}

void parse_radii(const option_entry *option, const char *text) {
    radius_list *radii = option->target;
    free(radii->values);
    *radii = (radius_list){0};
    (strchr(text, ':') ? parse_range : parse_list)(option, text, radii);
}
