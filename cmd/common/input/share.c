/* Fetches rows from where they lie: a seekable file, a temporary file (the spool), or memory. */
#include "share.h"

#include <stdlib.h>
#include <string.h>

#include "common/run/memory.h"
#include "common/run/ranks.h"
#include "temporary.h"

enum { CHUNK_BYTES = 1 << 24, CHUNKS_PER_CAP = 32 };

static int64_t chunk_rows(const share *own) {
    size_t bytes = batch_values(own->run, CHUNK_BYTES, CHUNKS_PER_CAP);
    return (int64_t)(bytes / (own->all.stride + 1)) + 1;
}

/* ---- Fetching. These may run on the library's thread, so they give the reason for a failure. ---- */

static const char *fetch_from_reader(const share *own, int64_t first, int64_t count, char *rows) {
    if (pk_reader_seek(own->reader, first) != PK_OK) return pk_message(own->run->files);
    while (count > 0) {
        pk_points read;
        if (pk_reader_read(own->reader, least(count, chunk_rows(own)), &read) != PK_OK)
            return pk_message(own->run->files);
        size_t bytes = (size_t)read.count * read.stride;
        pk_copy(own->run->files, rows, read.data, bytes);
        rows += bytes;
        count -= read.count;
    }
    return NULL;
}

static const char *fetch_from_spool(const share *own, int64_t first, int64_t count, char *rows) {
    size_t row_bytes = own->spooled_narrow ? own->all.stride / 2 : own->all.stride;
    if (fseeko(own->spool, (first - own->spool_first) * (off_t)row_bytes, SEEK_SET) != 0 ||
        fread(rows, row_bytes, (size_t)count, own->spool) != (size_t)count)
        return "a temporary file could not be read back";
    /* From the last value down, so that no double lands on a float that is still needed. */
    for (int64_t i = count * own->all.dims - 1; own->spooled_narrow && i >= 0; i--) {
        float narrow = 0;
        memcpy(&narrow, rows + (size_t)i * sizeof narrow, sizeof narrow);
        double wide = narrow;
        memcpy(rows + (size_t)i * sizeof wide, &wide, sizeof wide);
    }
    return NULL;
}

static const char *fetch_any(const share *own, int64_t first, int64_t count, void *rows) {
    size_t bytes = (size_t)count * own->all.stride;
    if (count == 0) return NULL;
    if (own->reader) {
        pthread_mutex_lock(&own->run->reading);
        const char *fault = fetch_from_reader(own, first, count, rows);
        pthread_mutex_unlock(&own->run->reading);
        return fault;
    }
    if (own->spool) return fetch_from_spool(own, first, count, rows);
    memcpy(rows, (const char *)own->all.data + (size_t)first * own->all.stride, bytes);
    return NULL;
}

static const char *fetch_own(void *user, int64_t first, int64_t count, void *rows) {
    const share *own = user;
    return fetch_any(own, own->first + first, count, rows);
}

static const char *fetch_among_all(void *user, int64_t first, int64_t count, void *rows) {
    return fetch_any(user, first, count, rows);
}

pk_feed feed_of_all_rows(share *own) {
    return (pk_feed){sizeof(pk_feed), own->all.count, own->all.dims, own->all.type, false, fetch_among_all, own};
}

void fetch_rows(share *own, int64_t first, int64_t count, void *rows) {
    const char *fault = fetch_any(own, first, count, rows);
    if (fault) fail(EXIT_BAD_INPUT, "%s", fault);
}

void each_chunk(share *own, int64_t first, int64_t count, chunk_visitor *visit, void *argument) {
    pk_points chunk = own->all;
    void *rows = allocate((size_t)least(count, chunk_rows(own)), chunk.stride);
    chunk.data = rows;
    for (int64_t end = first + count; first < end; first += chunk.count) {
        chunk.count = least(end - first, chunk_rows(own));
        fetch_rows(own, first, chunk.count, rows);
        visit(&chunk, first, argument);
    }
    free(rows);
}

void widen_share(share *own) {
    if (own->reader) pk_reader_set_precision(own->reader, PK_DOUBLE_PRECISION);
    own->spooled_narrow = own->spool != NULL;
    own->all.type = PK_DOUBLE;
    own->all.stride *= 2;
    own->feed.type = PK_DOUBLE;
}

