/* pointkit: exact k-d trees, k-means and boids that give the same bytes on every GPU and CPU.
 *
 * Every function that can fail returns a pk_status and leaves its reason in pk_message(). The library never prints or
 * exits, and has no global state. A context, with all that was made from it, serves one thread at a time.
 *
 * With a GPU context, the points and result arrays of the algorithms may each lie in host or device memory. Work goes
 * on the context's stream and is complete when the call returns. A call leaves the calling thread's current CUDA device
 * as it found it. Files are read into and written from host memory.
 *
 * Structs that begin with `size` may grow in later releases: start from their PK_..._INIT value. */
#ifndef POINTKIT_H
#define POINTKIT_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PK_VERSION "0.1.0"
#define PK_MAX_POINTS INT32_MAX
#define PK_MAX_DIMS 4096

/* The version of the library that is linked, as PK_VERSION was when it was built. */
const char *pk_version(void);

/* ---- Contexts ---- */

typedef enum {
    PK_OK,
    PK_BAD_INPUT,    /* the data or file cannot be used */
    PK_BAD_ARGUMENT, /* the call or an option makes no sense */
    PK_IO_ERROR,
    PK_CLOSED_PIPE, /* nobody reads the output any more */
    PK_NO_DEVICE,
    PK_NO_MEMORY,
    PK_DEVICE_ERROR,
    PK_OTHER_RANK /* of the team has failed */
} pk_status;

typedef enum { PK_CPU, PK_GPU } pk_device;

/* Processes that MPI has started together. A call on a context with a team is made by all of its ranks, each with its
 * share of the points: consecutive rows, in the order of the ranks. Only the thread that joined may make such calls. */
typedef struct pk_team pk_team;

/* Gives NULL, which is a team of one, in a process that runs alone. Starts MPI if nobody has. Gives PK_BAD_ARGUMENT in
 * one of several launched tasks that cannot reach the others: the build has no MPI, or the launcher is not its own. */
pk_status pk_team_join(pk_team **team);
int32_t pk_team_rank(const pk_team *team);
int32_t pk_team_size(const pk_team *team);
/* A rank that cannot go on, in a call or between calls, must come here with a failure other than 0; the calls of the
 * others then give PK_OTHER_RANK. Returns the failure of the lowest rank that has one, and that rank; or 0. */
int32_t pk_team_agree(pk_team *team, int32_t failure, int32_t *rank);
void pk_team_leave(pk_team *team);

typedef struct {
    size_t size;
    pk_device device;
    int32_t gpu;     /* CUDA device number; -1 deals a machine's GPUs out to the ranks on it */
    int32_t threads; /* CPU threads; 0 means the cores that the process may use, or a rank's share of them */
    void *stream;    /* a cudaStream_t; NULL is the default stream */
    size_t memory;   /* unless 0, the most bytes of data to hold on the host, and on a GPU; work is done in parts */
    pk_team *team;
} pk_context_options;
#define PK_CONTEXT_OPTIONS_INIT                                                                                        \
    { sizeof(pk_context_options), PK_CPU, 0, 0, NULL, 0, NULL }

typedef struct pk_context pk_context;

/* Sets *context even on failure, so that pk_message() can say why. Destroy it either way. */
pk_status pk_context_create(const pk_context_options *options, pk_context **context);
/* Destroy the context's trees, flocks, readers and writers first. NULL is allowed, as in every destroy and close. */
void pk_context_destroy(pk_context *context);
/* One line on the latest failure. */
const char *pk_message(const pk_context *context);
/* "cpu", or the GPU's model name. After a GPU has failed to start, it is empty only if there is none. */
const char *pk_device_name(const pk_context *context);
int32_t pk_thread_count(const pk_context *context);
/* The most scratch memory, in bytes, that the latest algorithm call held at once. The context keeps scratch for
 * reuse, so a call that repeats an earlier one's sizes allocates nothing. */
size_t pk_scratch_peak(const pk_context *context);
/* Frees the scratch that the context keeps for reuse. */
void pk_release_scratch(pk_context *context);

/* The name of the path that the latest search or clustering took, or "". Every path gives the same answers. */
const char *pk_last_path(const pk_context *context);

/* The bytes that a call could still take: under the context's cap, on the CPU under the cgroup's limit, and on a GPU of
 * what it has free. */
size_t pk_memory_left(pk_context *context);

enum { PK_EVERY_RANK = -1 };
/* Copies bytes in host memory from one rank to another, or to every other. All ranks call this. */
pk_status pk_team_pass(pk_context *context, int32_t from, int32_t to, void *data, size_t bytes);

/* Memory on the context's device, for callers that keep data there without using CUDA themselves. */
pk_status pk_allocate(pk_context *context, size_t bytes, void **memory);
void pk_release(pk_context *context, void *memory);
/* Copies between any two of host memory and the context's device. */
pk_status pk_copy(pk_context *context, void *to, const void *from, size_t bytes);

/* ---- Points ---- */

/* Float points are computed with in single precision, the others in double. Distances and centres come back in that
 * working precision. */
typedef enum {
    PK_FLOAT,
    PK_DOUBLE,
    PK_INT32,
    PK_INT64, /* this and the rest are for the columns of a table, never for points */
    PK_TEXT,  /* each value is a const char * */
    PK_INT8,
    PK_UINT8,
    PK_INT16,
    PK_UINT16,
    PK_UINT32,
    PK_UINT64
} pk_type;

size_t pk_type_size(pk_type type);

/* Coordinates must be finite and small enough for squared distances not to overflow; this is checked. */
typedef struct {
    const void *data; /* the first coordinate of the first point; a point's coordinates are adjacent */
    int64_t count;
    int32_t dims;
    pk_type type;
    size_t stride; /* bytes from one point to the next, a multiple of the type's size; 0 means packed */
} pk_points;

/* The largest size that a coordinate may have, if squared distances are not to overflow. */
double pk_coordinate_limit(pk_type type, int32_t dims);
/* The least size among the coordinates that are not zero, or 0 if all are, and the greatest. They tell whether single
 * precision can hold the squared distances. A NaN counts as greater than any number. */
pk_status pk_find_magnitudes(pk_context *context, const pk_points *points, double *least, double *greatest);

/* Points that need not fit in memory: the library fetches them a part at a time, as often as it has to. */
typedef struct {
    size_t size;
    int64_t count; /* of this rank's share, which may exceed PK_MAX_POINTS */
    int32_t dims;
    pk_type type;     /* PK_FLOAT or PK_DOUBLE */
    int32_t weighted; /* if set, a row ends with one more number, its weight */
    /* Writes rows of the share, packed, into host memory. It may run on another thread. Gives NULL, or why it failed.
     */
    const char *(*fetch)(void *user, int64_t first, int64_t count, void *rows);
    void *user;
} pk_feed;
#define PK_FEED_INIT                                                                                                   \
    { sizeof(pk_feed), 0, 3, PK_FLOAT, 0, NULL, NULL }

