/* The fields of --print, and what each needs. */
#pragma once

#include "common/tool.h"

typedef enum {
    ROWS,
    DISTANCES,
    POINTS,
    PAYLOAD,
    COUNT,
    KTH,
    MEAN,
    MEAN_SQUARE,
    GROUP,
    NORMAL,
    CURVATURE,
    LINEARITY,
    PLANARITY,
    VERTICALITY,
    PLANE_DISTANCE,
    MEAN_OF_COLUMN,
    IDW_OF_COLUMN,
    MODE_OF_COLUMN,
    FIELD_KINDS
} field_kind;

/* What a field is made from. Each is a bit, so that several can be asked about at once. */
typedef enum {
    OF_LISTS = 1,       /* a value for each neighbour: its row or its distance */
    OF_LISTED_ROWS = 2, /* or something from its row */
    OF_DISTANCES = 4,   /* the rest are figures, of which a query has one */
    OF_GROUPS = 8,
    OF_SHAPES = 16,
    OF_VALUES = 32,

    PER_NEIGHBOUR = OF_LISTS | OF_LISTED_ROWS,
    FROM_SEARCH = PER_NEIGHBOUR | OF_DISTANCES | OF_SHAPES | OF_VALUES,
    FROM_ALL_POINTS = OF_LISTED_ROWS | OF_SHAPES | OF_VALUES /* any row may be needed, so they cannot work in parts */
} field_source;

enum { MOST_FIELDS = 64, MOST_PARTS = 3, MOST_FIGURES = MOST_FIELDS * MOST_PARTS };

typedef struct {
    const char *name; /* in --print */
    field_source source;
    pk_figure_kind figure;           /* the first, if it has any from the library; the others follow that */
    const char *headers[MOST_PARTS]; /* of its columns, unless they come from the input */
} field_description;

typedef struct {
    field_kind kind;
    const field_description *is;
    char *column; /* what follows the colon, or NULL */
    /* Its places among a batch's figures. A field that has a value for each neighbour has none. */
    int first_figure, figure_count;
} print_field;

typedef struct {
    print_field items[MOST_FIELDS];
    int count, figure_count;
    unsigned sources;
} field_list;

option_parser parse_fields; /* field_list */
void add_field(field_list *fields, field_kind kind, const char *column);
void free_fields(field_list *fields);

bool has_field(const field_list *fields, field_kind kind);
/* The first that is made from any of these, or NULL. */
const print_field *field_from(const field_list *fields, unsigned sources);