/* ---- Spooling ---- */

static void add_to_spool(const share *own, const void *rows, int64_t count) {
    if (count && (fwrite(rows, own->all.stride, (size_t)count, own->spool) != (size_t)count || fflush(own->spool) != 0))
        refuse_temporary();
}

static void spool_input(share *own, pk_reader *reader) {
    char *skipped = NULL;
    size_t bytes = 0;
    FILE *list = open_memstream(&skipped, &bytes);
    own->all.count = 0;
    while (list) {
        pk_points read = read_points(own->run, reader, chunk_rows(own));
        pk_table rows = pk_reader_table(reader);
        if (rows.count == 0) break;
        for (int64_t i = 0; i < rows.invalid_count; i++) {
            int64_t row = own->rows.count + rows.invalid_rows[i];
            fwrite(&row, sizeof row, 1, list);
        }
        add_to_spool(own, read.data, read.count);
        own->all.count += read.count;
        own->rows.count += rows.count;
        own->rows.invalid_count += rows.invalid_count;
    }
    if (!list || fclose(list) != 0) fail(EXIT_NO_RESOURCE, "not enough memory for the list of skipped rows");
    own->rows.invalid_rows = (const int64_t *)skipped;
}

/* Rank 0 sends each other rank its share, which that rank spools. */
static void deal_out(share *own) {
    const run_state *run = own->run;
    char *rows = allocate((size_t)chunk_rows(own), own->all.stride);
    for (int to = 1; to < run->ranks; to++) {
        int64_t end = share_start(run, own->all.count, to + 1);
        for (int64_t first = share_start(run, own->all.count, to); first < end; first += chunk_rows(own)) {
            int64_t count = least(end - first, chunk_rows(own));
            if (run->rank == 0) fetch_rows(own, first, count, rows);
            pass_between_ranks(run, 0, to, rows, (size_t)count * own->all.stride);
            if (run->rank == to) add_to_spool(own, rows, count);
        }
    }
    free(rows);
}

/* ---- Opening ---- */

static void take_share(share *own) {
    own->first = share_start(own->run, own->all.count, own->run->rank);
    own->feed = (pk_feed)PK_FEED_INIT;
    own->feed.count = share_start(own->run, own->all.count, own->run->rank + 1) - own->first;
    own->feed.dims = own->all.dims;
    own->feed.type = own->all.type;
    own->feed.fetch = fetch_own;
    own->feed.user = own;
}

static pk_reader *open_on_rank(run_state *run, const char *path, const pk_points *shape) {
    pk_read_options options = run->read_options;
    options.precision = shape->type == PK_FLOAT ? PK_SINGLE_PRECISION : PK_DOUBLE_PRECISION;
    pk_reader *reader = open_with(run, path, &options);
    if (pk_reader_can_seek(reader) && pk_reader_shape(reader).count == shape->count &&
        pk_reader_shape(reader).dims == shape->dims)
        return reader;
    fail(EXIT_BAD_INPUT, "%s: rank %d sees another file than rank 0 does", path, run->rank);
}

void open_share(run_state *run, share *own, const char *path, pk_reader *reader) {
    bool ours_alone = strcmp(path, "-") == 0 || strncmp(path, "/dev/", 5) == 0 || strncmp(path, "/proc/", 6) == 0;
    bool in_place = reader && pk_reader_can_seek(reader) && !(ours_alone && run->ranks > 1);
    *own = (share){.run = run, .all = told_shape(run, reader), .name = name_of_input(path)};
    tell_ranks(run, &in_place, sizeof in_place);
    if (in_place) {
        own->rows.count = own->all.count;
        own->reader = reader ? reader : open_on_rank(run, path, &own->all);
        take_share(own);
        return;
    }
    own->spool = open_temporary();
    if (reader) spool_input(own, reader);
    tell_ranks(run, &own->all.count, sizeof own->all.count);
    take_share(own);
    own->spool_first = own->first;
    deal_out(own);
}

void share_points(run_state *run, share *own, const pk_points *points, const pk_table *rows) {
    *own = (share){.run = run, .all = *points, .rows = *rows};
    take_share(own);
}

void close_share(share *own) {
    if (!own->spool) return;
    fclose(own->spool);
    free((void *)own->rows.invalid_rows);
}
