/* Parses --measure, and finds each measure among the library's figures. */
#include "measures.h"

#include <string.h>

static const struct {
    const char *name;
    int32_t bit;
} MEASURES[] = {[MILLING] = {"milling", PK_MEASURE_MILLING},
                [GROUPS] = {"groups", PK_MEASURE_GROUPS},
                [NEAREST] = {"nearest", PK_MEASURE_NEAREST}};

void parse_measures(const option_entry *option, const char *text) {
    measure_list *list = option->target;
    *list = (measure_list){0};
    for (const char *rest = text; rest;) {
        char name[PK_NUMBER_LENGTH];
        const char *end = cut_item(rest + strspn(rest, " "), ',', name, sizeof name);
        int kind = end ? choice_place(MEASURE_CHOICES, name) : -1;
        if (kind < 0 || list->bits & MEASURES[kind].bit)
            usage_error("--measure takes any of milling, groups and nearest, each once, and not '%s'", text);
        list->kinds[list->count++] = (measure_kind)kind;
        list->bits |= MEASURES[kind].bit;
        rest = *end ? end + 1 : NULL;
    }
}

const char *name_of_measure(measure_kind kind) { return MEASURES[kind].name; }

const double *measure_in(const pk_flock_figures *figures, measure_kind kind) {
    if (kind == MILLING) return &figures->milling;
    return kind == GROUPS ? &figures->groups : &figures->nearest;
}
