/* What a thread does in a step, whether the flock has the whole GPU or one block of it. */
#pragma once

#include <type_traits>

#include "boids/motion.h"
#include "boids/search.cuh"

/* Puts a boid into the state and counts it in its cell, where the count so far becomes its rank. Returns the bits of
 * its largest velocity component. */
PK_DEVICE uint32_t enter_boid(const pk_flock &flock, int32_t i, pk_vector position, pk_vector velocity) {
    uint32_t cell = cell_of(&flock.grid, &position);
    if (flock.by_tiles) { /* list_boids() ranks them later */
        flock.tiles.cells[i] = cell;
        atomicAdd(&flock.cell_counts[cell], 1);
    } else if (flock.cell_counts) {
        velocity.tag = atomicAdd(&flock.cell_counts[cell], 1);
    }
    flock.positions[i] = position;
    flock.velocities[i] = velocity;
    return fastest_component(&velocity);
}

/* The whole warp calls this and the next two, so that one lane can make the atomic update for all 32. */
PK_DEVICE void note_fastest(const pk_flock &flock, uint32_t fastest) {
    fastest = warp_max(fastest);
    if (lane_index() == 0) raise_to(&flock.clock->fastest[!flock.turn], fastest);
}

PK_DEVICE void add_to_census(int64_t *sum, int64_t value) {
    value = warp_sum(value);
    if (lane_index() == 0) atomic_add(sum, value);
}

PK_DEVICE void add_velocities(pk_census *census, const pk_census &own) {
    for (int axis = 0; axis < 3; axis++) add_to_census(&census->heading[axis], own.heading[axis]);
    add_to_census(&census->speed, own.speed);
}

/* A thread sums over one boid's neighbours, moves the boid, and counts it into its new cell. In a team, the first lane
 * does the rest. The whole warp calls this, and the lanes beyond the last boid repeat its search. */
template <int PARTS, pk_method METHOD, int ROWS, int SIDE>
PK_DEVICE void step_boid(const pk_flock &flock, const loop_constants &constants, uint32_t thread) {
    uint32_t place = thread / (SIDE * SIDE);
    boid_search<PARTS, METHOD, ROWS, SIDE> search(flock, constants, min(place, flock.count - 1));
    int32_t i = search.boid;
    search.run();

    bool leads = place < flock.count && thread % search.TEAM == 0;
    if (flock.census) {
        add_to_census(&flock.census->neighbours, leads ? neighbours_to_count(&flock, i, &search.totals) : 0);
        return;
    }
    seen_boid own = search.load(i);
    pk_vector position, velocity;
    if (leads)
        advance(&flock, PARTS & WITH_SEPARATION ? PK_BOIDS : PK_VICSEK, i, &own, &search.totals, &position, &velocity);
    note_fastest(flock, leads ? enter_boid(flock, i, position, velocity) : 0);
}

/* Calls use(constant), whose `value` is the parts, and can choose a kernel. */
template <class Use> static auto with_parts(int parts, Use use) {
    switch (parts) {
    case 0: return use(std::integral_constant<int, 0>());
    case WITH_DEPTH: return use(std::integral_constant<int, WITH_DEPTH>());
    case USUAL_PARTS: return use(std::integral_constant<int, USUAL_PARTS>());
    case USUAL_PARTS | WITH_COHESION: return use(std::integral_constant<int, USUAL_PARTS | WITH_COHESION>());
    case USUAL_PARTS | WITH_BLIND_ANGLE: return use(std::integral_constant<int, USUAL_PARTS | WITH_BLIND_ANGLE>());
    default: return use(std::integral_constant<int, ALL_PARTS>());
    }
}
