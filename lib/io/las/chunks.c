/* Checks the structure of a LAZ file against its header and its size, and finds its chunks. */
#include "io/las/chunks.h"

#include "io/las/fields.h"
#include "io/las/files.h"

/* Places in LASzip's VLR, and in each of the items that it lists: the parts of a record, compressed one by one. */
enum {
    COMPRESSOR_AT = 0,
    CODER_AT = 2,
    CHUNK_POINTS_AT = 12,
    INDEX_COUNT_AT = 16,
    INDEX_START_AT = 24,
    ITEM_COUNT_AT = 32,
    ITEMS_AT = 34
};
enum { ITEM_TYPE_AT = 0, ITEM_SIZE_AT = 2, ITEM_VERSION_AT = 4, ITEM_BYTES = 6, MOST_ITEMS = 5 };

/* Formats 6 to 10 are layered: a chunk states its count, and has a stream for each field, whose sizes come first. */
enum { UNCHUNKED = 1, CHUNKED = 2, LAYERED = 3 };
enum { BYTE = 0, POINT10 = 6, TIME11, RGB12, WAVE13, POINT14, RGB14, RGBNIR14, WAVE14, BYTE14 };
enum { TABLE_HEAD_BYTES = 8, MOST_ENTRY_BYTES = 16, SIZE_BYTES = 4 };

typedef struct {
    uint64_t type, bytes, layers;
} item;

typedef struct {
    pk_reader *reader;
    pk_file_header *header;
    pk_laz_chunks *chunks;
    uint64_t compressor;
    int64_t chunk_points; /* 0 if they vary */
    int64_t layers;
    pk_evlr_run index;
    int64_t start, table_start; /* of the chunks, and of their table */
    int64_t tabled;             /* the number of chunks */
} laz_file;

static pk_status refuse_damaged(const laz_file *file, const char *part) {
    return pk_refuse(&file->reader->source, "the LAZ file is damaged or cut short in its %s", part);
}

static pk_status read_integer(const laz_file *file, int64_t start, size_t bytes, int64_t *value) {
    const pk_source *source = &file->reader->source;
    *value = 0;
    return pk_read_at(source->context, source->name, source->descriptor, start, value, bytes);
}

/* ---- LASzip's VLR ---- */

static int expect_items(const pk_file_header *header, item items[MOST_ITEMS]) {
    bool modern = header->format >= LAS_FIRST_MODERN_FORMAT;
    uint64_t extra_bytes = header->record_bytes - pk_las_standard_bytes(header->format);
    int count = 0;
    items[count++] = modern ? (item){POINT14, 30, 9} : (item){POINT10, 20, 0};
    if (!modern && pk_las_standard_field(header->format, "gps_time").bytes) items[count++] = (item){TIME11, 8, 0};
    if (pk_las_standard_field(header->format, "nir").bytes)
        items[count++] = (item){RGBNIR14, 8, 2};
    else if (pk_las_standard_field(header->format, "red").bytes)
        items[count++] = (item){modern ? RGB14 : RGB12, 6, 1};
    if (pk_las_standard_field(header->format, "x_t").bytes) items[count++] = (item){modern ? WAVE14 : WAVE13, 29, 1};
    if (extra_bytes) items[count++] = (item){modern ? BYTE14 : BYTE, extra_bytes, extra_bytes};
    return count;
}

static bool has_expected_items(laz_file *file, pk_span contents) {
    item items[MOST_ITEMS];
    int count = expect_items(file->header, items);
    if (pk_span_length(contents) != ITEMS_AT + (size_t)count * ITEM_BYTES) return false;
    if (pk_las_integer(contents.begin + ITEM_COUNT_AT, 2) != (uint64_t)count) return false;
    for (int i = 0; i < count; i++) {
        const char *listed = contents.begin + ITEMS_AT + i * ITEM_BYTES;
        if (pk_las_integer(listed + ITEM_TYPE_AT, 2) != items[i].type) return false;
        if (pk_las_integer(listed + ITEM_SIZE_AT, 2) != items[i].bytes) return false;
        if (pk_las_integer(listed + ITEM_VERSION_AT, 2) == 0) return false; /* which means not compressed */
        file->layers += (int64_t)items[i].layers;
    }
    return true;
}

