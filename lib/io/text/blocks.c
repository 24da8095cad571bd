/* Reads the rows of a text a block at a time, each thread taking a part of the block.
 *
 * A part begins at the start of a line, which is nearly always the start of a row. It is not if a quoted cell holds
 * that line break. The part before then runs past it, which shows the mistake, and the part is parsed again from there.
 *
 * A part's place in the batch is known only when those before it have been counted. Its rows are copied there just
 * before it takes its share of the next block, so that the threads need not meet once more for that.
 */
#include <stdlib.h>

#include "io/text/rows.h"

enum { THREAD_BYTES = 1 << 20, PARTS_PER_THREAD = 16, LEAST_PART_BYTES = 1 << 15, HUGE_PAGE = 2 << 20 };

/* Several for each thread, so that one that is held up does not hold up the rest. */
static int most_parts(const pk_reader *reader) { return PARTS_PER_THREAD * reader->context->threads; }

static int64_t rows_so_far(const pk_reader *reader) { return reader->rows_read + reader->skipped.total; }

/* ---- The extent of a block ---- */

/* Whole lines: about `bytes` of them, and at least one. */
static pk_status buffer_block(pk_reader *reader, size_t bytes, pk_span *block) {
    pk_source *source = &reader->source;
    int64_t left = pk_source_remaining(source);
    size_t first_line_end = 0;
    PK_TRY(pk_source_fill(source, left < 0 ? bytes : PK_MIN(bytes, (size_t)left + 1)));
    PK_TRY(pk_peek_line(reader, &first_line_end, reader->text.lines_read + 1, block));
    pk_drop_text_padding(source);
    *block = (pk_span){source->begin, source->end};
    if (block->begin == block->end || block->end[-1] == reader->text.dialect.line_end) return PK_OK;
    if (source->exhausted)
        return reader->text.needs_last_line_end ? pk_refuse(source, "the file is cut short in its last line") : PK_OK;
    block->end = (const char *)memrchr(block->begin, reader->text.dialect.line_end, pk_span_length(*block)) + 1;
    return PK_OK;
}

/* Ends the block after the promised rows. False if it does not reach that far. */
static bool stop_at_count(const pk_reader *reader, pk_span *block) {
    int64_t left = reader->promised - rows_so_far(reader);
    pk_span rest = *block;
    while (left > 0 && rest.begin < rest.end) {
        pk_span line = pk_take_line(reader->text.dialect, &rest);
        left -= pk_is_row(reader, &line);
    }
    if (left <= 0) block->end = rest.begin;
    return left <= 0;
}

/* What a block's last lines mean depends on whether rows follow: an empty row keeps its line only between rows, and a
 * total is one only at the end. So they wait for the next block. Gives where they begin, and the total if there is one.
 */
static const char *find_tail(const pk_reader *reader, pk_span block, pk_span *total) {
    char line_end = reader->text.dialect.line_end;
    *total = (pk_span){NULL, NULL};
    while (reader->text.is_table && block.begin < block.end) {
        pk_span line = {block.begin, block.end - (block.end[-1] == line_end)};
        const char *before = memrchr(line.begin, line_end, pk_span_length(line));
        if (before) line.begin = before + 1;
        bool quotes_balance = true; /* if not, the line ends a cell that began above */
        for (const char *c = line.begin; c < line.end; c++) quotes_balance ^= *c == '"';
        if (!quotes_balance) break;
        if (pk_is_row(reader, &line)) {
            if (total->begin || !pk_may_have_total(reader) || !pk_is_called_total(reader, line)) break;
            *total = line;
        }
        block.end = line.begin;
    }
    return block.end;
}

/* ---- Parsing a block ---- */

static int share_out(const pk_reader *reader, pk_span block, bool last_block, text_part *parts) {
    size_t share = PK_MAX(pk_span_length(block) / (size_t)most_parts(reader) + 1, LEAST_PART_BYTES);
    int count = 0;
    for (; block.begin < block.end; count++) {
        const char *begin = block.begin;
        block.begin += PK_MIN(share, pk_span_length(block) - 1);
        pk_take_line(reader->text.dialect, &block);
        parts[count].text = (pk_span){begin, block.begin};
        parts[count].block_end = block.end;
        parts[count].last_block = last_block;
        parts[count].is_first = count == 0;
    }
    return count;
}

