/* The parts of an ASPRS LAS file around its points. In order, a file has:
 *
 *   a header, of a size that grew with each version;
 *   variable-length records (VLRs), which hold the coordinate system and the descriptions of extra bytes;
 *   the point records, or in LAZ their compressed chunks;
 *   extended variable-length records (EVLRs), which may hold waveforms.
 *
 * Every number is little-endian, as this machine's are. */
#pragma once

#include "core/bytes.h"
#include "io/source.h"
#include "io/text/lines.h"

/* Places in the header. */
enum {
    LAS_ENCODING_AT = 6,
    LAS_VERSION_AT = 24,
    LAS_SYSTEM_AT = 26,
    LAS_SOFTWARE_AT = 58,
    LAS_HEADER_BYTES_AT = 94,
    LAS_POINTS_START_AT = 96,
    LAS_VLR_COUNT_AT = 100,
    LAS_FORMAT_AT = 104,
    LAS_RECORD_BYTES_AT = 105,
    LAS_LEGACY_COUNT_AT = 107,
    LAS_LEGACY_RETURNS_AT = 111,
    LAS_SCALES_AT = 131,
    LAS_OFFSETS_AT = 155,
    LAS_BOUNDS_AT = 179,
    LAS_WAVEFORMS_START_AT = 227, /* from LAS 1.3 */
    LAS_EVLRS_START_AT = 235,     /* from LAS 1.4 */
    LAS_EVLR_COUNT_AT = 243,
    LAS_COUNT_AT = 247,
    LAS_RETURNS_AT = 255,
    LAS_TIME_BOUNDS_AT = 375 /* from LAS 1.5 */
};
enum { LAS_1_0_HEADER_BYTES = 227, LAS_1_3_HEADER_BYTES = 235, LAS_1_4_HEADER_BYTES = 375, LAS_1_5_HEADER_BYTES = 393 };

/* Places in the head of a VLR or an EVLR. The length that follows it has 2 bytes in the first, and 8 in the second. */
enum {
    VLR_USER_AT = 2,
    VLR_ID_AT = 18,
    VLR_LENGTH_AT = 20,
    VLR_TITLE_AT = 22,
    VLR_HEAD_BYTES = 54,
    EVLR_HEAD_BYTES = 60
};

/* Bits of the point format's byte that mean LAZ, and the one of them that is written. */
enum { LAZ_BITS = 0xc0, LAZ_BIT = 0x80 };

/* What a VLR is, by who defined it and under which number. */
typedef struct {
    const char *user;
    int id; /* -1 for any */
} pk_vlr_kind;

#define EXTRA_BYTES_VLR ((pk_vlr_kind){"LASF_Spec", 4})
#define PROJECTION_VLR ((pk_vlr_kind){"LASF_Projection", -1})
#define LASZIP_VLR ((pk_vlr_kind){"laszip encoded", 22204})
#define COPC_VLR ((pk_vlr_kind){"copc", -1}) /* an index of the compressed chunks */

/* Where an EVLR lies in its file, head included. */
typedef struct {
    int64_t start, bytes;
} pk_evlr;

struct pk_file_header {
    pk_bytes front; /* every byte before the points */
    size_t vlrs_start, vlrs_end;
    int minor_version;
    int format;
    bool compressed;
    size_t record_bytes;
    int64_t count;
    double scales[3], offsets[3];
    /* EVLRs may be too large to hold, so they stay in their file until they are written again. */
    pk_evlr *evlrs;
    size_t evlr_count, evlr_capacity;
    int descriptor;           /* of that file, or -1 */
    uint64_t evlr_projection; /* a hash of those that give the coordinate system, or 0 */
};

static inline uint64_t pk_las_integer(const char *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

static inline double pk_las_double(const char *bytes) {
    double value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline void pk_las_put_integer(char *bytes, size_t size, uint64_t value) { memcpy(bytes, &value, size); }
static inline void pk_las_put_double(char *bytes, double value) { memcpy(bytes, &value, sizeof value); }

/* Takes everything before the points off the source, and checks it. Free the header even after a failure. */
pk_status pk_read_las_header(pk_source *source, pk_file_header *header);
/* A LAS 1.4 header without VLRs, points or scales. */
pk_status pk_new_las_header(pk_context *context, int format, size_t record_bytes, pk_file_header *header);
pk_status pk_copy_las_header(pk_context *context, const pk_file_header *from, pk_file_header *header);
void pk_free_las_header(pk_file_header *header);

/* Where the waveforms begin, or 0. */
uint64_t pk_las_waveforms_start(const pk_file_header *header);

/* Steps to the next VLR, head included. Begin with an empty span. */
bool pk_next_vlr(const pk_file_header *header, pk_span *vlr);
bool pk_next_vlr_of_kind(const pk_file_header *header, pk_vlr_kind kind, pk_span *vlr);
/* This serves for an EVLR too. */
bool pk_vlr_is(const char *head, pk_vlr_kind kind);
static inline pk_span pk_vlr_contents(pk_span vlr) { return (pk_span){vlr.begin + VLR_HEAD_BYTES, vlr.end}; }

/* These two keep the header's sizes and count of VLRs right. A new VLR comes last. */
void pk_remove_vlrs(pk_file_header *header, pk_vlr_kind kind);
pk_status pk_add_vlr(pk_context *context, pk_file_header *header, pk_vlr_kind kind, const char *title,
                     pk_span contents);