typedef enum { PK_UNIFORM, PK_CLUSTERED, PK_SCAN, PK_MIXTURE } pk_distribution;

typedef struct {
    size_t size;
    pk_distribution distribution;
    int32_t dims;  /* a scan has 3 */
    int32_t blobs; /* of a clustered or mixture distribution */
    pk_type type;  /* PK_FLOAT or PK_DOUBLE */
    uint64_t seed; /* random seed; the clusters stay in the same places */
} pk_generate_options;
#define PK_GENERATE_OPTIONS_INIT                                                                                       \
    { sizeof(pk_generate_options), PK_UNIFORM, 3, 1000, PK_FLOAT, 0 }

/* Writes rows first to first + count - 1 of an endless random point set, packed, into host memory. */
pk_status pk_generate(pk_context *context, const pk_generate_options *options, int64_t first, int64_t count,
                      void *points);

/* ---- Metrics ---- */

typedef enum {
    PK_EUCLIDEAN,
    PK_COSINE,      /* 1 - the cosine of the angle between two points, neither of which may be all zeros */
    PK_GREAT_CIRCLE /* along a sphere. A point is a longitude and then a latitude, in degrees. */
} pk_metric_kind;

#define PK_EARTH_RADIUS 6371008.8 /* the mean one, in metres */

typedef struct {
    pk_metric_kind kind;
    double sphere; /* its radius, in the unit of great-circle distances */
} pk_metric;
#define PK_METRIC_INIT                                                                                                 \
    { PK_EUCLIDEAN, PK_EARTH_RADIUS }

/* Both other metrics rise with the chord: the straight line between two directions, which are vectors of length 1. So
 * a tree or a forest serves them if it is made of directions, and is asked about directions and chords. Calls that take
 * both points and a metric do this by themselves. */

/* The count, dims, type and stride of the points' directions. Those of places on a sphere are three doubles. */
pk_points pk_shape_of_directions(const pk_metric *metric, const pk_points *points);
/* Writes them, packed. */
pk_status pk_find_directions(pk_context *context, const pk_metric *metric, const pk_points *points, void *directions);
/* The radius for a search among directions of this type, which finds just those at this distance or less. */
double pk_chord_within(const pk_metric *metric, pk_type type, double distance);
/* Replaces the chords that a search has found by distances. Infinite ones stay so. */
pk_status pk_measure_chords(pk_context *context, const pk_metric *metric, pk_type type, void *chords, int64_t count);
/* The longitude and latitude that a vector points to. */
void pk_place_of_direction(const double direction[3], double degrees[2]);

/* A feed of the directions of another feed's points. Any weights pass through. */
typedef struct {
    pk_feed directions, source;
    pk_metric metric;
} pk_direction_feed;

/* Fills in `adapter`, which must then stay where it is, and returns its feed. Under PK_EUCLIDEAN it returns `source`.
 */
const pk_feed *pk_feed_directions(const pk_metric *metric, const pk_feed *source, pk_direction_feed *adapter);

/* ---- Tables ---- */

/* One value for each row. A binary format gives PK_TEXT the type that all its cells need, so it holds the records back
 * until the writer is committed. */
typedef struct {
    const char *name;
    pk_type type;
    const void *data;
    size_t stride;   /* bytes from one value to the next */
    int32_t as_text; /* if set, each value is a const char * that spells a number of the type, as a text file did */
} pk_column;

/* What a LAS or LAZ file says about all its points: its version, scales, coordinate system and so on. */
typedef struct pk_file_header pk_file_header;

/* Rows as their file stored them, so that a writer of that format can give them back unchanged. */
typedef struct {
    const pk_file_header *header; /* NULL if there is no origin; it lasts as long as the reader */
    const void *records;          /* one for each row, packed */
    size_t record_bytes;
} pk_origin;

/* The rows of a file: the columns that travel with its points, and which rows have a point. An invalid row has none,
 * because its coordinates are missing, but it keeps its place and its other values. */
typedef struct {
    int64_t count; /* of all rows, the invalid ones too */
    const pk_column *columns;
    int32_t column_count;
    const int64_t *invalid_rows; /* in rising order */
    int64_t invalid_count;
    pk_origin origin; /* see keep_origin in pk_read_options */
} pk_table;
#define PK_TABLE_INIT                                                                                                  \
    {                                                                                                                  \
        0, NULL, 0, NULL, 0, { NULL, NULL, 0 }                                                                         \
    }

/* The row that a point stands in. Points are numbered among the valid rows. */
int64_t pk_row_of_point(const pk_table *table, int64_t point);
/* Makes a table of these rows, in this order; or of the first `count` valid ones if `rows` is NULL. Its text and names
 * are still those of the first table. With `with_missing`, a negative row gives empty cells, and so every column is
 * text and there is no origin. Otherwise the rows keep theirs. */
pk_status pk_table_pick(pk_context *context, const pk_table *table, const int64_t *rows, int64_t count,
                        int32_t with_missing, pk_table **picked);
void pk_table_destroy(pk_table *picked);
/* Reads a column as numbers. An empty cell, or a mark such as NA, is NaN. So is any other word, and the first row that
 * has one is returned; otherwise -1. */
int64_t pk_column_numbers(const pk_context *context, const pk_column *column, int64_t count, double *numbers);

/* ---- k-d trees ---- */

typedef enum {
    PK_BALANCED, /* left-balanced and complete, in level order: the children of node i are 2i + 1 and 2i + 2 */
    PK_SPATIAL   /* cells halved in space, with tight boxes: the faster one to search */
} pk_layout;

typedef enum {
    PK_CYCLE, /* the split dimension is depth mod dims */
    PK_WIDEST /* the widest side of the bounding box as cut by the node's ancestors; ties go to the lower dimension */
} pk_split;

/* How much scratch memory a balanced tree is built with. The tree is the same. */
typedef enum {
    PK_FAST,    /* whatever is fastest */
    PK_LEAN,    /* one 32-bit integer a point */
    PK_IN_PLACE /* none */
} pk_builder;

#define PK_MAX_LEAF 4096

typedef struct {
    size_t size;
    pk_layout layout;
    pk_split split;     /* of a balanced tree */
    int32_t leaf;       /* the most points in a leaf of a spatial tree */
    pk_builder builder; /* of a balanced tree */
} pk_tree_options;
#define PK_TREE_OPTIONS_INIT                                                                                           \
    { sizeof(pk_tree_options), PK_SPATIAL, PK_CYCLE, 64, PK_FAST }

typedef struct pk_tree pk_tree;

