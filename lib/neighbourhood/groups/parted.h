/* Groups in parts and on ranks. */
#pragma once

#include "neighbourhood/groups/groups.h"
#include "neighbourhood/groups/slabs.h"

/* Joins rank 0's sets, which are those of kdtree/search/friends/sets.h with one for each row of all ranks. A point in
 * no group gets NO_GROUP for its parent. These run on the host, and search on the device. */
pk_status pk_link_slabs_f32(pk_slabs *slabs, const pk_grouping_rules *rules, int32_t *parents);
pk_status pk_link_slabs_f64(pk_slabs *slabs, const pk_grouping_rules *rules, int32_t *parents);
