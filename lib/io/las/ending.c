/* Walks the extended records after the points, in one pass, so that a pipe is checked just as a file is. */
#include "io/las/ending.h"

#include "core/random.h"
#include "io/las/fields.h"
#include "io/las/projection.h"

/* Three places may declare EVLRs, and they may name the same ones. */
typedef enum { COUNTED, WAVEFORMS, INDEX, RUN_KINDS } run_kind;

typedef struct {
    pk_reader *reader;
    pk_file_header *header;
    pk_evlr_run runs[RUN_KINDS];
    int64_t place; /* of the source in its file */
} walk;

static void find_runs(const pk_file_header *header, pk_evlr_run index, pk_evlr_run runs[RUN_KINDS]) {
    runs[COUNTED] = (pk_evlr_run){0};
    if (header->minor_version >= 4) {
        runs[COUNTED].start = pk_las_integer(header->front.data + LAS_EVLRS_START_AT, 8);
        runs[COUNTED].count = pk_las_integer(header->front.data + LAS_EVLR_COUNT_AT, 4);
    }
    runs[WAVEFORMS] = (pk_evlr_run){pk_las_waveforms_start(header), 1};
    runs[INDEX] = index;
    for (int kind = 0; kind < RUN_KINDS; kind++)
        if (runs[kind].start < header->front.length || runs[kind].start > INT64_MAX) runs[kind].count = 0;
}

/* The run that begins first from a place on, or RUN_KINDS. */
static run_kind next_run(const pk_evlr_run runs[RUN_KINDS], int64_t place) {
    run_kind next = RUN_KINDS;
    for (run_kind kind = COUNTED; kind < RUN_KINDS; kind++) {
        if (runs[kind].count == 0 || runs[kind].start < (uint64_t)place) continue;
        if (next == RUN_KINDS || runs[kind].start < runs[next].start) next = kind;
    }
    return next;
}

int64_t pk_las_ending_start(const pk_file_header *header, pk_evlr_run index, int64_t points_end) {
    pk_evlr_run runs[RUN_KINDS];
    find_runs(header, index, runs);
    run_kind next = next_run(runs, points_end);
    return next == RUN_KINDS ? INT64_MAX : (int64_t)runs[next].start;
}

bool pk_las_has_ending(const pk_file_header *header) {
    return pk_las_ending_start(header, (pk_evlr_run){0}, 0) != INT64_MAX;
}

static pk_status refuse_cut(const pk_source *source) {
    return pk_refuse(source, "the file is cut short in the extended records after its points");
}

/* Its hash lets files be compared when they are joined. */
static pk_status read_projection(const walk *at, int64_t length) {
    enum { MOST_HASHED = 1 << 15 }; /* far more than a coordinate system's description has */
    pk_source *source = &at->reader->source;
    size_t end = EVLR_HEAD_BYTES + (size_t)PK_MIN(length, MOST_HASHED);
    PK_TRY(pk_source_fill(source, end));
    uint64_t *hash = &at->header->evlr_projection;
    pk_span contents = {source->begin + EVLR_HEAD_BYTES, source->begin + PK_MIN(end, pk_buffered(source))};
    for (const char *byte = contents.begin; byte < contents.end; byte++)
        *hash = scramble(*hash + (unsigned char)*byte + 1);
    at->reader->is_geographic |= pk_says_geographic(source->begin, contents);
    return PK_OK;
}

/* An index of compressed chunks would be wrong in any other file, so it is not listed. */
static pk_status pass_evlr(walk *at, run_kind kind) {
    pk_source *source = &at->reader->source;
    pk_file_header *header = at->header;
    PK_TRY(pk_source_fill(source, EVLR_HEAD_BYTES));
    if (pk_buffered(source) < EVLR_HEAD_BYTES) return refuse_cut(source);
    uint64_t length = pk_las_integer(source->begin + VLR_LENGTH_AT, 8);
    if (length > INT64_MAX / 4) return refuse_cut(source);
    pk_evlr evlr = {at->place, EVLR_HEAD_BYTES + (int64_t)length};
    bool is_listed = at->reader->origin.wanted && kind != INDEX && !pk_vlr_is(source->begin, COPC_VLR);
    if (pk_vlr_is(source->begin, PROJECTION_VLR)) PK_TRY(read_projection(at, (int64_t)length));

    pk_status status = pk_source_skip(source, evlr.bytes);
    if (status != PK_OK) return status == PK_BAD_INPUT ? refuse_cut(source) : status;
    at->place += evlr.bytes;
    if (!is_listed) return PK_OK;
    if (!pk_make_room(&header->evlrs, &header->evlr_capacity, header->evlr_count + 1, sizeof evlr))
        return pk_no_memory(source->context);
    header->evlrs[header->evlr_count++] = evlr;
    return PK_OK;
}

static pk_status pass_run(walk *at, run_kind kind) {
    pk_source *source = &at->reader->source;
    pk_evlr_run run = at->runs[kind];
    at->runs[kind].count = 0;
    PK_TRY(pk_pass_padding(at->reader, (int64_t)run.start - at->place));
    at->place = (int64_t)run.start;
    /* Headers go on pointing at waveforms that were moved into a file of their own. */
    PK_TRY(pk_source_fill(source, 1));
    if (kind == WAVEFORMS && pk_buffered(source) == 0) return PK_OK;
    for (uint64_t i = 0; i < run.count; i++) PK_TRY(pass_evlr(at, kind));
    return PK_OK;
}

pk_status pk_pass_las_ending(pk_reader *reader, pk_file_header *header, pk_evlr_run index, int64_t points_end) {
    walk at = {.reader = reader, .header = header, .place = points_end};
    find_runs(header, index, at.runs);
    if (at.runs[COUNTED].count && at.runs[COUNTED].start < (uint64_t)points_end)
        return pk_refuse(&reader->source,
                         "the LAS header is damaged: it counts more points than lie before its extended records");
    for (run_kind kind; (kind = next_run(at.runs, at.place)) != RUN_KINDS;) PK_TRY(pass_run(&at, kind));
    return pk_expect_end(reader);
}
