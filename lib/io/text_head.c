/* Works out from the first lines of a text how it is laid out: its separator, count line, titles, header and fields. */
#include <stdlib.h>

#include "io/numbers.h"
#include "io/reader.h"

enum { SAMPLE_ROWS = 100, PEEK_BYTES = 1 << 16, MOST_TITLES = 1000 };

typedef struct {
    size_t offset, length; /* in the source's buffer, which may move */
    int64_t number;        /* 0 for no line */
    pk_dialect dialect;
    int cells, fields;                 /* all of them, and those up to the last that is not empty */
    int filled, numbers, near_numbers; /* of those: not empty; numbers; and see is_near_number() */
    bool lone_integer, begins_with_number;
} head_line;

typedef struct {
    pk_reader *reader;
    size_t offset;
    int64_t lines;
    head_line comment; /* the last one passed, without its mark */
    head_line above;   /* the last line given */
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

pk_status pk_next_line(pk_reader *reader, pk_span *line) {
    size_t length = 0;
    PK_TRY(pk_peek_line(reader, &length, ++reader->text.lines_read, line));
    reader->source.begin += length;
    return PK_OK;
}

pk_status pk_start_text(pk_reader *reader) {
    pk_source *source = &reader->source;

    if (memchr(source->begin, '\0', pk_buffered(source)))
        return pk_refuse(source, "this is neither text nor a known binary format; for bare numbers, say --from kitti, "
                                 "fvecs, f32:D or f64:D, and UTF-16 needs its mark");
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

/* What stands where a number was meant: a mark for a missing one, or one in brackets, with a typographic minus or with
 * a comment. It must be refused by line, and not make its row a title or its column a word column. */
static bool is_near_number(pk_dialect dialect, pk_span field) {
    if (pk_is_missing_mark(field)) return true;
    const char *comment = memmem(field.begin, pk_span_length(field), " #", 2);
    if (comment) field.end = comment;
    while (field.begin < field.end && strchr("([{", *field.begin)) field.begin++;
    while (field.begin < field.end && strchr(")]};,", field.end[-1])) field.end--;
    if (pk_span_length(field) > 3 && memcmp(field.begin, "\xe2\x88\x92", 3) == 0) field.begin += 3;
    return is_number(dialect, field) || pk_may_have_thousands(field);
}

static head_line cut_by(const pk_reader *reader, head_line line, char separator) {
    pk_span text = text_of(reader, &line), field = text;
    line.dialect = (pk_dialect){separator, reader->text.dialect.line_end};
    line.cells = line.fields = line.filled = line.numbers = line.near_numbers = 0;
    int64_t integer = 0;
    while (pk_take_field(line.dialect, &text, &field)) {
        bool number = is_number(line.dialect, field);
        if (++line.cells == 1) line.begins_with_number = number;
        if (field.begin == field.end) continue;
        line.fields = line.cells, line.filled++, line.numbers += number;
        line.near_numbers += !number && is_near_number(line.dialect, field);
        line.lone_integer = line.cells == 1 && pk_parse_integer(field.begin, field.end, &integer) && integer >= 0;
    }
    return line;
}

/* pandas writes the numbers 0, 1, 2... over unnamed columns, and nothing over its index. */
static bool is_numbered_header(const pk_reader *reader, const head_line *line) {
    pk_span text = text_of(reader, line), field;
    int64_t expected = 0, value = 0;
    if (!pk_take_field(line->dialect, &text, &field) || field.begin != field.end) return false;
    while (pk_take_field(line->dialect, &text, &field))
        if (!pk_parse_integer(field.begin, field.end, &value) || value != expected++) return false;
    return expected > 1;
}

/* Whether a cut is a better reading of a line than the best so far. */
static bool reads_better(const head_line *cut, const head_line *best) {
    int words = cut->filled - cut->numbers, best_words = best->filled - best->numbers;
    char separator = cut->dialect.separator;
    /* "1,5 2,5" and "1,5;2,5" have decimal commas: cutting at those would leave the word "5 2". */
    if (separator == ',' && best_words == 0 && best->numbers > 1 && words > 0) return false;
    if (separator != ',' && best->dialect.separator == ',' && cut->numbers > 0) return true;
    if (cut->numbers != best->numbers) return cut->numbers > best->numbers;
    /* Among numbers alone, tabs may be there for alignment, so they count as spaces. */
    return cut->fields > 1 && (separator != '\t' || words > 0 || best_words > 0);
}

/* A header's separator holds for a row that it cuts into as many fields. Otherwise the one that yields most numbers
 * does. */
static head_line cut_line(const pk_reader *reader, head_line line, const head_line *above) {
    if (above->number && above->numbers == 0 && above->dialect.separator != ' ') {
        head_line cut = cut_by(reader, line, above->dialect.separator);
        if (cut.cells >= above->fields && cut.fields <= above->cells) return cut;
    }
    head_line best = cut_by(reader, line, ' ');
    for (const char *separator = ",\t;"; *separator; separator++) {
        if (!memchr(text_of(reader, &line).begin, *separator, line.length)) continue;
        head_line cut = cut_by(reader, line, *separator);
        if (reads_better(&cut, &best) || is_numbered_header(reader, &cut)) best = cut;
    }
    if (is_numbered_header(reader, &best)) best.numbers = 0;
    return best;
}

/* "columns: x y z" names three columns, not four. */
static head_line without_label(const pk_reader *reader, head_line comment) {
    const char *begin = text_of(reader, &comment).begin, *colon = memmem(begin, comment.length, ": ", 2);
    if (colon) comment.offset += (size_t)(colon + 1 - begin), comment.length -= (size_t)(colon + 1 - begin);
    return comment;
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
        if (mark) {
            cursor->comment = without_label(cursor->reader, found);
            continue;
        }
        cursor->above = *line = cut_line(cursor->reader, found, &cursor->above);
        return PK_OK;
    }
}

/* A line with few numbers is data if it ends the file or fits a header above it; or if it is as wide as the next line
 * and has its numbers, or begins with one. Otherwise it is a title, such as "Plot 4". */
static bool is_data(const pk_reader *reader, const head_line *line, const head_line *above, const head_line *next) {
    int numbers = line->numbers + line->near_numbers;
    if (line->numbers == 0 && (numbers < line->filled || is_numbered_header(reader, line))) return false;
    if (2 * numbers > line->filled || !next->number) return true;
    if (above->number && above->numbers == 0 && above->dialect.separator == line->dialect.separator &&
        above->fields == line->cells && above->dialect.separator != ' ')
        return true;
    head_line cut = cut_by(reader, *next, line->dialect.separator);
    return cut.cells == line->cells && cut.numbers > 0 && (cut.numbers == numbers || line->begins_with_number);
}

/* A header may have another separator than the rows, as in "//X,Y,Z" over spaces. */
static pk_status name_fields(pk_reader *reader, head_line header, const head_line *first, bool *named) {
    const char separators[] = {first->dialect.separator, '\t', ',', ';', ' '};
    for (size_t i = 0; i < sizeof separators && header.number && !*named; i++) {
        header = cut_by(reader, header, separators[i]);
        *named = header.fields == first->fields ||
                 (i == 0 && header.fields > first->fields && header.fields <= first->cells);
    }
    if (!*named) return PK_OK;
    PK_TRY(pk_make_fields(reader, header.fields));
    pk_span text = text_of(reader, &header), field;
    for (int i = 0; i < header.fields && pk_take_field(header.dialect, &text, &field); i++)
        PK_TRY(pk_name_field(reader, i, pk_trimmed(field).begin, pk_trimmed(field).end));
    return PK_OK;
}

/* What a sample of rows holds. */
typedef struct {
    int *numbers, *balance;          /* for each column; the second counts words against them */
    int commas, sure_commas, others; /* numbers with a comma, with one that cannot part thousands, and with none */
} sample_counts;

static void count_row(const pk_reader *reader, pk_dialect dialect, pk_span text, sample_counts *counts) {
    pk_span field;
    for (int i = 0; i < reader->field_count && pk_take_field(dialect, &text, &field); i++) {
        if (field.begin == field.end || pk_is_missing_mark(field)) continue;
        bool number = is_near_number(dialect, field), comma = memchr(field.begin, ',', pk_span_length(field));
        counts->numbers[i] += number, counts->balance[i] += number ? 1 : -1;
        if (!is_number(dialect, field)) continue;
        counts->commas += comma, counts->sure_commas += comma && !pk_may_have_thousands(field),
            counts->others += !comma;
    }
}

/* A column is numeric if at least half of what the sample has in it is numbers. Commas are decimal if one must be, or
 * if semicolons part the columns; or, with a note, if every number has one. */
static pk_status study_sample(pk_reader *reader, const head_line *first) {
    sample_counts counts = {.numbers = pk_host_array(reader->context, 2 * (size_t)reader->field_count, sizeof(int))};
    if (!counts.numbers) return PK_NO_MEMORY;
    counts.balance = counts.numbers + reader->field_count;
    head_cursor cursor = {.reader = reader, .offset = first->offset, .lines = first->number - 1};
    pk_status status = PK_OK;
    for (int row = 0; row < SAMPLE_ROWS && cursor.offset - first->offset < LONGEST_LINE; row++) {
        head_line line;
        status = next_line(&cursor, &line);
        if (status != PK_OK || !line.number) break;
        count_row(reader, first->dialect, text_of(reader, &line), &counts);
    }
    for (int i = 0; i < reader->field_count; i++)
        reader->fields[i].numeric = counts.numbers[i] > 0 && counts.balance[i] >= 0;
    reader->text.decimal_commas |= counts.sure_commas || (counts.commas && first->dialect.separator == ';');
    if (!reader->text.decimal_commas && counts.commas && !counts.others)
        reader->text.decimal_commas = true, pk_add_note(reader, "the commas are taken as decimal commas");
    free(counts.numbers);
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

/* A chemist's XYZ file has a title between its count and its rows. A line too long is met again, and refused then. */
static bool is_title_above_table(head_cursor cursor, const head_line *line) {
    head_line below;
    return line->number && line->numbers == 0 && next_line(&cursor, &below) == PK_OK && below.fields > 1;
}

static bool names_x_and_y(const pk_reader *reader, const head_line *line) {
    unsigned seen = 0;
    for (pk_span text = text_of(reader, line), field; line->number && pk_take_field(line->dialect, &text, &field);)
        if (pk_span_length(field) == 1) seen |= ((*field.begin | ' ') == 'x') | ((*field.begin | ' ') == 'y') << 1;
    return seen == 3;
}

/* A row of units does not take the place of the header above it. */
static bool is_under_header(const pk_reader *reader, const text_head *head) {
    return head->first.cells == head->header.cells && names_x_and_y(reader, &head->header) &&
           !names_x_and_y(reader, &head->first);
}

static pk_status find_first_row(pk_reader *reader, text_head *head) {
    head_cursor cursor = {.reader = reader, .lines = reader->text.lines_read};
    head_line next;
    PK_TRY(next_line(&cursor, &next));
    for (;;) {
        head->first = next, head->comment = cursor.comment;
        if (!head->first.number || head->titles > MOST_TITLES) return PK_OK;
        PK_TRY(next_line(&cursor, &next));
        bool short_row = head->first.cells > 1 && head->titles > 0; /* such as "1," under a header */
        if (head->first.lone_integer && !short_row && (next.fields > 1 || is_title_above_table(cursor, &next)) &&
            !reader->text.count_line) {
            PK_TRY(take_count(reader, &head->first));
        } else if (is_data(reader, &head->first, &head->header, &next)) {
            return PK_OK;
        } else {
            if (!is_under_header(reader, head)) head->header = head->first;
            if (head->titles++ == 0) head->first_title = head->first;
        }
    }
}

static pk_status take_settings(pk_reader *reader) {
    static const char mark[] = "# pointkit-";
    for (;; reader->text.lines_read++) {
        pk_span line;
        size_t length = 0;
        PK_TRY(pk_peek_line(reader, &length, reader->text.lines_read + 1, &line));
        if (pk_span_length(line) < sizeof mark || memcmp(line.begin, mark, sizeof mark - 1) != 0) return PK_OK;
        line.begin += sizeof mark - 1;
        if (!pk_keep_text(&reader->text.settings, pk_trimmed(line), false))
            return pk_fail(reader->context, PK_NO_MEMORY, "not enough memory");
        reader->source.begin += length;
    }
}

pk_status pk_open_text(pk_reader *reader) {
    text_head head = {0};
    PK_TRY(pk_start_text(reader));
    PK_TRY(take_settings(reader));
    PK_TRY(find_first_row(reader, &head));
    reader->context->status = PK_OK;
    if (head.titles > MOST_TITLES || (!head.first.number && head.titles > 1))
        return pk_refuse_line(reader, head.first_title.number, "found words but no rows of numbers");
    if (!head.first.number) {
        if (head.titles) pk_add_note(reader, "no rows follow the header on line %" PRId64, head.header.number);
        reader->source.begin = reader->source.end;
        return PK_OK;
    }
    if (head.first.fields == 0) return pk_refuse_line(reader, head.first.number, "the first row has only empty cells");
    bool named = false;
    PK_TRY(name_fields(reader, head.header, &head.first, &named));
    if (named && head.header.numbers)
        pk_add_note(reader, "line %" PRId64 " is taken as the header", head.header.number);
    if (head.titles > named)
        pk_add_note(reader, "%d line%s of words above line %" PRId64 " passed over", head.titles - named,
                    head.titles - named == 1 ? "" : "s", head.first.number);
    if (!named) PK_TRY(name_fields(reader, head.comment, &head.first, &named));
    if (!named) PK_TRY(pk_make_fields(reader, head.first.fields));
    PK_TRY(study_sample(reader, &head.first));
    reader->text.dialect = head.first.dialect, reader->text.row_bytes = head.first.length + 1;
    reader->text.lines_read = head.first.number - 1;
    reader->source.begin += head.first.offset;
    return PK_OK;
}
