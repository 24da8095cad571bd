/* Takes some bytes as a file, and does with it what the tools would. Any status is fine; a crash is not, nor a result
 * that breaks the reader's promises. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pointkit.h"

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

/* SplitMix64's finaliser, as the format's description has it. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* A changed binary tree would otherwise never get past its checksum. */
static void mend_checksum(uint8_t *file, size_t size) {
    enum { CHECKSUM_WORD = 7 };
    if (size < 8 * (CHECKSUM_WORD + 1) || memcmp(file, "\x89PKTREE\n", 8) != 0) return;
    uint64_t sum = 0;
    for (size_t i = 0; i < size / 8; i++) {
        uint64_t word = 0;
        if (i != CHECKSUM_WORD) memcpy(&word, file + 8 * i, sizeof word);
        sum += scramble(word + (i + 1) * 0x9e3779b97f4a7c15U);
    }
    memcpy(file + 8 * CHECKSUM_WORD, &sum, sizeof sum);
}

static void search_tree(pk_context *context, const pk_tree_image *image) {
    pk_tree *tree = NULL;
    pk_points query = image->points;
    int32_t row = -1;
    query.count = query.count > 0;
    if (pk_tree_import(context, image, &tree) == PK_OK && query.count &&
        pk_tree_nearest(tree, &query, NULL, &row, NULL) == PK_OK)
        REQUIRE(row >= 0 && row < image->points.count);
    pk_tree_destroy(tree);
}

static void look_at_batch(pk_context *context, pk_reader *reader, const pk_points *points) {
    for (int64_t i = 0; i < points->count * points->dims; i++)
        REQUIRE(
            isfinite(points->type == PK_FLOAT ? ((const float *)points->data)[i] : ((const double *)points->data)[i]));
    pk_table table = pk_reader_table(reader);
    REQUIRE(table.count == points->count + table.invalid_count);
    for (int64_t i = 0; i < table.invalid_count; i++)
        REQUIRE(table.invalid_rows[i] >= i && table.invalid_rows[i] <= points->count + i);
    pk_table *cells = NULL;
    if (pk_table_pick(context, &table, NULL, points->count, 1, &cells) != PK_OK) return;
    for (int column = 0; column < cells->column_count; column++)
        for (int64_t row = 0; row < cells->count; row++)
            REQUIRE(strlen(((const char *const *)cells->columns[column].data)[row]) < SIZE_MAX / 2);
    pk_table_destroy(cells);
}

/* Writes a batch with an origin back, with a new column. Gives false once that has failed. */
static bool write_back(pk_writer *writer, const pk_table *table) {
    static const int16_t label = 7;
    pk_column column = {.name = "label", .type = PK_INT16, .data = &label};
    pk_records records = PK_RECORDS_INIT;
    records.count = table->count;
    records.columns = &column;
    records.column_count = 1;
    records.origin = table->origin;
    return pk_write_records(writer, &records) == PK_OK;
}

static void read_through(pk_context *context, pk_reader *reader, int64_t batch) {
    pk_writer *writer = NULL;
    bool writing =
        pk_reader_table(reader).origin.header && pk_writer_open(context, "/dev/null", "las", &writer) == PK_OK;
    pk_points points;
    while (pk_reader_read(reader, batch, &points) == PK_OK && pk_reader_table(reader).count > 0) {
        pk_table table = pk_reader_table(reader);
        look_at_batch(context, reader, &points);
        writing = writing && write_back(writer, &table);
    }
    if (writing) pk_writer_commit(writer);
    pk_writer_close(writer);
}

static pk_read_options pick_options(const char *format, uint64_t choice) {
    pk_read_options options = PK_READ_OPTIONS_INIT;
    options.format = format;
    options.keep = choice & 1 ? "all" : NULL;
    options.skip_invalid = (choice & 2) != 0;
    options.columns = (choice & 12) == 0 ? "2,1" : NULL;
    options.frame = (choice & 48) == 0 ? 1 : -1;
    options.precision = (choice >> 6 & 3) % 3;
    options.keep_origin = (choice & 256) != 0;
    return options;
}

/* The size picks the options, so that a fuzzer meets them all. */
static void exercise(pk_context *context, const char *format, const uint8_t *bytes, size_t size) {
    uint8_t *file = malloc(size + 1);
    int descriptor = memfd_create("input", 0);
    REQUIRE(file && descriptor >= 0);
    mend_checksum(memcpy(file, bytes, size), size);
    REQUIRE(write(descriptor, file, size) == (ssize_t)size);
    char path[64] = "/proc/self/fd/";
    pk_format_number(descriptor, strchr(path, '\0'));
    for (int turn = 0; turn < 2; turn++) {
        pk_read_options options = pick_options(format, scramble(size) >> 16 * turn);
        pk_reader *reader = NULL;
        if (pk_reader_open(context, path, &options, &reader) != PK_OK) continue;
        if (pk_reader_tree(reader)) search_tree(context, pk_reader_tree(reader));
        read_through(context, reader, turn ? 2 : -1);
        pk_reader_close(reader);
        pk_find_remarks(context, path, &options, &(const char *){NULL});
    }
    close(descriptor);
    free(file);
}