/* Builds a tree over its own copy of the points. Equal coordinates are ordered by row, so the tree is unique. */
pk_status pk_tree_build(pk_context *context, const pk_points *points, const pk_tree_options *options, pk_tree **tree);
void pk_tree_destroy(pk_tree *tree);

/* An integer in each of an array of structs, or a plain array of integers. */
typedef struct {
    void *data; /* the first one */
    size_t stride;
    int32_t bytes; /* 1, 2 or 4 */
} pk_field_array;

#define PK_NO_OFFSET SIZE_MAX

typedef struct {
    size_t size;
    pk_split split;
    pk_builder builder; /* PK_FAST takes scratch for a copy of the structs, and for a tree of their points */
    /* Of the first coordinate within a struct. Set it, even to 0, if a struct holds more than its coordinates. */
    size_t coordinate_offset;
    /* Optional, and for equal coordinates only: distinct 4-byte numbers that travel with the structs, inside them or
     * not, and order those. With the rows here, the tree is pk_tree_build()'s. Without, the structs' bytes decide. */
    pk_field_array ids;
    pk_field_array axes; /* where PK_WIDEST writes each node's split dimension, inside the structs or not */
} pk_arrange_options;
#define PK_ARRANGE_OPTIONS_INIT                                                                                        \
    {                                                                                                                  \
        sizeof(pk_arrange_options), PK_CYCLE, PK_LEAN, PK_NO_OFFSET, {NULL, 0, 0}, { NULL, 0, 0 }                      \
    }

/* Reorders the caller's own structs, where they lie, into a balanced tree for pointkit_search.cuh. A struct is the
 * points' whole stride, and with a GPU context they must be in device memory. In C++, pk::arrange() fills in the
 * points and the options from the struct's type. */
pk_status pk_tree_arrange(pk_context *context, const pk_points *points, const pk_arrange_options *options);

/* The box that a simulation's file records, along the columns named x, y and z. */
typedef struct {
    double low[3], side[3];
    int32_t periodic[3];
    int32_t sheared; /* if set, the box is not rectangular, and its sides are no periods */
} pk_file_box;

/* A tree as plain arrays in host memory: what a tree file holds. */
typedef struct {
    size_t size;
    pk_layout layout;
    pk_split split;
    int32_t leaf;
    pk_points points;         /* in tree order, float or double */
    const int32_t *rows;      /* each point's row in the input: every number below the count, once */
    const int32_t *axes;      /* each node's split dimension under PK_WIDEST, otherwise NULL */
    const double *low, *high; /* the bounding box; zeros when there are no points */
    const uint16_t *depths;   /* of a spatial tree's split before each point; without them, importing sorts again */
    /* These three are for files alone: a tree neither takes nor gives them. */
    const char *const *names; /* of the coordinates, or NULL */
    pk_table table;           /* the input's rows in their own order, with the payload as columns */
    const pk_file_box *box;   /* that the input recorded, or NULL */
} pk_tree_image;
#define PK_TREE_IMAGE_INIT                                                                                             \
    {                                                                                                                  \
        sizeof(pk_tree_image), PK_BALANCED, PK_CYCLE, 0, {NULL, 0, 0, PK_FLOAT, 0}, NULL, NULL, NULL, NULL, NULL,      \
            NULL, PK_TABLE_INIT, NULL                                                                                  \
    }

/* The arrays belong to the tree and last as long as it does. */
pk_status pk_tree_export(pk_tree *tree, pk_tree_image *image);
/* Copies an image onto the context's device. One that is not a valid tree is refused. */
pk_status pk_tree_import(pk_context *context, const pk_tree_image *image, pk_tree **tree);
/* The same, in the working precision `type`: the image's own, or PK_DOUBLE. Widening moves no point, so the order
 * holds. */
pk_status pk_tree_import_as(pk_context *context, const pk_tree_image *image, pk_type type, pk_tree **tree);

/* Every traversal gives the same answers. */
typedef enum {
    PK_ANY_TRAVERSAL, /* the fastest: it may add a spatial tree to a balanced one, or compare all pairs */
    PK_STACK,         /* skips a cell by the distance to its splitting plane */
    PK_STACK_FREE,    /* prunes like PK_STACK, but needs no stack; only for balanced trees */
    PK_CCT            /* skips a cell by the distance to its closest point */
} pk_traversal;

typedef enum { PK_ANY_CANDIDATES, PK_SORTED_LIST, PK_HEAP } pk_candidates;

typedef struct {
    size_t size;
    int32_t k;
    int64_t self_from;    /* unless negative, query i is the tree's row self_from + i, and leaves that row out */
    double radius;        /* only points at this distance or less count; it is rounded to the tree's precision */
    double eps;           /* without a radius, allows each of the k distances to be 1 + eps times the true one */
    const double *period; /* NULL, or for each dimension the length of a periodic box; 0 leaves it open */
    pk_traversal traversal;
    pk_candidates candidates;
    const char *path; /* NULL lets the library choose. A name forces that path, and fails if it cannot serve. */
} pk_search_options;
#define PK_SEARCH_OPTIONS_INIT                                                                                         \
    { sizeof(pk_search_options), 1, -1, HUGE_VAL, 0, NULL, PK_ANY_TRAVERSAL, PK_ANY_CANDIDATES, NULL }

/* Writes k rows and k Euclidean distances for each query: nearest first, equal distances by row, and (-1, infinity)
 * where there are too few points. Queries are converted to the tree's precision, which the distances have too. Either
 * array may be NULL. */
pk_status pk_tree_nearest(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t *rows,
                          void *distances);
/* The same answers as 64-bit rows and doubles, whatever the tree's precision. */
pk_status pk_tree_nearest_wide(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int64_t *rows,
                               double *distances);
/* Counts the points within the radius of each query. Here and below, k does not matter. */
pk_status pk_tree_count(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int32_t *counts);
/* Counts them too, and writes the running total from 0: a start for each query's list, and then where the last ends.
 * That last number is also written to `total`, which is in host memory. Either may be NULL. */
pk_status pk_tree_starts(pk_tree *tree, const pk_points *queries, const pk_search_options *options, int64_t *starts,
                         int64_t *total);
/* Lists them, as pk_tree_nearest() does: query i gets places starts[i] to starts[i + 1] - 1. */
pk_status pk_tree_within(pk_tree *tree, const pk_points *queries, const pk_search_options *options,
                         const int64_t *starts, int32_t *rows, void *distances);

typedef enum { PK_DISTANCES, PK_SQUARED_DISTANCES } pk_summand;

/* Counts them, and adds up the distances that pk_tree_within() would list, or their squares, without making the lists.
 * A sum is rounded only once, so it does not depend on the order of its terms. `farthest` gets the greatest of each
 * query's distances, or 0 if it has none. Any of the arrays may be NULL. */
