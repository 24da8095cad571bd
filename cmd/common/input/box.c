/* Finds the side of a file's box that each coordinate runs along, and settles the box of a search. */
#include "box.h"

periodic_side side_along(const pk_reader *reader, int axis) {
    const pk_file_box *box = pk_reader_box(reader);
    const char *name = pk_reader_column(reader, pk_reader_coordinate(reader, axis));
    int along = box && name ? choice_place("x|y|z", name) : -1;
    if (along < 0 || !box->periodic[along]) return (periodic_side){0, 0};
    return (periodic_side){box->low[along], box->side[along]};
}

/* A sheared box's sides say nothing, and may even be 0. */
bool has_periodic_box(const pk_reader *reader) {
    const pk_file_box *box = pk_reader_box(reader);
    for (int axis = 0; box && axis < pk_reader_shape(reader).dims; axis++) {
        int along = choice_place("x|y|z", pk_reader_column(reader, pk_reader_coordinate(reader, axis)));
        if (along >= 0 && box->periodic[along] && (box->sheared || box->side[along] > 0)) return true;
    }
    return false;
}

/* ---- The box of a search ---- */

void parse_period(const option_entry *option, const char *text) {
    box_lengths *period = option->target;
    period->count = 0;
    for (;;) {
        char number[64];
        const char *end = cut_item(text, ',', number, sizeof number);
        if (period->count == PK_MAX_DIMS || !end) usage_error("--period is too long");
        option_entry one = *option;
        one.target = &period->lengths[period->count++];
        parse_real(&one, number);
        if (!*end) return;
        text = end + 1;
    }
}

static bool is_turned_off(const box_lengths *period) {
    for (int axis = 0; axis < period->count; axis++)
        if (period->lengths[axis] > 0) return false;
    return period->count > 0;
}

bool spread_period(box_lengths *period, int dims) {
    if (period->count > 1 && dims > 0 && period->count != dims)
        usage_error("--period has %d lengths, but the points have %d dimension%s", period->count, dims,
                    dims == 1 ? "" : "s");
    for (int axis = 1; period->count == 1 && axis < dims; axis++) period->lengths[axis] = period->lengths[0];
    return !is_turned_off(period);
}

void refuse_shear(const pk_reader *input) {
    if (!has_periodic_box(input) || !pk_reader_box(input)->sheared) return;
    fail(EXIT_BAD_INPUT, "%s: the periodic box is sheared, and a search needs a rectangular one; --period 0 ignores it",
         pk_reader_name(input));
}

void settle_box(box_lengths *period, const pk_reader *input) {
    int dims = pk_reader_shape(input).dims;
    if (!spread_period(period, dims)) return;
    refuse_shear(input);
    if (period->count > 0 || !has_periodic_box(input)) return;
    for (int axis = 0; axis < dims; axis++) period->lengths[axis] = side_along(input, axis).length;
    period->count = dims;
}
