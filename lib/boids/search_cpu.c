/* The CPU's search for neighbours. A group of boids that lie close together copies the cells around it into columns
 * once, and each of them then meets those a vector at a time. */
#include "boids/search_cpu.h"

#include "boids/grid.h"

enum {
    LANES = 16,                                        /* floats in the widest vector */
    MOST_CANDIDATES = TERMS_PER_TALLY / LANES * LANES, /* so that one tally holds them all */
    MOST_MEMBERS = 24,
    LONGEST_GROUP = 9, /* the cells along a row that a group's members may reach together */
    WIDEST_GROUP = 3   /* and the rows */
};

static const float NOWHERE = 1e18F; /* out of every boid's reach, but with a finite square */

typedef struct {
    int32_t first[3], last[3];
} cell_box;

typedef struct {
    float at[3];
    viewer own;
    pk_words words;
    uint32_t images;
} member;

typedef struct {
    const pk_flock *flock;
    member members[MOST_MEMBERS];
    neighbourhood *totals;
    int size;       /* in members */
    int image;      /* that is being searched */
    int candidates; /* possible neighbours in the columns below */
    image_frame frame;
    _Alignas(64) float at[3][MOST_CANDIDATES];
    uint32_t words[3][MOST_CANDIDATES];
} boid_group;

static const cell_box NO_CELLS = {{INT32_MAX, INT32_MAX, INT32_MAX}, {INT32_MIN, INT32_MIN, INT32_MIN}};

/* The box, grown to take in the cells that a boid at `at` reaches. */
PK_INLINE cell_box widened(const pk_flock *flock, cell_box box, const float *at, int image) {
    grid_ball ball = ball_around(flock, at, image);
    const float centre[] = {ball.x, ball.y, ball.z};
    const float reach[] = {ball.reach * flock->grid.cells_per_row_width + ball.slack, ball.reach,
                           reach_in_z(&flock->grid, &ball)};
    for (int axis = 0; axis < 3; axis++) {
        int32_t first = round_down(centre[axis] - reach[axis]);
        int32_t last = round_down(centre[axis] + reach[axis]);
        box.first[axis] = PK_MIN(box.first[axis], first);
        box.last[axis] = PK_MAX(box.last[axis], last);
    }
    return box;
}

/* The loop that the compiler vectorises. */
PK_INLINE tally meet_columns(const boid_group *group, int parts, const viewer *own, int count) {
    const pk_reaches reaches = group->flock->rules.reaches;
    tally sums = {0};
    for (int i = 0; i < count; i++) {
        seen_boid other = {{group->at[0][i], group->at[1][i], group->at[2][i]},
                           {{group->words[0][i], group->words[1][i], group->words[2][i]}}};
        meet(&reaches, parts, own, &other, true, &sums);
    }
    return sums;
}

/* Every member that sees the image meets all the candidates, which are then dropped. */
PK_VECTORISED static void meet_candidates(boid_group *group) {
    int count = (group->candidates + LANES - 1) & -LANES; /* padded to whole vectors */
    bool is_plain = (group->flock->rules.parts & ~USUAL_PARTS) == 0;
    for (int i = group->candidates; i < count; i++) group->at[0][i] = NOWHERE;
    for (int i = 0; i < group->size; i++) {
        if (!(group->members[i].images >> group->image & 1)) continue;
        viewer own = group->members[i].own;
        place_viewer(&group->flock->rules, group->members[i].at, group->frame.own_origin, &own);
        tally sums =
            is_plain ? meet_columns(group, USUAL_PARTS, &own, count) : meet_columns(group, ALL_PARTS, &own, count);
        carry_over(&sums, &group->members[i].words, &group->totals[i]);
    }
    group->candidates = 0;
}