static pk_status read_laszip_vlr(laz_file *file) {
    const pk_file_header *header = file->header;
    uint64_t vlr_count = 0;
    int laszip_count = 0;
    pk_span contents = {0};
    for (pk_span vlr = {0}; pk_next_vlr(header, &vlr); vlr_count++) {
        /* LASzip knows its VLR by the name alone. */
        if (!pk_vlr_is(vlr.begin, (pk_vlr_kind){LASZIP_VLR.user, -1})) continue;
        contents = pk_vlr_contents(vlr);
        laszip_count += pk_vlr_is(vlr.begin, LASZIP_VLR) ? 1 : 2;
    }
    if (vlr_count != pk_las_integer(header->front.data + LAS_VLR_COUNT_AT, 4) || laszip_count != 1 ||
        !has_expected_items(file, contents))
        return refuse_damaged(file, "description of the compression");

    file->compressor = pk_las_integer(contents.begin + COMPRESSOR_AT, 2);
    uint64_t chunk_points = pk_las_integer(contents.begin + CHUNK_POINTS_AT, 4);
    file->chunk_points = chunk_points == UINT32_MAX ? 0 : (int64_t)chunk_points;
    file->index.count = pk_las_integer(contents.begin + INDEX_COUNT_AT, 8);
    file->index.start = pk_las_integer(contents.begin + INDEX_START_AT, 8);
    bool suits_format = file->compressor == UNCHUNKED || file->compressor == CHUNKED;
    if (header->format >= LAS_FIRST_MODERN_FORMAT) suits_format = file->compressor == LAYERED;
    if (chunk_points == 0 && file->compressor != UNCHUNKED) suits_format = false;
    if (suits_format && pk_las_integer(contents.begin + CODER_AT, 2) == 0) return PK_OK;
    return refuse_damaged(file, "description of the compression");
}

/* ---- The table ---- */

static pk_status find_table(laz_file *file) {
    int64_t size = file->reader->source.size;
    PK_TRY(read_integer(file, file->start, LAZ_TABLE_PLACE_BYTES, &file->table_start));
    file->start += LAZ_TABLE_PLACE_BYTES;
    /* A writer that could not go back puts the table's place at the very end. */
    if (file->table_start == -1)
        PK_TRY(read_integer(file, size - LAZ_TABLE_PLACE_BYTES, LAZ_TABLE_PLACE_BYTES, &file->table_start));
    if (file->table_start < file->start || file->table_start > size - TABLE_HEAD_BYTES)
        return refuse_damaged(file, "table of chunks");

    int64_t version = 0;
    PK_TRY(read_integer(file, file->table_start, 4, &version));
    PK_TRY(read_integer(file, file->table_start + 4, 4, &file->tabled));
    int64_t most_chunks = (file->table_start - file->start) / (int64_t)file->header->record_bytes + 1;
    return version == 0 && file->tabled <= most_chunks ? PK_OK : refuse_damaged(file, "table of chunks");
}

/* The table's entries are compressed, so only a bound on their size is known. Another file within it shows by its
 * signature. */
static pk_status pass_ending(const laz_file *file) {
    pk_source *source = &file->reader->source;
    int64_t entries_start = file->table_start + TABLE_HEAD_BYTES;
    int64_t end = entries_start + (file->tabled + 1) * MOST_ENTRY_BYTES + LAZ_TABLE_PLACE_BYTES;
    end = PK_MIN(end, PK_MIN(source->size, pk_las_ending_start(file->header, file->index, entries_start)));
    size_t bytes = (size_t)(end - entries_start);
    PK_TRY(pk_source_seek(source, entries_start));
    PK_TRY(pk_source_fill(source, bytes + strlen("LASF")));
    if (pk_buffered(source) < bytes) return refuse_damaged(file, "table of chunks");
    if (memmem(source->begin, bytes, "LASF", strlen("LASF"))) return pk_refuse_uncounted(file->reader);
    source->begin += bytes;
    return pk_pass_las_ending(file->reader, file->header, file->index, end);
}