pk_status pk_tree_sum(pk_tree *tree, const pk_points *queries, const pk_search_options *options, pk_summand summand,
                      int32_t *counts, double *sums, double *farthest);

#define PK_MAX_RADII 65536

/* Counts the pairs of a query and a point that lie within each of some radii, which replace that of the options. The
 * radii may come in any order, and both arrays are in host memory. Under `self_from` the queries must be those very
 * rows, and two points make two pairs. */
pk_status pk_tree_pairs(pk_tree *tree, const pk_points *queries, const pk_search_options *options, const double *radii,
                        int32_t radius_count, int64_t *pairs);
/* Friends of friends: labels each row by the group that chains of points within the radius link it to. Groups are
 * numbered by first appearance. pk_find_groups() offers more. */
pk_status pk_tree_groups(pk_tree *tree, const pk_search_options *options, int32_t *labels);

/* A forest gives a tree's answers for points that are too many for one. Ranks divide theirs in space, and a query
 * visits only those that could hold an answer. Points that do not fit are fetched and searched in parts, again for
 * every call, so large batches of queries pay. The feed must last as long as the forest. */
typedef struct pk_forest pk_forest;

pk_status pk_forest_create(pk_context *context, const pk_feed *feed, pk_forest **forest);
void pk_forest_destroy(pk_forest *forest);
/* As the calls on a tree, with rows counted over all ranks, and all arrays in host memory. Any rank may bring queries;
 * but for `self_from`, the options must be the same on all. */
pk_status pk_forest_nearest(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                            int64_t *rows, void *distances);
pk_status pk_forest_count(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                          int64_t *counts);
pk_status pk_forest_within(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                           const int64_t *starts, int64_t *rows, void *distances);
/* A query may have up to 2^32 points within its radius. */
pk_status pk_forest_sum(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                        pk_summand summand, int64_t *counts, double *sums, double *farthest);
/* Every rank gives the same radii, and gets the counts for all ranks' queries. */
pk_status pk_forest_pairs(pk_forest *forest, const pk_points *queries, const pk_search_options *options,
                          const double *radii, int32_t radius_count, int64_t *pairs);

/* ---- Planning a search's memory ---- */

/* A program that reads batches of queries, searches one batch while it writes the one before, and holds these. */
typedef struct {
    size_t size;
    /* The count over all ranks, dims and working type. Unless `data` is NULL, it holds them beside the tree. */
    pk_points points;
    const pk_tree_image *image; /* NULL, or a stored tree of the points */
    pk_table table;             /* of the points, or empty */
    const pk_search_options *options;
    int32_t within;            /* if set, it lists all within a radius, so the lists' lengths are unknown */
    int32_t values_per_answer; /* that it writes in the place of a neighbour's row, such as coordinates; or 0 */
    int32_t needs_one_tree;    /* if set, a forest is of no use to it */
    /* Unless 0, a cap on the data of the program and the library together. Give the context 3/4 of it. */
    size_t memory;
    int32_t on_gpu;            /* the tree will be on a GPU, even if the context that plans is not */
    int32_t figures_per_query; /* doubles that it keeps for each query, beside any lists */
} pk_search_job;
#define PK_SEARCH_JOB_INIT                                                                                             \
    { sizeof(pk_search_job), {NULL, 0, 3, PK_FLOAT, 0}, NULL, PK_TABLE_INIT, NULL, 0, 0, 0, 0, 0, 0 }

/* From the fastest to the one that needs least memory. */
typedef enum {
    PK_IMPORTED_TREE, /* pk_tree_import_as() */
    PK_BUILT_TREE,    /* pk_tree_build() */
    PK_FOREST         /* pk_forest_create() */
} pk_tree_source;

typedef struct {
    size_t size;
    pk_tree_source source;
    pk_tree_options build; /* for a tree that is built */
    double tree_memory;    /* if the job has a cap: the least one under which a tree can be built */
    int64_t batch_queries; /* to read at a time */
    int64_t call_queries;  /* of those, to search in one call */
    int64_t call_answers;  /* to list in one call of a search within a radius */
    int64_t slice_answers; /* to prepare for writing at a time; 0 means all of a call's */
} pk_search_plan;
#define PK_SEARCH_PLAN_INIT                                                                                            \
    { sizeof(pk_search_plan), PK_BUILT_TREE, PK_TREE_OPTIONS_INIT, 0, 0, 0, 0, 0 }

/* Chooses the fastest source for which the host and the device have room, and batches that are small enough for any. A
 * tree's size depends on how its points lie, so making it may still give PK_NO_MEMORY; then set the source to
 * PK_FOREST. */
pk_status pk_plan_search(pk_context *context, const pk_search_job *job, pk_search_plan *plan);
/* Call this once the plan's tree or forest has been made. It sizes the batches by the memory that is then left. */
pk_status pk_plan_batches(pk_context *context, const pk_search_job *job, pk_search_plan *plan);
/* One query's list cannot be divided among batches. Gives the least cap that a list of this length needs, or 0 if the
 * plan has room for it anyway. */
pk_status pk_plan_list(pk_context *context, const pk_search_job *job, const pk_search_plan *plan, int64_t length,
                       double *memory);

/* ---- Figures of neighbours ---- */

/* What can be worked out from a query's neighbours. A figure that does not exist is NaN, unless it says otherwise. */
typedef enum {
    PK_NEIGHBOUR_COUNT,
    /* These three are infinite without a neighbour, and the first also if the last of k places is empty. */
    PK_LAST_DISTANCE,
    PK_MEAN_DISTANCE,
    PK_MEAN_SQUARED_DISTANCE,

    /* Of the neighbours' values. Those that are NaN are left out. */
    PK_MEAN_VALUE,
    PK_WEIGHTED_VALUE,  /* by 1 / distance^2; if any neighbours are at distance 0, the mean of those */
    PK_COMMONEST_VALUE, /* ties go to the value that has the nearest neighbour */

    /* Of the neighbourhood in three dimensions: the neighbours and, under `self_from`, the query. Its covariance has
     * the eigenvalues a >= b >= c. The normal is the unit eigenvector of c; points on a line have none. */
    PK_CURVATURE, /* c / (a + b + c) */
    PK_LINEARITY, /* (a - b) / a */
    PK_PLANARITY, /* (b - c) / a */
    PK_NORMAL_X,
    PK_NORMAL_Y,
    PK_NORMAL_Z,
    PK_VERTICALITY,   /* 1 - |the normal's z| */
    PK_PLANE_DISTANCE /* of the query from the neighbourhood's plane, positive on the normal's side */
} pk_figure_kind;

typedef struct {
    pk_figure_kind kind;
    const double *values; /* for a figure of values: one for each point */
    double *results;      /* one for each query */
} pk_figure;

