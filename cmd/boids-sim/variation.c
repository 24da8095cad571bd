/* The table of options that can vary, and the parser of --vary. */
#include "variation.h"

#include <math.h>
#include <string.h>

enum { BOIDS_ALONE = 1 << PK_BOIDS, VICSEK_ALONE = 1 << PK_VICSEK, BOTH_MODELS = BOIDS_ALONE | VICSEK_ALONE };
enum { NO_PLACE = 0 }; /* the options begin with their size */

struct varied_option {
    const char *name;
    size_t place; /* in pk_flock_options */
    unsigned models;
};

#define PLACE_OF(member) offsetof(pk_flock_options, member)

static const varied_option OPTIONS[] = {
    {"noise", PLACE_OF(noise), BOTH_MODELS},
    {"n", NO_PLACE, BOTH_MODELS},
    {"extent", PLACE_OF(extent), BOTH_MODELS},
    {"speed", PLACE_OF(speed), VICSEK_ALONE},
    {"radius", PLACE_OF(radius), VICSEK_ALONE},
    {"fov", PLACE_OF(fov), BOIDS_ALONE},
    {"max-speed", PLACE_OF(max_speed), BOIDS_ALONE},
    {"dt", PLACE_OF(dt), BOIDS_ALONE},
    {"cohesion-radius", PLACE_OF(cohesion.radius), BOIDS_ALONE},
    {"cohesion-weight", PLACE_OF(cohesion.weight), BOIDS_ALONE},
    {"separation-radius", PLACE_OF(separation.radius), BOIDS_ALONE},
    {"separation-weight", PLACE_OF(separation.weight), BOIDS_ALONE},
    {"alignment-radius", PLACE_OF(alignment.radius), BOIDS_ALONE},
    {"alignment-weight", PLACE_OF(alignment.weight), BOIDS_ALONE},
};
enum { OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS };

static _Noreturn void refuse_variation(const char *text) {
    char known[OPTION_COUNT * sizeof "separation-radius|"];
    char *end = known;
    for (int i = 0; i < OPTION_COUNT; i++) end = stpcpy(stpcpy(end, i ? "|" : ""), OPTIONS[i].name);
    usage_error("--vary takes OPTION=A:B:STEPS or OPTION=V,V... with one of %s, and not '%s'", known, text);
}

void parse_variation(const option_entry *option, const char *text) {
    variation *vary = option->target;
    if (vary->option) usage_error("only one option can vary; run an ensemble for each value of another");
    char name[PK_NUMBER_LENGTH];
    const char *equals = cut_item(text + strspn(text, "-"), '=', name, sizeof name);
    for (int i = 0; equals && *equals && i < OPTION_COUNT; i++)
        if (strcmp(name, OPTIONS[i].name) == 0) vary->option = &OPTIONS[i];
    if (!vary->option) refuse_variation(text);
    option_entry list = *option;
    list.target = &vary->values;
    parse_number_list(&list, equals + 1);
    for (int32_t i = 0; vary->option->place == NO_PLACE && i < vary->values.count; i++)
        vary->values.values[i] = fmin(round(vary->values.values[i]), PK_MAX_POINTS);
}

const char *name_of_varied(const variation *vary) { return vary->option->name; }

double *varied_number(const variation *vary, pk_flock_options *options) {
    return vary->option->place == NO_PLACE ? NULL : (double *)((char *)options + vary->option->place);
}

void check_variation(const variation *vary, pk_model model) {
    if (vary->option && !(vary->option->models & 1U << model))
        usage_error("--model %s has no %s to vary", model == PK_VICSEK ? "vicsek" : "boids", vary->option->name);
}
