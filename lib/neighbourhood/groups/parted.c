/* Groups of a feed's points. The points are held only a slab at a time, but rank 0 has a label for each. */
#include "neighbourhood/groups/parted.h"

#include "core/memory.h"
#include "core/team.h"

/* A set's root is its lowest row, and a parent is a lower row, so it has its number already. Returns how many sets. */
static int32_t number_sets(int32_t *parents, int64_t count) {
    int32_t sets = 0;
    for (int64_t row = 0; row < count; row++)
        if (parents[row] != NO_GROUP) parents[row] = parents[row] == row ? sets++ : parents[parents[row]];
    return sets;
}

static pk_status dissolve_small_groups(pk_context *context, int32_t min_size, int32_t *labels, int64_t count,
                                       int32_t *group_count) {
    int32_t *of_group = PK_HOST_SCRATCH(context, int32_t, *group_count); /* its size, and then its new number */
    PK_TRY(context->status);
    for (int64_t row = 0; row < count; row++)
        if (labels[row] != NO_GROUP) of_group[labels[row]]++;
    int32_t kept = 0;
    for (int32_t group = 0; group < *group_count; group++)
        of_group[group] = of_group[group] >= min_size ? kept++ : NO_GROUP;
    for (int64_t row = 0; row < count; row++)
        if (labels[row] != NO_GROUP) labels[row] = of_group[labels[row]];
    *group_count = kept;
    return PK_OK;
}

static pk_status find_groups(pk_slabs *slabs, const pk_grouping_rules *rules, int32_t *labels, int32_t *group_count) {
    pk_context *context = slabs->context;
    int64_t held = pk_rank(context) == 0 ? slabs->total : 0;
    if (held > 0 && !labels) return pk_fail(context, PK_BAD_ARGUMENT, "the array of labels is NULL");
    for (int64_t row = 0; row < held; row++) labels[row] = (int32_t)row;
    PK_TRY((*PK_OF_PRECISION(pk_link_slabs, slabs->feed.type))(slabs, rules, labels));
    pk_scratch_rewind_call(context);
    int32_t groups = number_sets(labels, held);
    if (rules->options.min_size > 1)
        PK_TRY(dissolve_small_groups(context, rules->options.min_size, labels, held, &groups));
    PK_TRY(pk_team_pass(context, 0, PK_EVERY_RANK, &groups, sizeof groups));
    if (group_count) *group_count = groups;
    return PK_OK;
}

pk_status pk_find_groups_feed(pk_context *context, const pk_feed *given, const pk_search_options *search,
                              const pk_group_options *options, int32_t *labels, int32_t *group_count) {
    pk_feed feed = PK_FEED_INIT;
    PK_TRY(pk_check_feed(context, given, &feed));
    if (feed.weighted) return pk_fail(context, PK_BAD_ARGUMENT, "the points of groups have no weights");
    pk_grouping_rules rules;
    PK_TRY(
        pk_take_grouping_rules(context, &(pk_points){.dims = feed.dims, .type = feed.type}, search, options, &rules));
    PK_TRY(pk_enter(context));
    pk_direction_feed adapter;
    pk_slabs slabs;
    pk_status status =
        pk_cut_slabs(context, pk_feed_directions(&rules.options.metric, &feed, &adapter), &rules.search, &slabs);
    if (status == PK_OK) status = find_groups(&slabs, &rules, labels, group_count);
    pk_free_slabs(&slabs);
    return pk_leave(context, status);
}