typedef struct {
    size_t size;
    const pk_figure *figures; /* in host memory, though their arrays need not be */
    int32_t figure_count;
    /* Those that are searched, by row. Only figures of neighbourhoods need their data, and those of values their count.
     */
    pk_points points;
    int32_t within; /* if set, the neighbours are all those within the search's radius, instead of its k nearest */
    /* In host memory: the position that normals are turned toward. If it is NULL, or lies in the plane, the last
     * component of a normal that is not 0 is positive. */
    const double *viewpoint;
    pk_metric metric; /* pk_tree_figures() measures the chords by this */
} pk_figure_options;
#define PK_FIGURE_OPTIONS_INIT                                                                                         \
    { sizeof(pk_figure_options), NULL, 0, {NULL, 0, 3, PK_FLOAT, 0}, 0, NULL, PK_METRIC_INIT }

/* Reduces each query's neighbours on the device, and never holds the lists of more than a batch. So only the figures
 * are copied back, and a large radius takes no more memory than a small one. */
pk_status pk_tree_figures(pk_tree *tree, const pk_points *queries, const pk_search_options *search,
                          const pk_figure_options *options);

/* As pk_tree_nearest() or pk_tree_within() wrote them. */
typedef struct {
    const int64_t *starts; /* NULL if each query has k places */
    const int32_t *rows;   /* figures of distances do not need them */
    const void *distances;
    pk_type type; /* of those */
} pk_neighbour_lists;

/* The same figures, from the lists that this search has given. */
pk_status pk_figures_of_lists(pk_context *context, const pk_neighbour_lists *lists, const pk_points *queries,
                              const pk_search_options *search, const pk_figure_options *options);

/* ---- Groups ---- */

/* A core point has at least `min_points` points within the search's radius, itself included. Chains of core points
 * within the radius make a group. Any other point joins the nearest core point within the radius, ties by row. That is
 * DBSCAN, and with 1 it is friends of friends. */
typedef struct {
    size_t size;
    int32_t min_points;
    int32_t min_size; /* smaller groups are dissolved */
    pk_metric metric;
} pk_group_options;
#define PK_GROUP_OPTIONS_INIT                                                                                          \
    { sizeof(pk_group_options), 1, 1, PK_METRIC_INIT }

/* Labels each point by its group, numbered by first appearance, or by -1 if it has none. Of the search, the radius and
 * the period count. `group_count` is in host memory, or NULL. */
pk_status pk_find_groups(pk_context *context, const pk_points *points, const pk_search_options *search,
                         const pk_group_options *options, int32_t *labels, int32_t *group_count);
/* The same, with the same results, in parts and on ranks. Rank 0 gets the labels of all ranks' points, of which there
 * may be PK_MAX_POINTS, in host memory. The others' `labels` are not used. */
pk_status pk_find_groups_feed(pk_context *context, const pk_feed *feed, const pk_search_options *search,
                              const pk_group_options *options, int32_t *labels, int32_t *group_count);

/* A row for each group or cluster. All its arrays are in host memory. */
typedef struct {
    size_t size;
    /* The caller sets these. */
    int32_t group_count;
    const int32_t *labels; /* one for each point: below the count, or negative for none */
    const double *period;  /* as in a search's options */
    const double *scales;  /* NULL, or what to divide each column by before distances are measured */
    pk_metric metric;
    /* The library fills these, which need room for each group. An empty one gets NaN and -1. */
    int64_t *sizes;
    /* Its mean position, dims each. In a periodic box that is taken across the faces, and lies beside the central row.
     * Under another metric it is the mean direction. */
    double *means;
    double *rms;           /* distance of its points from there */
    int64_t *central_rows; /* the nearest point, ties by row */
} pk_catalogue;
#define PK_CATALOGUE_INIT                                                                                              \
    { sizeof(pk_catalogue), 0, NULL, NULL, NULL, PK_METRIC_INIT, NULL, NULL, NULL, NULL }

/* Goes through the points two or three times, on the host, and without the other ranks. If the feed has weights, they
 * count in the means and the rms. */
pk_status pk_make_catalogue(pk_context *context, const pk_feed *feed, const pk_catalogue *catalogue);

/* ---- Filters ---- */

typedef enum {
    /* Keeps a point if its mean distance to the `neighbours` nearest others is at most the mean of those means, plus so
     * many sample standard `deviations`. If there are fewer others, it takes them all. */
    PK_OUTLIERS,
    PK_ISOLATED, /* keeps a point that has at least `neighbours` others within the `radius` */
    PK_VOXELS    /* of each cube floor(x / side), keeps the point nearest its centre, ties by row */
} pk_filter_rule;

typedef struct {
    size_t size;
    pk_filter_rule rule;
    int32_t neighbours;
    double deviations, radius, side;
    const double *period; /* as in a search's options; voxels do not wrap */
    pk_metric metric;     /* voxels are cubes in the coordinates as they are */
} pk_filter_options;
#define PK_FILTER_OPTIONS_INIT                                                                                         \
    { sizeof(pk_filter_options), PK_OUTLIERS, 16, 2, 1, 1, NULL, PK_METRIC_INIT }

/* Sets each point's flag in `kept` to 1 or 0. Under PK_VOXELS, `centroids` may be a packed array of dims doubles for
 * each point. A kept point then gets the mean position of its cube's points, and any other its own. */
pk_status pk_filter_points(pk_context *context, const pk_points *points, const pk_filter_options *options,
                           uint8_t *kept, double *centroids);

/* ---- k-means ---- */

/* Labels are numbered by first appearance, except that the last two starts keep their order. */
typedef enum {
    PK_INIT_BREATHING, /* clusters are split until there are k, and then split and merged while the error falls */
    PK_INIT_PLUS_PLUS, /* greedy k-means++ */
    PK_INIT_RANDOM,    /* k different rows */
    PK_INIT_FIRST,     /* the first k points */
    PK_INIT_GIVEN      /* the options' centres */
} pk_init;

/* How a GPU sums the means. The results are the same. */
typedef enum {
    PK_ANY_UPDATE, /* the fastest */
    PK_SCATTER,    /* atomics from each point */
    PK_GATHER,     /* a block for each mean */
    PK_REDUCE      /* by key, within each warp, without sorting */
} pk_update;