/* Copies a range of boids into the columns, which are used up whenever they fill. */
PK_INLINE void take_candidates(boid_group *group, boid_range range) {
    const pk_flock *flock = group->flock;
    const image_frame frame = group->frame;
    int count = group->candidates;
    uint32_t all = (uint32_t)flock->count;
    for (uint32_t place = range.begin; place < range.end; place++) {
        int32_t i = boid_at(flock, place < all ? place : place - all);
        seen_boid other = seen_at(flock, i);
        bring_into_frame(&frame, &other);
        for (int axis = 0; axis < 3; axis++) {
            group->at[axis][count] = other.at[axis];
            group->words[axis][count] = other.words.of[axis];
        }
        count++;
        if (count == MOST_CANDIDATES) {
            group->candidates = count;
            meet_candidates(group);
            count = 0;
        }
    }
    group->candidates = count;
}

/* The cells that the group's members reach in another image than their own. */
PK_INLINE cell_box cells_in_image(const boid_group *group, int image) {
    cell_box box = NO_CELLS;
    for (int i = 0; i < group->size; i++)
        if (group->members[i].images >> image & 1) box = widened(group->flock, box, group->members[i].at, image);
    return box;
}

PK_INLINE void take_cells(boid_group *group, cell_box box) {
    const pk_flock *flock = group->flock;
    for (int32_t z = box.first[2]; z <= box.last[2]; z++)
        for (int32_t y = box.first[1]; y <= box.last[1]; y++) {
            uint32_t row = (uint32_t)y * flock->grid.y_step + (uint32_t)z * flock->grid.z_step;
            take_candidates(
                group, range_of_cells(flock, row + (uint32_t)box.first[0], (uint32_t)(box.last[0] - box.first[0] + 1)));
        }
}

/* `own_cells` are those that the group reaches in its own image. */
PK_INLINE void search_image(boid_group *group, int image, cell_box own_cells) {
    const pk_flock *flock = group->flock;
    group->image = image;
    group->frame = image == OWN_IMAGE ? (image_frame){0} : frame_of_image(flock, image);
    if (flock->method == PK_NAIVE)
        take_candidates(group, (boid_range){0, (uint32_t)flock->count});
    else
        take_cells(group, image == OWN_IMAGE ? own_cells : cells_in_image(group, image));
    meet_candidates(group);
}

/* Takes boids for as long as they stay close together, and returns the images that any of them sees. */
PK_INLINE uint32_t form_group(boid_group *group, int32_t first, int most, cell_box *box) {
    const pk_flock *flock = group->flock;
    uint32_t images = 0;
    *box = NO_CELLS;
    for (group->size = 0; group->size < most; group->size++) {
        int32_t i = boid_at(flock, (uint32_t)(first + group->size));
        seen_boid boid = seen_at(flock, i);
        cell_box wider = widened(flock, *box, boid.at, OWN_IMAGE);
        bool compact = wider.last[0] - wider.first[0] < LONGEST_GROUP &&
                       wider.last[1] - wider.first[1] < WIDEST_GROUP && wider.last[2] - wider.first[2] < WIDEST_GROUP;
        if (!compact && group->size > 0 && flock->method != PK_NAIVE) break;
        member *joining = &group->members[group->size];
        memcpy(joining->at, boid.at, sizeof boid.at);
        joining->own = viewer_of(&flock->rules, ALL_PARTS, &flock->seen_velocities[i]);
        joining->words = boid.words;
        joining->images = images_in_sight(&flock->rules, boid.at);
        images |= joining->images;
        *box = wider;
    }
    return images;
}

PK_VECTORISED void pk_search_boids(const pk_flock *flock, int32_t first, int count, neighbourhood *totals) {
    boid_group group = {.flock = flock};
    memset(totals, 0, (size_t)count * sizeof *totals);
    for (int done = 0; done < count; done += group.size) {
        cell_box box;
        group.totals = totals + done;
        uint32_t images = form_group(&group, first + done, PK_MIN(count - done, MOST_MEMBERS), &box);
        for (; images; images &= images - 1) /* takes the set bits, lowest first */
            search_image(&group, __builtin_ctz(images), box);
    }
}