/* Adds all but the part's points to the batch. Its lines are numbered only now, when those before it are counted. */
static pk_status account_for(pk_reader *reader, text_part *part) {
    if (part->status == PK_BAD_INPUT)
        return pk_refuse_line(reader, reader->text.lines_read + part->lines, "%s", part->fault);
    size_t marks = reader->text.mark_count + part->mark_count;
    if (part->status != PK_OK || !pk_append(&reader->kept.text, part->cells.data, part->cells.length) ||
        !pk_make_room(&reader->text.marks, &reader->text.mark_capacity, marks, sizeof *part->marks))
        return pk_fail(reader->context, PK_NO_MEMORY, "%s: not enough memory to read it", reader->source.name);
    for (size_t i = 0; i < part->mark_count; i++)
        reader->text.marks[reader->text.mark_count++] =
            (pk_line_mark){reader->rows_read + part->marks[i].row, reader->text.lines_read + part->marks[i].line};
    for (size_t i = 0; i < part->skipped.length / sizeof(int64_t); i++)
        PK_TRY(pk_skip_row(reader, reader->batch_rows + ((const int64_t *)part->skipped.data)[i]));
    part->first_row = reader->batch_rows;
    part->waiting_rows = part->row_count;
    reader->batch_rows += part->row_count;
    reader->rows_read += part->row_count;
    reader->text.lines_read += part->lines;
    reader->text.count += part->counted;
    reader->rounding = PK_MAX(reader->rounding, part->rounding);
    return PK_OK;
}

/* Goes through the parts in order, and moves the source past their rows. */
static pk_status join_parts(pk_reader *reader, text_part *parts, int count) {
    const char *assumed_begin = reader->source.begin;
    for (int i = 0; i < count; i++) {
        text_part *part = &parts[i];
        if (reader->source.begin != assumed_begin) {
            part->text.begin = reader->source.begin;
            pk_parse_part(reader, part);
        }
        PK_TRY(account_for(reader, part));
        assumed_begin = part->text.end;
        reader->source.begin = part->text.begin;
        if (part->text.begin < part->text.end) break; /* its last row goes on in the next block */
    }
    return PK_OK;
}

/* Takes room for a whole file that goes on as its first block began, so that the batch need not move. Pages that stay
 * untouched cost nothing, and if there is no room the batch simply grows as it must. */
static void expect_rows(pk_reader *reader, pk_span block) {
    double blocks = 1 + (double)pk_source_remaining(&reader->source) / (double)pk_span_length(block);
    if (reader->batch || blocks < 2 || reader->text.more_follows || reader->context->memory) return;
    size_t rows = (size_t)fmin(1.1 * blocks * (double)reader->batch_rows, PK_MAX_POINTS);
    pk_make_room(&reader->batch, &reader->batch_capacity, rows * pk_row_bytes(reader), 1);
}

/* How many parts to go through so as to meet all those whose rows wait. */
static int count_waiting(const pk_reader *reader, const text_part *parts) {
    int count = most_parts(reader);
    while (count > 0 && parts[count - 1].waiting_rows == 0) count--;
    return count;
}

static void deliver_rows(pk_reader *reader, text_part *part) {
    if (part->waiting_rows == 0) return;
    size_t row_bytes = pk_row_bytes(reader);
    memcpy(reader->batch + (size_t)part->first_row * row_bytes, part->rows, (size_t)part->waiting_rows * row_bytes);
    if (reader->text.sums) pk_add_to_sums(reader, part);
    part->waiting_rows = 0;
}

static void deliver_all_rows(pk_reader *reader, text_part *parts) {
    int count = count_waiting(reader, parts);
    if (count == 0) return;
#pragma omp parallel for num_threads(PK_MIN(count, reader->context->threads)) schedule(dynamic)
    for (int i = 0; i < count; i++) deliver_rows(reader, &parts[i]);
}

/* The first write to a huge page takes as long as parsing many parts, and holds up every thread that wants the page.
 * So one thread touches each page a block ahead, while the others parse. This gives the bytes of the batch that a block
 * will fill if it is like the one before. */
static size_t bytes_to_touch(const pk_reader *reader, const text_part *parts) {
    size_t rows = (size_t)(parts[0].waiting_rows ? reader->batch_rows - parts[0].first_row : 0);
    size_t room = reader->batch_capacity - (size_t)reader->batch_rows * pk_row_bytes(reader);
    return reader->context->memory ? 0 : PK_MIN(rows * pk_row_bytes(reader), room);
}