typedef struct {
    size_t size;
    int32_t k;
    pk_init init;
    uint64_t seed;
    int32_t restarts;       /* the run of least error wins; 0 lets the library choose */
    int32_t max_iterations; /* updates of the centres in one run */
    double tolerance;       /* on the centres' mean squared shift; negative means 1e-8 of the error per point, or under
                               breathing a gain of under 0.005% */
    pk_update update;
    int32_t cosine;      /* if set, points and centres are scaled to length 1: spherical k-means */
    int32_t standardize; /* if set, each column is divided by its standard deviation */
    int32_t silhouette;  /* if set, the result has one */
    /* NULL, or one for each point, in host or device memory. A point of weight 0 is labelled, but never a centre. */
    const double *weights;
    /* These are in host memory. */
    const double *scales; /* NULL, or what to divide each column by in the place of `standardize` */
    const void *centres;  /* k by dims, packed, in the working precision and the input's units */
    const char *path;     /* as in a search's options */
    /* If not 0, the points are clustered for every k up to this, sharing their set-up; see the result's `take_fit`. */
    int32_t last_k;
} pk_kmeans_options;
#define PK_KMEANS_OPTIONS_INIT                                                                                         \
    {                                                                                                                  \
        sizeof(pk_kmeans_options), 3, PK_INIT_BREATHING, 0, 0, 300, -1, PK_ANY_UPDATE, 0, 0, 0, NULL, NULL, NULL,      \
            NULL, 0                                                                                                    \
    }

typedef struct {
    size_t size;
    /* The caller sets these to its own arrays, or to NULL for what it does not want. */
    int32_t *labels; /* one for each point: its nearest centre, ties to the lower */
    void *centres;   /* k by dims, packed, in the working precision and the input's units */
    int64_t *sizes;  /* k counts of points; some are 0 when there are fewer distinct points than clusters */
    double *scales;  /* dims: what each column was divided by */
    /* The library sets these. */
    double sse;         /* the weighted sum of squared distances from the points to their centres, after any scaling */
    int32_t iterations; /* of Lloyd's iterations; under breathing, those over all the points after the last breath */
    int32_t converged;  /* 0 if max_iterations ended that */
    double silhouette;  /* the mean over a seeded sample of up to 4,000 points, without weights */
    /* For labels that are too many to hold, the caller may set these too. Rank 0 then gets all ranks', in order. */
    void (*take_labels)(void *user, const int32_t *labels, int64_t count);
    void *user;
    /* Under `last_k`, each rank calls this whenever the result has been filled, with its k. The arrays need room for
     * the last. To end the sweep, all ranks return 0. */
    int32_t (*take_fit)(void *user, int32_t k);
} pk_kmeans_result;
#define PK_KMEANS_RESULT_INIT                                                                                          \
    { sizeof(pk_kmeans_result), NULL, NULL, NULL, NULL, 0, 0, 0, 0, NULL, NULL, NULL }

/* Lloyd iterations. An empty cluster restarts at the point farthest from its centre. With PK_INIT_GIVEN and no
 * iterations, it only labels the points, of which there may then be fewer than k. */
pk_status pk_kmeans(pk_context *context, const pk_points *points, const pk_kmeans_options *options,
                    pk_kmeans_result *result);

/* The same, with the same results; the options' weights do not apply. */
pk_status pk_kmeans_feed(pk_context *context, const pk_feed *feed, const pk_kmeans_options *options,
                         pk_kmeans_result *result);

/* Each point's distance from the centre that its label names, or NaN if it names none. `scales` are NULL, or a
 * result's. All the arrays are in host memory. Spherical k-means of directions serves the great-circle metric. */
pk_status pk_distances_to_centres(pk_context *context, const pk_points *points, const pk_points *centres,
                                  const int32_t *labels, const pk_metric *metric, const double *scales,
                                  double *distances);

/* ---- Boids ---- */

/* A rule acts among boids strictly closer than its radius. */
typedef struct {
    double radius, weight;
} pk_rule;

typedef enum {
    PK_WRAP,     /* a coordinate beyond one face is set to the opposite face, and no boid sees across */
    PK_PERIODIC, /* a torus; no radius may exceed half a side */
    PK_REFLECT
} pk_boundary;

typedef enum {
    PK_BOIDS, /* cohesion, separation and alignment */
    /* Vicsek et al. (1995). A boid moves by `speed` along its heading. It then takes the heading of the summed headings
     * within `radius`, its own included, turned by up to half of `noise` radians. A start at rest gets a random
     * heading. The rules, `max_speed`, `dt`, `relative` and `fov` are not used. Studies usually take PK_PERIODIC. */
    PK_VICSEK
} pk_model;

/* How neighbours are found. The flock is the same. */
typedef enum {
    PK_ANY_METHOD, /* the fastest */
    PK_NAIVE,      /* all pairs */
    PK_SCATTERED,  /* a grid over sorted indices */
    PK_COHERENT    /* a grid, with the boids' data in cell order */
} pk_method;

typedef struct {
    size_t size;
    double extent; /* the box is [-extent, extent] in each dimension */
    pk_rule cohesion, separation, alignment;
    double max_speed, dt;
    int32_t dims;     /* 2 or 3 */
    int32_t relative; /* if set, alignment adds the neighbours' mean velocity less the boid's own */
    pk_boundary boundary;
    pk_method method;
    int32_t block;      /* CUDA threads: a multiple of 32 up to 1024, or 0 to let the library choose */
    double fov;         /* in degrees, about its heading, of what a moving boid sees */
    double noise;       /* each step adds a kick that is uniform in a ball of this radius */
    uint64_t seed;      /* a kick is a function of this, the boid's row and the step's number */
    int64_t first_step; /* the number of the start */
    /* Unless NULL, the box in the place of `extent`: the low and then the high face along each dimension in turn. */
    const double *faces;
    pk_model model;
    double speed, radius; /* of PK_VICSEK */
} pk_flock_options;
#define PK_FLOCK_OPTIONS_INIT                                                                                          \
    {                                                                                                                  \
        sizeof(pk_flock_options), 100, {5, 0.01}, {3, 0.1}, {5, 0.1}, 1, 0.2, 3, 0, PK_WRAP, PK_ANY_METHOD, 0, 360, 0, \
            0, 0, NULL, PK_BOIDS, 0.03, 1                                                                              \
    }

/* The figures that cost extra time, as bits. */
enum { PK_MEASURE_NEIGHBOURS = 1, PK_MEASURE_MILLING = 2, PK_MEASURE_GROUPS = 4, PK_MEASURE_NEAREST = 8 };

typedef struct {
    size_t size;
    double polarisation; /* the length of the mean heading: 1 if all fly alike. A boid at rest has none. */
    double mean_speed;
    double mean_neighbours; /* in view, and within the largest radius of a rule that has weight */
    int32_t measures;       /* the caller sets this; a figure that it leaves out is 0 */
    /* The length of the mean of r x v over unit vectors, with r from the centroid: 1 if all circle it. */
    double milling;
    double groups;  /* how many, by friends of friends at that largest radius */
    double nearest; /* the mean distance to the nearest other boid; NaN if there is none */
} pk_flock_figures;
#define PK_FLOCK_FIGURES_INIT                                                                                          \
    { sizeof(pk_flock_figures), 0, 0, 0, PK_MEASURE_NEIGHBOURS, 0, 0, 0 }

typedef struct pk_flock pk_flock;

