/* Works out from the first lines of a text how it is laid out: its separator, count line, titles, header and fields. */
#include <stdlib.h>

#include "io/numbers.h"
#include "io/reader.h"

enum { SAMPLE_ROWS = 100, PEEK_BYTES = 1 << 16, MOST_TITLES = 1000 };

typedef struct {
    size_t offset, length; /* in the source's buffer, which may move */
    int64_t number;        /* 0 for no line */
    pk_dialect dialect;
    int fields, filled, numbers; /* fields up to the last that is not empty; those not empty; the numbers among them */
    bool lone_integer;
} head_line;

typedef struct {
    pk_reader *reader;
    size_t offset;
    int64_t lines;
    head_line comment; /* the last one passed, without its mark */
} head_cursor;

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

pk_status pk_start_text(pk_reader *reader) {
    pk_source *source = &reader->source;
    if (pk_buffered(source) >= 3 && memcmp(source->begin, "\xef\xbb\xbf", 3) == 0) source->begin += 3;
    if (memchr(source->begin, '\0', pk_buffered(source)))
        return pk_refuse(source, "this is neither text nor a known binary format");
    bool lone_returns =
        !memchr(source->begin, '\n', pk_buffered(source)) && memchr(source->begin, '\r', pk_buffered(source));
    reader->text.dialect = (pk_dialect){' ', lone_returns ? '\r' : '\n'};
    return PK_OK;
}

static pk_span text_of(const pk_reader *reader, const head_line *line) {
    return (pk_span){reader->source.begin + line->offset, reader->source.begin + line->offset + line->length};
}

static bool is_number(pk_dialect dialect, pk_span field) {
    double value = 0;
    return pk_parse_real(field.begin, field.end, pk_has_decimal_commas(dialect), PK_DOUBLE, &value);
}

static head_line cut_by(const pk_reader *reader, head_line line, char separator) {
    pk_span text = text_of(reader, &line), field = text;
    line.dialect = (pk_dialect){separator, reader->text.dialect.line_end};
    line.fields = line.filled = line.numbers = 0;
    int64_t integer = 0;
    for (int index = 1; pk_take_field(line.dialect, &text, &field); index++) {
        if (field.begin == field.end) continue;
        line.fields = index, line.filled++, line.numbers += is_number(line.dialect, field);
        line.lone_integer = index == 1 && pk_parse_integer(field.begin, field.end, &integer) && integer >= 0;
    }
    return line;
}

/* The separator that yields the most numbers, and of those the fewest words. So "1,5 2,5" has decimal commas, where
 * a comma would leave the word "5 2". Tabs come before spaces, to keep a field with a space in it whole. */
static head_line cut_line(const pk_reader *reader, head_line line) {
    head_line best = cut_by(reader, line, ' ');
    pk_span text = text_of(reader, &line);
    for (const char *separator = ",\t;"; *separator; separator++) {
        if (!memchr(text.begin, *separator, line.length)) continue;
        head_line other = cut_by(reader, line, *separator);
        int words = other.filled - other.numbers, best_words = best.filled - best.numbers;
        bool comma_is_decimal = *separator == ',' ? best_words == 0 && best.numbers > 1 && words > 0
                                                  : best.dialect.separator == ',' && other.numbers > 0;
        bool better = other.numbers > best.numbers || (other.numbers == best.numbers && other.fields > 1 &&
                                                       (words < best_words || *separator != '\t' || words > 0));
        if (*separator == ',' ? better && !comma_is_decimal : better || comma_is_decimal) best = other;
    }
    return best;
}

/* The next line that is neither empty nor a comment. */
static pk_status next_line(head_cursor *cursor, head_line *line) {
    for (*line = (head_line){0};;) {
        pk_span text;
        PK_TRY(pk_peek_line(cursor->reader, &cursor->offset, ++cursor->lines, &text));
        if (!text.begin) return PK_OK;
        if (pk_is_empty_row(text)) continue;
        int mark = pk_comment_mark(pk_trimmed(text));
        if (mark) text.begin = pk_trimmed(text).begin + mark;
        head_line found = {.offset = (size_t)(text.begin - cursor->reader->source.begin),
                           .length = pk_span_length(text),
                           .number = cursor->lines};
        *(mark ? &cursor->comment : line) = mark ? found : cut_line(cursor->reader, found);
        if (!mark) return PK_OK;
    }
}

/* pandas writes the numbers 0, 1, 2... over unnamed columns, and nothing over its index. */
static bool is_numbered_header(const pk_reader *reader, const head_line *line) {
    pk_span text = text_of(reader, line), field;
    int64_t expected = 0, value = 0;
    if (!pk_take_field(line->dialect, &text, &field) || field.begin != field.end) return false;
    while (pk_take_field(line->dialect, &text, &field))
        if (!pk_parse_integer(field.begin, field.end, &value) || value != expected++) return false;
    return true;
}

/* A row with few numbers is data if the next is like it, or if it ends the file. */
static bool is_data(const pk_reader *reader, const head_line *line, const head_line *next) {
    if (line->numbers == 0 || is_numbered_header(reader, line)) return false;
    if (2 * line->numbers > line->filled || !next->number) return true;
    head_line cut = cut_by(reader, *next, line->dialect.separator);
    return cut.fields == line->fields && cut.numbers == line->numbers;
}

