/* How a warp that walks the tree as one remembers which nodes are left, and picks the nearest. */
#pragma once

#include "core/real.h"
#include "core/warp.cuh"

/* The children of a node that are still to be visited, spread over the warp: lane i speaks for node first + i. Its
 * "ticket" is that child's squared distance, as a float whose five lowest bits are replaced by i. So the least ticket
 * in the warp is the nearest child's, and also says which child that is. The lost bits only make a child seem
 * nearer, so they cannot change an answer. */
struct tickets {
    uint32_t first;
    uint32_t ticket;
};

constexpr uint32_t NO_TICKET = ~0u; /* the lane's child has been visited, is out of reach, or does not exist */

PK_DEVICE uint32_t rough_bits(real distance2) { return __float_as_uint((float)distance2) & ~(WARP - 1); }
PK_DEVICE uint32_t ticket_for(real distance2) { return rough_bits(distance2) | lane_index(); }

/* Rounding is monotonic, so these are certain. A ticket that is neither is very near the bound. */
PK_DEVICE bool is_beyond(uint32_t ticket, real bound) { return ticket > (rough_bits(bound) | (WARP - 1)); }
PK_DEVICE bool is_well_within(uint32_t ticket, real bound) { return ticket < rough_bits(bound); }

/* The root is an only child, and lane 0 has it. */
PK_DEVICE tickets root_ticket(uint32_t root) { return {root, lane_index() ? NO_TICKET : 0}; }

/* The lane that holds the ticket gives it up, and every lane learns which node that was. */
PK_DEVICE uint32_t redeem(tickets &open, uint32_t ticket) {
    if (open.ticket == ticket) open.ticket = NO_TICKET;
    return open.first + ticket % WARP;
}