static pk_status parse_block(pk_reader *reader, pk_span block, bool last_block, bool reading_all, text_part *parts) {
    int count = share_out(reader, block, last_block, parts);
    if (count == 0) return PK_OK;
    int busy = PK_MAX(count, count_waiting(reader, parts));
    size_t begin = (size_t)reader->batch_rows * pk_row_bytes(reader);
    size_t end = begin + (last_block ? 0 : bytes_to_touch(reader, parts));
    begin += -((uintptr_t)reader->batch + begin) % HUGE_PAGE;
#pragma omp parallel num_threads(PK_MIN(busy, reader->context->threads))
    {
#pragma omp for schedule(dynamic) nowait
        for (size_t page = begin; page < end; page += HUGE_PAGE) reader->batch[page] = 0;
#pragma omp for schedule(dynamic) nowait
        for (int i = 0; i < busy; i++) {
            deliver_rows(reader, &parts[i]);
            if (i < count) pk_parse_part(reader, &parts[i]);
        }
    }
    PK_TRY(join_parts(reader, parts, count));
    if (reading_all) expect_rows(reader, block);
    return pk_reserve_rows(reader, 0);
}

/* ---- The end of the text ---- */

/* Where the input's rows are written again, a total stays among them as a row without a point. */
static pk_status take_total(pk_reader *reader, pk_span total, bool reading_all, text_part *parts) {
    int64_t number = reader->text.lines_read + 1;
    for (const char *c = reader->source.begin; c < total.begin; c++) number += *c == reader->text.dialect.line_end;
    bool holds_sums = false;
    deliver_all_rows(reader, parts); /* which completes the sums */
    PK_TRY(pk_holds_sums(reader, total, number, &holds_sums));
    if (!holds_sums) return parse_block(reader, (pk_span){reader->source.begin, total.end}, true, reading_all, parts);
    pk_add_note(reader, "line %" PRId64 " holds the columns' totals, so it is not a point", number);
    if (!reader->text.keeps_total) return PK_OK;
    if (!pk_keep_cells(reader, total, &reader->kept.text)) return pk_no_memory(reader->context);
    return pk_skip_row(reader, reader->batch_rows);
}

static pk_status check_count(pk_reader *reader) {
    int64_t count = reader->text.is_table ? reader->text.count : reader->promised;
    int64_t rows = rows_so_far(reader);
    if (!reader->text.count_line || count < 0 || count == rows) return PK_OK;
    return pk_refuse_line(reader, reader->text.count_line, "the count is %" PRId64 ", but there %s %" PRId64 " row%s",
                          count, rows == 1 ? "is" : "are", rows, rows == 1 ? "" : "s");
}

/* ---- A batch ---- */

/* Under a cap, long cells fill a batch before its rows do. */
static bool is_batch_full(const pk_reader *reader, int64_t wanted) {
    int64_t rows = reader->batch_rows + pk_skipped_in_batch(reader);
    size_t cap = reader->context->memory;
    return wanted >= 0 && (rows >= wanted || (rows > 0 && cap && reader->kept.text.length > cap / 8));
}

static pk_status parse_blocks(pk_reader *reader, int64_t wanted, text_part *parts) {
    pk_source *source = &reader->source;
    size_t usual_bytes = pk_block_bytes(reader, (size_t)reader->context->threads * THREAD_BYTES);
    size_t bytes = usual_bytes;
    while (!is_batch_full(reader, wanted)) {
        pk_span block, total;
        PK_TRY(buffer_block(reader, bytes, &block));
        bool has_all_rows = reader->text.more_follows && stop_at_count(reader, &block);
        bool last_block = has_all_rows || (source->exhausted && block.end == source->end);
        const char *tail = find_tail(reader, block, &total);
        if (last_block || block.end - tail <= LONGEST_LINE) block.end = tail;
        PK_TRY(parse_block(reader, block, last_block, wanted < 0, parts));
        if (has_all_rows) return reader->format->after_records(reader);
        if (last_block) {
            if (total.begin) PK_TRY(take_total(reader, total, wanted < 0, parts));
            source->begin = source->end;
            return check_count(reader);
        }
        bytes = source->begin == block.begin ? 2 * PK_MAX(bytes, pk_buffered(source)) : usual_bytes;
    }
    return PK_OK;
}

pk_status pk_read_text(pk_reader *reader, int64_t wanted) {
    if (pk_may_have_total(reader) && !reader->text.sums) {
        reader->text.sums = pk_host_array(reader->context, (size_t)reader->dims, sizeof *reader->text.sums);
        if (!reader->text.sums) return PK_NO_MEMORY;
    }
    text_part *parts = pk_host_array(reader->context, (size_t)most_parts(reader), sizeof *parts);
    if (!parts) return PK_NO_MEMORY;
    reader->text.mark_count = 0;
    pk_status status = parse_blocks(reader, wanted, parts);
    if (status == PK_OK) deliver_all_rows(reader, parts);
    for (int i = 0; i < most_parts(reader); i++) {
        free(parts[i].rows);
        free(parts[i].marks);
        free(parts[i].cells.data);
        free(parts[i].skipped.data);
    }
    free(parts);
    return status;
}