/* Writes rows `first` to first + count - 1 of a random start into host memory: positions, uniform within the options'
 * extent, and drawn by their seed. */
pk_status pk_flock_scatter(pk_context *context, const pk_flock_options *options, int64_t first, int64_t count,
                           float *positions);
/* Starts from positions in the box (at rest), or from positions followed by velocities. A plane's boids may come with
 * a third dimension of zeros. The state is float. */
pk_status pk_flock_create(pk_context *context, const pk_points *start, const pk_flock_options *options,
                          pk_flock **flock);
/* This and pk_flock_create() give PK_BAD_INPUT for a flock that float cannot compute: one too far from the origin for
 * its time step, or with a boid far faster than the others. Its state can still be read, but not stepped further. */
pk_status pk_flock_step(pk_flock *flock, int64_t steps);
/* Writes x y z vx vy vz, or x y vx vy, for each boid that this rank started with, in that order. */
pk_status pk_flock_state(pk_flock *flock, float *state);
/* Of the present state. Counting the neighbours costs about as much as a step, and groups or nearest a few. */
pk_status pk_flock_measure(pk_flock *flock, pk_flock_figures *figures);
void pk_flock_destroy(pk_flock *flock);

/* Many runs, of which only the figures are kept. */
typedef struct {
    size_t size;
    int64_t run_count, steps;
    int32_t measures; /* as in pk_flock_figures */
    /* Changes the default options, and sets the start, in host memory. A start that has a count but no data is made by
     * pk_flock_scatter(). This is called more than once for a run, and from any thread. */
    void (*describe)(void *user, int64_t run, pk_flock_options *options, pk_points *start);
    void (*show_progress)(void *user, double share); /* NULL, or called on the caller's thread */
    void *user;
} pk_ensemble;
#define PK_ENSEMBLE_INIT                                                                                               \
    { sizeof(pk_ensemble), 0, 100, 0, NULL, NULL, NULL }

/* Gives each run the mean and the standard deviation of its figures over the second half of its steps. They are those
 * of the same run alone. Ranks divide the runs among them, as do the CPU's threads, and every rank gets all the
 * figures. A GPU steps the small runs all at once, unless there are `measures`. */
pk_status pk_run_ensemble(pk_context *context, const pk_ensemble *ensemble, pk_flock_figures *means,
                          pk_flock_figures *deviations);

/* ---- Reading files ---- */

typedef enum { PK_AS_STORED, PK_SINGLE_PRECISION, PK_DOUBLE_PRECISION } pk_precision;

/* Whether the first line of a text table that has the shape of its rows is their header. */
typedef enum {
    PK_FIND_HEADER, /* the line itself tells, and one that could be either is an error */
    PK_HEADER,
    PK_NO_HEADER,
    PK_HEADER_OF_WORDS /* as PK_FIND_HEADER, but a line that could be either is a row */
} pk_header;

enum { PK_USUAL_COMMENTS = 0, PK_NO_COMMENTS = -1 };

typedef struct {
    size_t size;
    const char *format;       /* such as "xyz", "kitti" or "f32:8"; NULL: recognised by content, then by extension */
    const char *columns;      /* the coordinates, such as "1-3", "3-" or "lon,lat"; NULL: chosen by name or content */
    pk_precision precision;   /* as stored: single for float32 files, double for all else */
    int32_t velocities;       /* if set, columns named vx, vy and vz follow those named x, y and (if there) z */
    const char *keep;         /* columns to keep as payload: a list as for `columns`, "all" the others, or NULL */
    int32_t keep_coordinates; /* if set, "all" is every column */
    int32_t skip_invalid;     /* if set, a row with NaN, infinity or an empty coordinate is left out of the points */
    const char *last; /* NULL, or one more column, such as a weight, which follows the coordinates as if it were one */
    int64_t frame;    /* which of a file of frames, from 0; -1 is the last */
    int32_t decimal_commas; /* if set, 1,234 in a text is known to be a fraction */
    pk_header header;
    const char *exclude; /* NULL, or a list of columns to leave out of the coordinates */
    int64_t skip_lines;  /* at the top of a text table */
    int32_t comment;     /* the character that begins every comment in a text table, or one of the two values above */
    /* If set, the tables of a LAS or LAZ file have an origin. That holds every column, so keeping "all" adds none. */
    int32_t keep_origin;
    const char *keep_also; /* NULL, or a list of more columns to keep, which has no say in the choice of coordinates */
    /* If set, the coordinates are a longitude and then a latitude, wherever the file names them. */
    int32_t on_sphere;
    int32_t may_lack_excluded; /* if set, `exclude` may name columns that the file does not have */
} pk_read_options;
#define PK_READ_OPTIONS_INIT                                                                                           \
    {                                                                                                                  \
        sizeof(pk_read_options), NULL, NULL, PK_AS_STORED, 0, NULL, 0, 0, NULL, -1, 0, PK_FIND_HEADER, NULL, 0,        \
            PK_USUAL_COMMENTS, 0, NULL, 0, 0                                                                           \
    }

/* A tree file has its own coordinates and payload, so `columns` does not apply to one. Its payload is kept whole,
 * unless `keep` is a list, which picks from it. */

typedef struct pk_reader pk_reader;

/* Opens a file, or standard input if the path is "-", and reads its header. */
pk_status pk_reader_open(pk_context *context, const char *path, const pk_read_options *options, pk_reader **reader);
/* What the reads will give: dims (0 if a text has no rows), type, and the count if the header has one, else -1. */
pk_points pk_reader_shape(const pk_reader *reader);
/* Chooses the type of the points that later reads give. */
void pk_reader_set_precision(pk_reader *reader, pk_precision precision);
/* The most that a coordinate read so far was moved by rounding it to single precision. */
double pk_reader_rounding(const pk_reader *reader);
/* Reads about `wanted` points, or all that remain if that is negative; none at the end. They last until the next
 * read. A tree file gives its points in the order of their rows. */
pk_status pk_reader_read(pk_reader *reader, int64_t wanted, pk_points *points);
/* Makes the next read begin at a row. That needs records of fixed size in a regular file, with no rows to skip.
 * The first time, it takes a pass over a LAS file to see that no point is withheld. */
int pk_reader_can_seek(pk_reader *reader);
pk_status pk_reader_seek(pk_reader *reader, int64_t row);
/* The tree, if the file is one; otherwise NULL. */
const pk_tree_image *pk_reader_tree(const pk_reader *reader);
/* The rows of the latest read, with the columns that are kept; before the first read, none. They last as the points do.
 * A read that gives no points has reached the end only if it has no rows either. */
