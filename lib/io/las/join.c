/* Compares the headers of two LAS files, and moves the records of one onto the other's offsets. */
#include "io/las/join.h"

#include "io/las/fields.h"
#include "io/las/grid.h"

enum { TIME_KIND_BITS = 0x41 }; /* of the header's encoding */
static const double STEP_TOLERANCE = 1e-3;

static bool is_same_field(const pk_las_field *a, const pk_las_field *b) {
    const pk_field *one = &a->stored;
    const pk_field *other = &b->stored;
    return strcmp(a->name, b->name) == 0 && one->kind == other->kind && one->bytes == other->bytes &&
           one->offset == other->offset && one->scale == other->scale && one->shift == other->shift &&
           one->has_no_data == other->has_no_data && one->no_data == other->no_data;
}

static pk_status compare_fields(pk_context *context, const pk_file_header *a, const pk_file_header *b, bool *same) {
    pk_las_layout one = {0};
    pk_las_layout other = {0};
    pk_status status = pk_describe_las_record(context, a, &one);
    if (status == PK_OK) status = pk_describe_las_record(context, b, &other);
    *same = a->format == b->format && a->record_bytes == b->record_bytes && one.count == other.count;
    for (size_t i = 3; *same && i < one.count; i++) *same = is_same_field(&one.fields[i], &other.fields[i]);
    pk_free_las_layout(&one);
    pk_free_las_layout(&other);
    return status;
}

static bool is_same_bytes(pk_span a, pk_span b) {
    return pk_span_length(a) == pk_span_length(b) && memcmp(a.begin, b.begin, pk_span_length(a)) == 0;
}

static bool has_same_projection(const pk_file_header *a, const pk_file_header *b) {
    pk_span one = {0};
    pk_span other = {0};
    while (pk_next_vlr_of_kind(a, PROJECTION_VLR, &one))
        if (!pk_next_vlr_of_kind(b, PROJECTION_VLR, &other) ||
            !is_same_bytes(pk_vlr_contents(one), pk_vlr_contents(other)))
            return false;
    return !pk_next_vlr_of_kind(b, PROJECTION_VLR, &other);
}

static pk_span front_of(const pk_file_header *header) {
    return (pk_span){header->front.data, header->front.data + header->front.length};
}

static pk_status refuse_join(pk_writer *writer, const char *difference) {
    return pk_fail(writer->context, PK_BAD_INPUT,
                   "%s: the LAS inputs differ in their %s; write each to a file of its own", writer->sink.name,
                   difference);
}

pk_status pk_check_las_join(pk_writer *writer, const pk_file_header *first, const pk_file_header *later,
                            double steps[3]) {
    steps[0] = steps[1] = steps[2] = 0;
    if (first->evlr_projection != later->evlr_projection) return refuse_join(writer, "coordinate systems");
    if (is_same_bytes(front_of(first), front_of(later))) return PK_OK;
    bool same_fields = false;
    PK_TRY(compare_fields(writer->context, first, later, &same_fields));
    if (!same_fields) return refuse_join(writer, "point formats or extra bytes");
    if (!has_same_projection(first, later)) return refuse_join(writer, "coordinate systems");
    if ((first->front.data[LAS_ENCODING_AT] ^ later->front.data[LAS_ENCODING_AT]) & TIME_KIND_BITS)
        return refuse_join(writer, "kinds of GPS time");
    if (pk_las_standard_field(first->format, "wavepacket_offset").bytes) return refuse_join(writer, "waveforms");
    for (int axis = 0; axis < 3; axis++) {
        double exact = (later->offsets[axis] - first->offsets[axis]) / first->scales[axis];
        steps[axis] = rint(exact);
        if (later->scales[axis] != first->scales[axis] || !(fabs(exact - steps[axis]) <= STEP_TOLERANCE))
            return refuse_join(writer, "scales or offsets");
    }
    return PK_OK;
}

pk_status pk_shift_las_records(pk_writer *writer, const double steps[3], char *records, size_t record_bytes,
                               int64_t count) {
    for (int axis = 0; axis < 3; axis++) {
        for (int64_t row = 0; steps[axis] != 0 && row < count; row++) {
            char *place = records + (size_t)row * record_bytes + axis * sizeof(int32_t);
            double shifted = (int32_t)pk_las_integer(place, sizeof(int32_t)) + steps[axis];
            if (!pk_las_holds_steps(shifted)) return refuse_join(writer, "offsets, by more than 32 bits reach");
            pk_las_put_integer(place, sizeof(int32_t), (uint32_t)(int32_t)shifted);
        }
    }
    return PK_OK;
}