/* A header may have another separator than the rows, as in "//X,Y,Z" over spaces. */
static pk_status name_fields(pk_reader *reader, head_line header, const head_line *first, bool *named) {
    const char separators[] = {first->dialect.separator, '\t', ',', ';', ' '};
    for (size_t i = 0; i < sizeof separators && header.number && !*named; i++) {
        header = cut_by(reader, header, separators[i]);
        bool wider = i == 0 && separators[i] != ' ' && header.fields > first->fields; /* the row ends in empty fields */
        *named = header.fields == first->fields;
        if (wider) {
            pk_span text = text_of(reader, first), field;
            int count = 0;
            while (pk_take_field(first->dialect, &text, &field)) count++;
            *named = count >= header.fields;
        }
    }
    if (!*named) return PK_OK;
    PK_TRY(pk_make_fields(reader, header.fields));
    pk_span text = text_of(reader, &header), field;
    for (int i = 0; i < header.fields && pk_take_field(header.dialect, &text, &field); i++)
        PK_TRY(pk_name_field(reader, i, field.begin, field.end));
    return PK_OK;
}

/* A column is numeric if at least half of what a sample of rows has in it is numbers. */
static pk_status find_numeric_fields(pk_reader *reader, const head_line *first) {
    int *balance = pk_host_array(reader->context, 2 * (size_t)reader->field_count, sizeof *balance),
        *numbers = balance + reader->field_count;
    if (!balance) return PK_NO_MEMORY;
    head_cursor cursor = {.reader = reader, .offset = first->offset, .lines = first->number - 1};
    pk_status status = PK_OK;
    for (int row = 0; row < SAMPLE_ROWS && cursor.offset - first->offset < LONGEST_LINE; row++) {
        head_line line;
        status = next_line(&cursor, &line);
        if (status != PK_OK || !line.number) break;
        pk_span text = text_of(reader, &line), field;
        for (int i = 0; i < reader->field_count && pk_take_field(first->dialect, &text, &field); i++) {
            bool number = is_number(first->dialect, field);
            numbers[i] += number, balance[i] += number ? 1 : -(field.begin < field.end);
        }
    }
    for (int i = 0; i < reader->field_count; i++) reader->fields[i].numeric = numbers[i] > 0 && balance[i] >= 0;
    free(balance);
    return status;
}

static pk_status take_count(pk_reader *reader, const head_line *line) {
    pk_span text = text_of(reader, line), field = text;
    pk_take_field(line->dialect, &text, &field);
    pk_parse_integer(field.begin, field.end, &reader->promised);
    reader->text.count_line = line->number;
    if (reader->promised <= PK_MAX_POINTS) return PK_OK;
    return pk_refuse_line(reader, line->number, "a count of %" PRId64 " points; the limit is %d", reader->promised,
                          PK_MAX_POINTS);
}

typedef struct {
    head_line first, header, comment, first_title;
    int titles; /* the header among them */
} text_head;

static pk_status find_first_row(pk_reader *reader, text_head *head) {
    head_cursor cursor = {.reader = reader};
    head_line next;
    PK_TRY(next_line(&cursor, &next));
    for (;;) {
        head->first = next, head->comment = cursor.comment;
        if (!head->first.number || head->titles > MOST_TITLES) return PK_OK;
        PK_TRY(next_line(&cursor, &next));
        if (head->first.lone_integer && next.fields > 1 && !reader->text.count_line) {
            PK_TRY(take_count(reader, &head->first));
        } else if (is_data(reader, &head->first, &next)) {
            return PK_OK;
        } else {
            head->header = head->first;
            if (head->titles++ == 0) head->first_title = head->first;
        }
    }
}

pk_status pk_open_text(pk_reader *reader) {
    text_head head = {0};
    PK_TRY(pk_start_text(reader));
    PK_TRY(find_first_row(reader, &head));
    if (head.titles > MOST_TITLES || (!head.first.number && head.titles > 1))
        return pk_refuse_line(reader, head.first_title.number, "found words but no rows of numbers");
    if (!head.first.number) {
        if (head.titles) pk_add_note(reader, "no rows follow the header on line %" PRId64, head.header.number);
        reader->source.begin = reader->source.end;
        return PK_OK;
    }
    bool named = false;
    PK_TRY(name_fields(reader, head.header, &head.first, &named));
    if (head.titles > named)
        pk_add_note(reader, "%d line%s from line %" PRId64 " taken as titles", head.titles - named,
                    head.titles - named == 1 ? "" : "s", head.first_title.number);
    if (!named) PK_TRY(name_fields(reader, head.comment, &head.first, &named));
    if (!named) PK_TRY(pk_make_fields(reader, head.first.fields));
    PK_TRY(find_numeric_fields(reader, &head.first));
    reader->text.dialect = head.first.dialect;
    reader->text.lines_read = head.first.number - 1;
    reader->source.begin += head.first.offset;
    return PK_OK;
}