/* ---- The chunks ---- */

static pk_status add_chunk(const laz_file *file, int64_t first) {
    pk_laz_chunks *chunks = file->chunks;
    if (!pk_make_room(&chunks->firsts, &chunks->capacity, chunks->count + 2, sizeof first))
        return pk_no_memory(file->reader->context);
    chunks->firsts[chunks->count++] = first;
    chunks->firsts[chunks->count] = file->header->count;
    return PK_OK;
}

static pk_status refuse_count(const laz_file *file, bool too_low) {
    if (too_low) return pk_refuse_uncounted(file->reader);
    return pk_refuse(&file->reader->source, "the header counts %" PRId64 " points, but the compressed data holds fewer",
                     file->header->count);
}

/* Moves `place` past a layered chunk, and gives its count. */
static pk_status pass_layered_chunk(const laz_file *file, int64_t *place, int64_t *points) {
    pk_source *source = &file->reader->source;
    size_t head_bytes = file->header->record_bytes + (size_t)(1 + file->layers) * SIZE_BYTES;
    PK_TRY(pk_source_seek(source, *place));
    PK_TRY(pk_source_fill(source, head_bytes));
    if (pk_buffered(source) < head_bytes) return refuse_damaged(file, "chunks");
    const char *sizes = source->begin + file->header->record_bytes;
    *points = (int64_t)pk_las_integer(sizes, SIZE_BYTES);
    *place += (int64_t)head_bytes;
    for (int64_t layer = 1; layer <= file->layers; layer++)
        *place += (int64_t)pk_las_integer(sizes + layer * SIZE_BYTES, SIZE_BYTES);
    return *place <= file->table_start && *points > 0 ? PK_OK : refuse_damaged(file, "chunks");
}

static pk_status find_layered_chunks(const laz_file *file) {
    int64_t total = 0;
    int64_t place = file->start;
    for (int64_t chunk = 0; chunk < file->tabled && place < file->table_start; chunk++) {
        if (file->chunk_points && total != chunk * file->chunk_points) return refuse_damaged(file, "chunks");
        PK_TRY(add_chunk(file, total));
        int64_t points = 0;
        PK_TRY(pass_layered_chunk(file, &place, &points));
        if (file->chunk_points && points > file->chunk_points) return refuse_damaged(file, "chunks");
        total += points;
    }
    return total == file->header->count ? PK_OK : refuse_count(file, total > file->header->count);
}

/* The chunks of formats 0 to 5 do not state their counts. If those vary, all are read as one run. */
static pk_status find_plain_chunks(const laz_file *file) {
    int64_t count = file->header->count;
    bool is_empty = file->table_start - file->start < (int64_t)file->header->record_bytes;
    if (is_empty != (count == 0)) return refuse_count(file, count == 0);
    if (is_empty || !file->chunk_points) return add_chunk(file, 0);
    int64_t needed = divide_up(count, file->chunk_points);
    if (needed != file->tabled) return refuse_count(file, needed < file->tabled);
    for (int64_t first = 0; first < count; first += file->chunk_points) PK_TRY(add_chunk(file, first));
    return PK_OK;
}

pk_status pk_check_laz(pk_reader *reader, pk_file_header *header, pk_laz_chunks *chunks) {
    laz_file file = {.reader = reader, .header = header, .chunks = chunks, .start = (int64_t)header->front.length};
    PK_TRY(read_laszip_vlr(&file));
    if (file.compressor == UNCHUNKED) return add_chunk(&file, 0); /* one stream, whose end is not stated */
    PK_TRY(find_table(&file));
    PK_TRY(file.compressor == LAYERED ? find_layered_chunks(&file) : find_plain_chunks(&file));
    return pass_ending(&file);
}
