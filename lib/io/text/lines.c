/* Taking lines of text from a reader's source. */
#include "io/archives.h"
#include "io/libarchive.h"
#include "io/reader.h"

enum { PEEK_BYTES = 1 << 16 };

pk_status pk_peek_line(pk_reader *reader, size_t *offset, int64_t number, pk_span *line) {
    pk_source *source = &reader->source;
    for (;;) {
        pk_span rest = {source->begin + *offset, source->end};
        *line = pk_take_line(reader->text.dialect, &rest);
        if (pk_span_length(*line) > LONGEST_LINE)
            return pk_refuse_line(reader, number, "the line is over 16 MiB long, which is the limit");
        if (line->end < source->end || source->exhausted) {
            if (line->begin == source->end) *line = (pk_span){NULL, NULL};
            *offset = (size_t)(rest.begin - source->begin);
            return PK_OK;
        }
        PK_TRY(pk_source_fill(source, 2 * pk_buffered(source) + PEEK_BYTES));
    }
}

pk_status pk_next_line(pk_reader *reader, pk_span *line) {
    size_t length = 0;
    PK_TRY(pk_peek_line(reader, &length, ++reader->text.lines_read, line));
    reader->source.begin += length;
    return PK_OK;
}

/* Where any zeros and DOS's end marks begin that follow the buffer's last line end. */
static const char *find_padding(const pk_source *source) {
    const char *end = source->end;
    while (end > source->begin && (end[-1] == '\0' || end[-1] == '\x1a')) end--;
    return end == source->begin || end[-1] == '\n' || end[-1] == '\r' ? end : source->end;
}

void pk_drop_text_padding(pk_source *source) {
    if (source->exhausted) source->end = find_padding(source);
}

/* The first line end decides. Some programs write two returns before a line feed. */
pk_status pk_start_text(pk_reader *reader) {
    pk_source *source = &reader->source;
    pk_span text = {source->begin, find_padding(source)};
    if (pk_span_has(text, '\0') || (pk_buffered(source) && *source->begin == '\0'))
        return pk_refuse(source,
                         "this is neither text nor a known binary format; for bare numbers, say --from kitti, "
                         "fvecs, bvecs, fbin, f32:D or f64:D, and UTF-16 needs its mark%s",
                         pk_can_unpack() ? "" : "; if it is compressed, " LIBARCHIVE_REMEDY);
    pk_drop_text_padding(source);
    const char *end = source->begin;
    while (end < source->end && *end != '\r' && *end != '\n') end++;
    while (end < source->end && *end == '\r') end++;
    bool lone_returns =
        end > source->begin && end[-1] == '\r' && (end == source->end ? source->exhausted : *end != '\n');
    reader->text.dialect = (pk_dialect){.separator = ' ', .line_end = lone_returns ? '\r' : '\n'};
    return PK_OK;
}

pk_row_state pk_complete_row(pk_dialect dialect, pk_span *line, pk_span *text, int64_t *lines) {
    if (!pk_span_has(*line, '"')) return ROW_WHOLE;
    pk_span row = *line;
    pk_span after = *text;
    int64_t taken = 0;
    pk_span rest = row;
    for (pk_span cell; rest.begin;) {
        const char *begin = pk_past_blanks(dialect, rest);
        if (begin < row.end && *begin == '"' && pk_past_quotes(begin, row.end) == begin) {
            const char *closed = pk_past_quotes(begin, after.end);
            if (closed == begin) return ROW_OPEN;
            for (; row.end < closed; taken++) row.end = pk_take_line(dialect, &after).end;
            const char *next = pk_past_blanks(dialect, (pk_span){closed, row.end});
            bool ends_cell =
                next == row.end || *next == dialect.separator || (dialect.separator == ' ' && next > closed);
            if (!ends_cell) return ROW_BROKEN;
            rest.end = row.end;
        }
        if (!pk_take_field(dialect, &rest, &cell)) break;
    }
    *line = row;
    *text = after;
    *lines += taken;
    return ROW_WHOLE;
}

pk_row_state pk_continue_line(pk_dialect dialect, pk_span *line, pk_span *text, int64_t *lines) {
    pk_span row = *line;
    pk_span after = *text;
    int64_t taken = 0;
    for (pk_span last = pk_trimmed(row); last.begin < last.end && last.end[-1] == '\\'; taken++) {
        if (after.begin >= after.end) return ROW_OPEN;
        last = pk_take_line(dialect, &after);
        row.end = last.end;
        last = pk_trimmed(last);
    }
    *line = row;
    *text = after;
    *lines += taken;
    return ROW_WHOLE;
}
