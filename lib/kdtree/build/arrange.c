/* Checks a call to reorder the caller's own structs into a tree. */
#include "core/memory.h"
#include "kdtree/build/arrange_fast.h"

/* Whether the address is in the first struct. One before it wraps round to a huge offset. */
static bool is_inside(const pk_arrangement *items, const void *address) {
    return (uintptr_t)address - (uintptr_t)items->structs < items->tree.points.stride;
}

static pk_status check_field(pk_context *context, const pk_arrangement *items, const pk_field_array *field,
                             const char *name) {
    const pk_points *points = &items->tree.points;
    size_t bytes = (size_t)field->bytes;
    if ((bytes != 1 && bytes != 2 && bytes != 4) || field->stride < bytes || field->stride % bytes ||
        (uintptr_t)field->data % bytes)
        return pk_fail(context, PK_BAD_ARGUMENT, "the %s must be aligned integers of 1, 2 or 4 bytes", name);
    if (is_inside(items, field->data) && field->stride != points->stride)
        return pk_fail(context, PK_BAD_ARGUMENT, "the %s lie in the structs, so they must have their stride", name);
    if (is_inside(items, (const char *)field->data + points->stride) && field->stride == points->stride &&
        points->count > 1)
        return pk_fail(context, PK_BAD_ARGUMENT,
                       "the %s lie before the first struct, so coordinate_offset is too small", name);
    size_t coordinate_bytes = (size_t)points->dims * pk_type_size(points->type);
    if ((uintptr_t)field->data - (uintptr_t)points->data < coordinate_bytes)
        return pk_fail(context, PK_BAD_ARGUMENT, "the %s overlap the coordinates", name);
    if (!context->ops->holds(context, field->data))
        return pk_fail(context, PK_BAD_ARGUMENT, "the %s must be in device memory", name);
    return PK_OK;
}

/* The points say where the coordinates lie, but not where the structs around them begin. A guess would move the tail of
 * one struct together with the head of the next. */
static pk_status find_structs(pk_context *context, size_t offset, pk_arrangement *items) {
    const pk_points *points = &items->tree.points;
    size_t other_bytes = points->stride - (size_t)points->dims * pk_type_size(points->type);
    if (offset == PK_NO_OFFSET && other_bytes > 0)
        return pk_fail(
            context, PK_BAD_ARGUMENT,
            "the structs hold more than their coordinates; set coordinate_offset to offsetof() the first one");
    if (offset == PK_NO_OFFSET) offset = 0;
    if (offset % 4 || offset > other_bytes)
        return pk_fail(context, PK_BAD_ARGUMENT, "at offset %zu, the coordinates do not fit in a struct", offset);
    items->structs = (char *)points->data - offset;
    return PK_OK;
}

static pk_status describe(pk_context *context, const pk_arrange_options *options, pk_arrangement *items) {
    const pk_points *points = &items->tree.points;
    if ((unsigned)options->split > PK_WIDEST || (unsigned)options->builder > PK_IN_PLACE)
        return pk_fail(context, PK_BAD_ARGUMENT, "no such split rule or builder");
    PK_TRY(find_structs(context, options->coordinate_offset, items));
    if (!context->ops->holds(context, points->data))
        return pk_fail(context, PK_BAD_ARGUMENT, "the structs must be in device memory");
    items->ids = options->ids;
    items->ids_apart = options->ids.data && !is_inside(items, options->ids.data);
    if (options->ids.data && options->ids.bytes != 4)
        return pk_fail(context, PK_BAD_ARGUMENT, "the ids must have 4 bytes");
    if (options->ids.data) PK_TRY(check_field(context, items, &options->ids, "ids"));
    if (options->split == PK_CYCLE) return PK_OK;
    if (!options->axes.data || (options->axes.bytes == 1 && points->dims > UINT8_MAX + 1))
        return pk_fail(context, PK_BAD_ARGUMENT, "widest splits need a field that can hold a dimension");
    items->tree.axes = options->axes;
    return check_field(context, items, &options->axes, "split dimensions");
}

static pk_status arrange(pk_context *context, const pk_points *given, const pk_arrange_options *given_options) {
    pk_arrange_options options = PK_ARRANGE_OPTIONS_INIT;
    pk_arrangement items = {0};
    const pk_points *points = &items.tree.points;
    PK_TRY(pk_adopt(context, &options, given_options));
    PK_TRY(pk_check_points(context, given, &items.tree.points));
    if (points->count == 0) return PK_OK;
    PK_TRY(describe(context, &options, &items));
    pk_type type = working_type(points->type);
    double corners[2 * PK_MAX_DIMS];
    PK_TRY(pk_survey(context, points, "a point", corners, corners + points->dims));
    items.tree.box = pk_scratch(context, 2 * (size_t)points->dims, pk_type_size(type));
    PK_TRY(context->status);
    PK_TRY(pk_upload_box(context, corners, points->dims, type, items.tree.box));
    if (options.builder == PK_FAST) return pk_arrange_fast(context, &items);
    return PK_BACKEND(context, pk_arrange, type)->arrange(context, &items, options.builder);
}

pk_status pk_tree_arrange(pk_context *context, const pk_points *points, const pk_arrange_options *options) {
    PK_TRY(pk_enter(context));
    return pk_leave(context, arrange(context, points, options));
}
