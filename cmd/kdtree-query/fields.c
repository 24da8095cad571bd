/* The table of fields, and the parser of --print. */
#include "fields.h"

#include <stdlib.h>
#include <string.h>

static const field_description FIELDS[FIELD_KINDS] = {
    [ROWS] = {"rows", OF_LISTS, .headers = {"row"}},
    [DISTANCES] = {"distances", OF_LISTS, .headers = {"distance"}},
    [POINTS] = {"points", .source = OF_LISTED_ROWS},
    [PAYLOAD] = {"payload", .source = OF_LISTED_ROWS},
    [COUNT] = {"count", OF_DISTANCES, PK_NEIGHBOUR_COUNT, {"count"}},
    [KTH] = {"kth", OF_DISTANCES, PK_LAST_DISTANCE, {"kth"}},
    [MEAN] = {"mean", OF_DISTANCES, PK_MEAN_DISTANCE, {"mean"}},
    [MEAN_SQUARE] = {"mean-square", OF_DISTANCES, PK_MEAN_SQUARED_DISTANCE, {"mean_square"}},
    [GROUP] = {"group", OF_GROUPS, .headers = {"group"}},
    [NORMAL] = {"normal", OF_SHAPES, PK_NORMAL_X, {"nx", "ny", "nz"}},
    [CURVATURE] = {"curvature", OF_SHAPES, PK_CURVATURE, {"curvature"}},
    [LINEARITY] = {"linearity", OF_SHAPES, PK_LINEARITY, {"linearity"}},
    [PLANARITY] = {"planarity", OF_SHAPES, PK_PLANARITY, {"planarity"}},
    [VERTICALITY] = {"verticality", OF_SHAPES, PK_VERTICALITY, {"verticality"}},
    [PLANE_DISTANCE] = {"plane-distance", OF_SHAPES, PK_PLANE_DISTANCE, {"plane_distance"}},
    [MEAN_OF_COLUMN] = {"mean:COLUMN", OF_VALUES, PK_MEAN_VALUE, {"mean"}},
    [IDW_OF_COLUMN] = {"idw:COLUMN", OF_VALUES, PK_WEIGHTED_VALUE, {"idw"}},
    [MODE_OF_COLUMN] = {"mode:COLUMN", OF_VALUES, PK_COMMONEST_VALUE, {"mode"}},
};

void add_field(field_list *fields, field_kind kind, const char *column) {
    if (fields->count == MOST_FIELDS) usage_error("--print takes at most %d fields", MOST_FIELDS);
    print_field *field = &fields->items[fields->count++];
    *field = (print_field){kind, &FIELDS[kind], column ? copy_of(column) : NULL, fields->figure_count, 0};
    for (int part = 0; part < MOST_PARTS && !(field->is->source & PER_NEIGHBOUR); part++)
        field->figure_count += field->is->headers[part] != NULL;
    fields->figure_count += field->figure_count;
    fields->sources |= field->is->source;
}

static _Noreturn void refuse_field(const char *text) {
    char known[FIELD_KINDS * sizeof "plane-distance|"];
    char *end = known;
    for (int kind = 0; kind < FIELD_KINDS; kind++) end = stpcpy(stpcpy(end, kind ? "|" : ""), FIELDS[kind].name);
    usage_error("each field of --print must be one of %s, not '%s'", known, text);
}

/* What is compared ends with the colon, if there is one, and otherwise with the NUL. */
static void parse_field(field_list *fields, const char *text) {
    size_t length = strcspn(text, ":");
    const char *column = text[length] ? text + length + 1 : NULL;
    for (int kind = 0; kind < FIELD_KINDS; kind++) {
        if (strncmp(text, FIELDS[kind].name, length + 1) != 0 || (column && !*column)) continue;
        add_field(fields, (field_kind)kind, column);
        return;
    }
    refuse_field(text);
}

/* A later --print replaces an earlier one, as with any option. */
void parse_fields(const option_entry *option, const char *text) {
    field_list *fields = option->target;
    free_fields(fields);
    while (text) {
        char item[1024];
        const char *end = cut_item(text + strspn(text, " "), ',', item, sizeof item);
        if (!end) refuse_field(text);
        parse_field(fields, item);
        text = *end ? end + 1 : NULL;
    }
}

void free_fields(field_list *fields) {
    for (int i = 0; i < fields->count; i++) free(fields->items[i].column);
    *fields = (field_list){0};
}

bool has_field(const field_list *fields, field_kind kind) {
    for (int i = 0; i < fields->count; i++)
        if (fields->items[i].kind == kind) return true;
    return false;
}

const print_field *field_from(const field_list *fields, unsigned sources) {
    for (int i = 0; i < fields->count; i++)
        if (fields->items[i].is->source & sources) return &fields->items[i];
    return NULL;
}
