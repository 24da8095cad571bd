/* Finds which of one input's coordinates is which of another's. */
#include "matching.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "inputs.h"

enum { MOST_LISTED = 8, LONGEST_LISTED = 24 };

axis_names name_axes_of(const pk_reader *reader, int dims) {
    axis_names axes = {.reader = reader, .file = pk_reader_name(reader), .dims = dims};
    if (dims == 0 || !pk_reader_has_names(reader)) return axes;
    axes.names = allocate((size_t)dims, sizeof *axes.names);
    bool has_name = false;
    for (int axis = 0; axis < dims; axis++) {
        axes.names[axis] = pk_reader_column(reader, pk_reader_coordinate(reader, axis));
        has_name |= *axes.names[axis] != '\0';
    }
    if (has_name) return axes;
    free((void *)axes.names);
    axes.names = NULL;
    return axes;
}

bool look_made_up(const axis_names *axes) {
    for (int axis = 0; axes->names && axis < axes->dims; axis++) {
        char name[PK_NUMBER_LENGTH];
        pk_name_axis(axis, axes->dims, name);
        if (strcmp(name, axes->names[axis]) != 0) return false;
    }
    return axes->names != NULL;
}

/* ---- Pairing names ---- */

typedef int name_comparer(const char *, const char *);

/* Pairs the axes that are still single. Columns that share a name pair up in their order. */
static void pair_names(const axis_names *first, const axis_names *second, name_comparer *compare, int *order,
                       bool *taken) {
    for (int axis = 0; axis < first->dims; axis++)
        for (int other = 0; order[axis] < 0 && other < second->dims; other++) {
            if (taken[other] || compare(first->names[axis], second->names[other]) != 0) continue;
            order[axis] = other;
            taken[other] = true;
        }
}

/* Gives, for each of the first input's axes, the second's axis of that name; or NULL unless all have one. */
static int *find_same_names(const axis_names *first, const axis_names *second) {
    if (!first->names || !second->names || first->dims != second->dims) return NULL;
    int *order = allocate((size_t)first->dims, sizeof *order);
    bool taken[PK_MAX_DIMS] = {false};
    for (int axis = 0; axis < first->dims; axis++) order[axis] = -1;
    pair_names(first, second, strcmp, order, taken); /* the same letter case wins over another */
    pair_names(first, second, strcasecmp, order, taken);
    for (int axis = 0; axis < first->dims; axis++) {
        if (order[axis] >= 0) continue;
        free(order);
        return NULL;
    }
    return order;
}

static bool share_a_name(const axis_names *first, const axis_names *second) {
    for (int axis = 0; first->names && second->names && axis < first->dims; axis++)
        for (int other = 0; *first->names[axis] && other < second->dims; other++)
            if (strcasecmp(first->names[axis], second->names[other]) == 0) return true;
    return false;
}

/* ---- Matching ---- */

typedef struct {
    char text[MOST_LISTED * (LONGEST_LISTED + 1) + sizeof ",..."];
} name_list;

static name_list list_names(const axis_names *axes) {
    name_list list = {""};
    for (int axis = 0; axis < axes->dims && axis <= MOST_LISTED; axis++) {
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%.*s", axis ? "," : "", LONGEST_LISTED,
                 axis < MOST_LISTED ? axes->names[axis] : "...");
    }
    return list;
}

/* A table may have x, y and z beside the columns that the other input is about, and those would be taken. */
static void refuse_passed_over(const axis_names *table, const axis_names *other, const char *option) {
    if (!table->names || !other->names) return;
    for (int axis = 0; axis < other->dims; axis++)
        if (!has_column_named(table->reader, other->names[axis])) return;
    fail(EXIT_BAD_INPUT,
         "the coordinates of %s are %s, but it also has %s, which are those of %s; %s says which columns match",
         table->file, list_names(table).text, list_names(other).text, other->file, option);
}

int *match_axes(const axis_names *first, const axis_names *second, bool has_chosen, const char *option) {
    int *order = find_same_names(first, second);
    if (!order && !has_chosen) {
        if (share_a_name(first, second))
            fail(EXIT_BAD_INPUT, "the coordinates of %s are %s, but those of %s are %s; %s says which columns match",
                 first->file, list_names(first).text, second->file, list_names(second).text, option);
        refuse_passed_over(first, second, option);
        refuse_passed_over(second, first, option);
    }
    for (int axis = 0; order && axis < first->dims; axis++)
        if (order[axis] != axis) return order;
    free(order);
    return NULL;
}

pk_points reorder_axes(const pk_points *points, const int *order, reusable *storage) {
    size_t size = pk_type_size(points->type);
    char *values = reuse(storage, (size_t)points->count, (size_t)points->dims * size);
    pk_points copy = {values, points->count, points->dims, points->type, (size_t)points->dims * size};
    for (int64_t row = 0; row < points->count; row++) {
        const char *point = point_at(points, row);
        for (int axis = 0; axis < points->dims; axis++) {
            memcpy(values, point + (size_t)order[axis] * size, size);
            values += size;
        }
    }
    return copy;
}