pk_table pk_reader_table(const pk_reader *reader);
/* Whether some rows may have no point: invalid ones if they are passed over, or those that a LAS file withholds. */
int pk_reader_may_skip(const pk_reader *reader);
/* The count of points, or a guess from the file's size; -1 if there is neither. */
int64_t pk_reader_estimate(const pk_reader *reader);
/* The share of the file that has been read, or -1 for a pipe. Any thread may ask, at any time. */
double pk_reader_progress(const pk_reader *reader);
/* How many frames the file has, or 0 if it is not of frames. With one chosen, it may count only up to that. */
int64_t pk_reader_frames(const pk_reader *reader);
const char *pk_reader_format(const pk_reader *reader);
/* What stands between the cells of a text: a space for any run of blanks. 0 for a binary file. */
char pk_reader_separator(const pk_reader *reader);
/* Whether the file names its columns. If it does not, the reader makes up names for those that are kept. */
int pk_reader_has_names(const pk_reader *reader);
/* The name of one of the file's columns, from 0: "" if it has none, and NULL past the last. */
const char *pk_reader_column(const pk_reader *reader, int32_t column);
/* The column that a coordinate comes from, or -1. */
int32_t pk_reader_coordinate(const pk_reader *reader, int32_t axis);
/* Where a column stands in the tables of the reads, or -1 if it is not kept. */
int32_t pk_reader_kept(const pk_reader *reader, int32_t column);
/* Finds the columns of a list such as "2-4,name". It writes up to `room` of them, and gives their whole count. */
pk_status pk_reader_find_columns(pk_reader *reader, const char *list, int32_t *columns, int32_t room, int32_t *count);
/* Whether the coordinates are just a longitude and a latitude by name, or begin with those of a LAS file whose
 * coordinate system is geographic. If so, gives the axis of the longitude, 0 or 1; otherwise -1. */
int32_t pk_reader_longitude(const pk_reader *reader);
/* The box that the file records, or NULL. */
const pk_file_box *pk_reader_box(const pk_reader *reader);
/* What follows "# pointkit-KEY " on one of the lines that a text begins with, or NULL. */
const char *pk_reader_setting(const pk_reader *reader, const char *key);
/* Where a point of the latest read stands, counted from the file's first point, to begin a message with: "file:line" or
 * "file: row N". */
const char *pk_reader_place(pk_reader *reader, int64_t row);
/* The file as messages name it. */
const char *pk_reader_name(const pk_reader *reader);
/* What the user should know about how the file was read, or NULL. */
const char *pk_reader_note(pk_reader *reader);
void pk_reader_close(pk_reader *reader);
/* Reads a regular file to see what it holds that no table of it would. Gives words such as "its comments", or NULL. */
pk_status pk_find_remarks(pk_context *context, const char *path, const pk_read_options *options, const char **found);

/* ---- Writing files ---- */

/* `count` lines. A line holds `repeat` groups (one if that is 0), and a group one value of each column. */
typedef struct {
    size_t size;
    int64_t count;
    const pk_column *columns;
    int32_t column_count;
    int32_t repeat;
    /* Unless NULL, line i holds groups starts[i] to starts[i + 1] - 1 instead, from 0. A format without ragged lines
     * gets a record for each group, after a column "query" that numbers the lines. With a `repeat` as well, no line is
     * ragged: copies of its last group fill it out to that many, and take no memory. */
    const int64_t *starts;
    int32_t named; /* if set, NPY has a field for each column even if all are of one type */
    /* A table's origin, with a record for each line. LAS and LAZ then keep its header and its records, and add the
     * columns to those. Without one they need columns named x and y. Other formats ignore it. */
    pk_origin origin;
    const double *positions; /* NULL, or an x, a y and a z for each line, which replace those in the origin's records */
} pk_records;
#define PK_RECORDS_INIT                                                                                                \
    { sizeof(pk_records), 0, NULL, 0, 0, NULL, 0, {NULL, NULL, 0}, NULL }

/* A flock at one step. */
typedef struct {
    size_t size;
    pk_points boids; /* floats: x y z vx vy vz, or x y vx vy */
    int64_t step;
    double time, extent;
    int32_t periodic;
    /* Unless `total` is 0, the frame has that many boids and comes in several calls: these are its rows from `first`
     * on. */
    int64_t first, total;
    const double *faces; /* as in pk_flock_options */
} pk_frame;
#define PK_FRAME_INIT                                                                                                  \
    { sizeof(pk_frame), {NULL, 0, 6, PK_FLOAT, 0}, 0, 0, 100, 0, 0, 0, NULL }

typedef struct pk_writer pk_writer;

/* Opens a file, or standard output if the path is "-". With no format named, the extension picks it, else it is text.
 * A regular file appears only at pk_writer_commit(); devices and pipes are written as the data comes. */
pk_status pk_writer_open(pk_context *context, const char *path, const char *format, pk_writer **writer);
/* Promises how many lines, or frames, will be written in all, which spares NPY and PLY on a pipe a temporary file. */
void pk_writer_expect(pk_writer *writer, int64_t lines);
/* Before the first records: the step between coordinates in a LAS or LAZ file, which the writer otherwise chooses. */
pk_status pk_writer_set_scale(pk_writer *writer, double scale);
/* The name of its format. */
const char *pk_writer_format(const pk_writer *writer);
/* These two append, and each later call must have the columns of the first. An empty one still sets the columns. */
pk_status pk_write_records(pk_writer *writer, const pk_records *records);
pk_status pk_write_points(pk_writer *writer, const pk_points *points);
pk_status pk_write_tree(pk_writer *writer, const pk_tree_image *image);
/* Text, extended XYZ and NPY hold any number of frames; PLY and VTK hold one. */
pk_status pk_write_frame(pk_writer *writer, const pk_frame *frame);
/* Appends bytes as they are, for a writer whose format is text or CSV. */
pk_status pk_write_text(pk_writer *writer, const char *text, size_t length);
/* Puts a whole file of what has been written so far in place, and goes on writing to it. Closing the writer without a
 * commit then cuts the file back to its latest flush. LAS and LAZ cannot be flushed. */
pk_status pk_writer_flush(pk_writer *writer);
pk_status pk_writer_commit(pk_writer *writer);
/* The file that a signal handler should unlink, or NULL: on most file systems an unfinished file has no name. */
const char *pk_writer_temporary(const pk_writer *writer);
/* Drops whatever was not committed. */
void pk_writer_close(pk_writer *writer);

#define PK_NUMBER_LENGTH 32

/* What a coordinate without a name is called: x, y and z, or from four dimensions on x1, x2... */
void pk_name_axis(int32_t axis, int32_t dims, char text[PK_NUMBER_LENGTH]);
/* Write and read numbers whatever the locale: the shortest digits that read back the same, with a final NUL. */
void pk_format_number(double value, char text[PK_NUMBER_LENGTH]);
/* Returns 0 unless the whole text is one number. */
int pk_parse_number(const char *text, double *value);

#ifdef __cplusplus
}
#endif

#endif
