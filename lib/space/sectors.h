/* Finds where points leave a gap along a periodic axis. Cut open there, they lie together, and have an ordinary mean.
 */
#pragma once

#include "core/portable.h"

enum { SECTORS = 64 }; /* of a period: one for each bit of a word */

PK_INLINE int sector_of(double turns) { return (int)fmin((turns - floor(turns)) * SECTORS, SECTORS - 1); }

typedef struct {
    int width;     /* in sectors; 0 if all are occupied */
    double middle; /* in turns, from 0 to 1 */
} sector_gap;

/* It goes round twice, to find a gap that lies across the ends. */
PK_INLINE sector_gap widest_gap(uint64_t occupied) {
    sector_gap widest = {0, 0};
    for (int sector = 0, width = 0; occupied && sector < 2 * SECTORS; sector++) {
        width = occupied >> sector % SECTORS & 1 ? 0 : width + 1;
        if (width > widest.width) widest = (sector_gap){width, fmod(sector + 1 - width / 2.0, SECTORS) / SECTORS};
    }
    return widest;
}
