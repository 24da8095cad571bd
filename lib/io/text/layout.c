/* Opens a text table: finds its first row, and what the lines above that are. sample.h has the plan. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/text/sample.h"

typedef struct {
    pk_reader *reader;
    text_sample sample;
    int width;                  /* the table's columns */
    const sample_line *typical; /* a row, to compare doubtful lines with */
    const sample_line *first;   /* the first row */
    const sample_line *header, *count_line;
} layout;

static const sample_line *end_of(const layout *text) { return text->sample.lines + text->sample.count; }

static bool fits(const layout *text, const sample_line *line) {
    return !line->comment && pk_fits_table(&text->sample, line, text->width);
}

static bool names_x_and_y(const layout *text, const sample_line *line) {
    return pk_names_x_and_y(text->sample.dialect, line->marked ? pk_words_of_comment(line->text) : line->text);
}

static bool is_spaced(const layout *text) { return text->sample.dialect.separator == ' '; }

/* ---- The table ---- */

static pk_cell_kind first_cell_of(const layout *text, const sample_line *line) {
    pk_span rest = line->text;
    pk_span cell = {NULL, NULL};
    pk_take_field(text->sample.dialect, &rest, &cell);
    return pk_kind_of_cell(cell);
}

/* Its width, a typical row, and then which of the lines with a comment's mark are rows after all. */
static void measure_table(layout *text) {
    int begin_with_numbers = 0;
    for (const sample_line *line = text->sample.lines; line < end_of(text); line++) {
        if (line->comment || line->numbers == 0 || line->cells != text->sample.cells) continue;
        text->width = PK_MAX(text->width, line->width);
        if (!text->typical || line->numbers > text->typical->numbers) text->typical = line;
        begin_with_numbers += first_cell_of(text, line) >= CELL_MARK;
    }
    if (!text->typical) return;
    text->reader->text.begins_with_numbers = 2 * begin_with_numbers > text->sample.rows;
    for (int i = 0; i < text->sample.count; i++) {
        sample_line *line = &text->sample.lines[i];
        if (line->marked) line->comment = pk_is_comment(text->reader, line->text, text->sample.cells);
    }
}

/* Whether a line has such a word where a typical row has a number. With no test, any word will do. */
static bool has_word_for_number(const layout *text, const sample_line *line, bool (*test)(pk_span word)) {
    pk_span own = line->text;
    pk_span typical = text->typical->text;
    pk_span cell, typical_cell;
    while (pk_take_field(text->sample.dialect, &own, &cell) &&
           pk_take_field(text->sample.dialect, &typical, &typical_cell)) {
        bool replaces_number = pk_kind_of_cell(cell) == CELL_WORD && pk_kind_of_cell(typical_cell) >= CELL_MARK;
        if (replaces_number && (!test || test(cell))) return true;
    }
    return false;
}

static bool is_unlike_rows(const layout *text, const sample_line *line) {
    return has_word_for_number(text, line, NULL);
}

static bool is_no_excuse(pk_span word) { return !pk_is_excuse(word); }

/* As in "oak,unknown,n.d.". One such word among others, as in "depth,error", may well be a name. */
static bool has_only_excuses(const layout *text, const sample_line *line) {
    return is_unlike_rows(text, line) && !has_word_for_number(text, line, is_no_excuse);
}

/* Whether a header comes before the next row. That shows a line such as "Survey of 2024" to be a title.
 */
static bool is_above_header(const layout *text, const sample_line *line) {
    for (line++; line < end_of(text); line++) {
        if (!fits(text, line)) continue;
        if (line->numbers == 0) return true;
        if (!is_unlike_rows(text, line)) return false;
    }
    return false;
}

/* pandas numbers unnamed columns from 0, after an empty cell for its index. */
static bool is_numbered_header(const layout *text, const sample_line *line) {
    pk_span rest = line->text;
    pk_span cell;
    int64_t expected = 0;
    if (!pk_take_field(text->sample.dialect, &rest, &cell) || cell.begin != cell.end) return false;
    for (int64_t value = 0; pk_take_field(text->sample.dialect, &rest, &cell); expected++)
        if (!pk_parse_integer(cell.begin, cell.end, &value) || value != expected) return false;
    return expected > 1 || (expected == 1 && line == text->sample.lines &&
                            pk_study_first_cells(&text->sample, line + 1) == FIRST_COUNT_UP);
}

static bool is_first_row(const layout *text, const sample_line *line) {
    if (!fits(text, line)) return false;
    if (text->reader->text.header == PK_NO_HEADER) return true;
    if (line->numbers == 0 || names_x_and_y(text, line) || is_numbered_header(text, line)) return false;
    if (line->numbers == line->marks && is_unlike_rows(text, line)) return false; /* as in NA,EU,JP */
    return !(is_unlike_rows(text, line) && is_above_header(text, line));
}

/* ---- The lines above it ---- */

static bool is_count(const layout *text, const sample_line *line, int64_t *count) {
    pk_span rest = line->text;
    pk_span cell;
    if (text->width < 2 || line->comment || line->cells != 1 || !pk_take_field(text->sample.dialect, &rest, &cell))
        return false;
    return pk_parse_integer(cell.begin, cell.end, count) && *count >= 0;
}

/* An index may go without a name. */
static bool names_every_column(const layout *text, const sample_line *line) {
    int names = line->words + line->numbers + (first_cell_of(text, line) == CELL_EMPTY);
    return names >= line->width && line->width >= text->width;
}

/* The line that names x and y; else the first with a name for every column, since a row of units may follow it. Under
 * spaces it is the last, since there a title may fit by chance. Failing those, it is the last with most of the names.
 */
static const sample_line *choose_header(const layout *text) {
    const sample_line *naming_all = NULL;
    const sample_line *naming_most = NULL;
    for (const sample_line *line = text->sample.lines; line < text->first; line++) {
        if (!fits(text, line)) continue;
        if (names_x_and_y(text, line)) return line;
        if (line->numbers > line->marks && !is_numbered_header(text, line)) continue; /* a title */
        if (naming_all && has_only_excuses(text, line)) break;
        if (names_every_column(text, line) && (!naming_all || is_spaced(text))) naming_all = line;
        if (2 * line->words > text->width) naming_most = line;
    }
    return naming_all ? naming_all : naming_most;
}

/* Such as 1.5,2.5 above rows that are parted by spaces. */
static bool is_row_with_other_separator(const sample_line *line) {
    for (const char *separator = " \t;|,"; *separator; separator++) {
        sample_line cut = pk_cut_line((pk_dialect){.separator = *separator}, line->text);
        if (cut.numbers - cut.marks > 1 && cut.words == 0) return true;
    }
    return false;
}

static bool is_true_unit(pk_span word) { return pk_is_unit(word) && !pk_is_excuse(word); }

/* A line of words below the header is more of it if it has units, or if --header says so. Any other may be a row whose
 * numbers are missing. Under spaces the header itself may be a title, and then further titles may follow it. */
static bool continues_header(const layout *text, const sample_line *line) {
    bool is_settled = text->reader->text.header == PK_HEADER;
    if (line->numbers > line->marks) return false;
    if (!fits(text, line)) return line->numbers == 0 && (is_settled || is_spaced(text) || pk_is_unit(line->text));
    if (has_word_for_number(text, line, is_true_unit)) return true;
    return is_settled && has_word_for_number(text, line, is_no_excuse);
}

/* A row that is short, long or without numbers must be refused or skipped as such, not be lost as a title. Without a
 * header, that is a line that begins as the rows do, or is mostly numbers. */
static bool is_bad_row(const layout *text, const sample_line *line) {
    if (line->comment || line == text->count_line) return false;
    if (is_row_with_other_separator(line)) return true;
    if (text->header) return !continues_header(text, line);
    if (line->numbers == 0) return false;
    return !is_unlike_rows(text, line) || line->numbers > line->words || first_cell_of(text, line) == CELL_NUMBER;
}

static const sample_line *first_fitting(const layout *text) {
    const sample_line *line = text->sample.lines;
    while (!fits(text, line)) line++;
    return line;
}

static void find_rows(layout *text) {
    int64_t count = 0;
    if (text->reader->text.header == PK_HEADER) {
        text->header = first_fitting(text);
        text->first = text->header + 1;
        if (text->header > text->sample.lines &&
            pk_lacks_only_index(&text->sample, text->header - 1, text->header, text->width)) {
            text->first = text->header;
            text->header = NULL;
        }
        while (text->header && text->first < end_of(text) &&
               (text->first->comment || is_count(text, text->first, &count) || continues_header(text, text->first)))
            text->first++;
    } else {
        text->first = text->sample.lines;
        while (text->first < end_of(text) && !is_first_row(text, text->first)) text->first++;
        text->header = choose_header(text);
    }
    for (const sample_line *line = text->sample.lines; line < text->first && !text->count_line; line++)
        if (is_count(text, line, &count)) text->count_line = line;
    if (text->count_line) {
        text->reader->text.count = count;
        text->reader->text.count_line = text->count_line->number;
    }
    const sample_line *line = text->header ? text->header + 1 : text->sample.lines;
    while (line < text->first && !is_bad_row(text, line)) line++;
    while (line < end_of(text) && line->comment) line++;
    text->first = line;
}

/* ---- Doubts ---- */

/* One name above rows such as 1,5 may head one column with decimal commas. */
static bool may_be_one_column(const layout *text) {
    if (text->sample.dialect.separator != ',' || text->width != 2 || text->first == text->sample.lines) return false;
    const sample_line *above = text->first - 1;
    if (above->comment || above->cells != 1 || above->words != 1) return false;
    for (const sample_line *line = text->first; line < end_of(text); line++)
        if (!line->comment && pk_kind_of_cell(pk_trimmed(line->text)) != CELL_NUMBER) return false;
    return true;
}

/* A line such as "Serial,12345" has the shape of a row, but names on the next line put that in doubt. */
static bool is_followed_by_names(const layout *text) {
    const sample_line *next = text->first + 1;
    return next < end_of(text) && text->width > 1 && fits(text, next) && next->words == text->width &&
           text->first->words > 0;
}

/* A spreadsheet that opens a CSV file with the wrong separator saves each line as one quoted cell. */
static bool has_quoted_lines(const layout *text) {
    return text->width == 1 && text->header && pk_span_begins(text->header->text, "\"") &&
           pk_span_has(text->header->text, ',') && pk_span_begins(text->typical->text, "\"") &&
           !text->reader->text.decimal_mark;
}

static pk_status refuse_doubts(const layout *text) {
    pk_reader *reader = text->reader;
    if (reader->text.count > PK_MAX_POINTS)
        return pk_refuse_line(reader, reader->text.count_line, "a count of %" PRId64 " points; the limit is %d",
                              reader->text.count, PK_MAX_POINTS);
    if (has_quoted_lines(text))
        return pk_refuse_line(reader, text->header->number,
                              "each line is one quoted cell; take the quotes off, or say --decimal-comma");
    if (text->header || text->first == end_of(text) || reader->text.header != PK_FIND_HEADER) return PK_OK;
    if (pk_may_be_header(&text->sample, text->first))
        return pk_refuse_line(reader, text->first->number,
                              "this line could be a header or a row; say --header or --no-header");
    if (is_followed_by_names(text))
        return pk_refuse_line(reader, text->first->number,
                              "this line could be a title or a row; say --skip-lines %" PRId64 " or --no-header",
                              text->first->number);
    if (may_be_one_column(text))
        return pk_refuse_line(reader, text->first->number,
                              "this could be one number or two; say --decimal-comma for one, or --no-header for two");
    return PK_OK;
}

/* Whole rows are to be written again, so even none of them keep their header. No row shows its separator. */
static pk_status take_lone_header(layout *text, const sample_line *header) {
    const char *separator = "\t;|, ";
    while (separator[1] && !pk_span_has(header->text, *separator)) separator++;
    text->sample.dialect.separator = *separator;
    text->reader->text.dialect = text->sample.dialect;
    text->reader->text.has_only_header = true;
    sample_line names = pk_cut_line(text->sample.dialect, header->text);
    names.number = header->number;
    return pk_name_columns(text->reader, &text->sample, &names, end_of(text), PK_MAX(names.width, 1));
}

/* No line but a comment has a number. That is an empty table, unless it seems that the rows have been missed. */
static pk_status open_without_rows(layout *text) {
    pk_reader *reader = text->reader;
    const sample_line *header = NULL;
    for (const sample_line *line = text->sample.lines; line < end_of(text); line++) {
        bool is_unread_data =
            3 * (size_t)line->digits_in_words > pk_span_length(line->text) || pk_span_has(line->text, '{');
        if (!line->comment && (header || is_unread_data))
            return pk_refuse_line(
                reader, (header ? header : line)->number,
                "found words but no rows of numbers, parted by spaces, tabs, commas, semicolons or bars");
        if (!line->comment) header = line;
        if (!line->comment || reader->text.comment) continue;
        for (const char *separator = " \t;|,"; *separator; separator++) {
            sample_line cut = pk_cut_line((pk_dialect){.separator = *separator}, pk_words_of_comment(line->text));
            if (cut.numbers > cut.words && cut.cells > 1)
                return pk_refuse_line(reader, line->number,
                                      "every row begins like a comment; say --comment none to read them");
        }
    }
    if (header && header->width == 0)
        return pk_refuse_line(reader, header->number, "the first row has only empty cells");
    if (header) pk_add_note(reader, "no rows follow the header on line %" PRId64, header->number);
    if (header && reader->text.keeps_total) PK_TRY(take_lone_header(text, header));
    reader->source.begin = reader->source.end;
    reader->source.exhausted = true;
    return PK_OK;
}

/* ---- Opening ---- */

static void note_titles(const layout *text) {
    int titles = 0;
    for (const sample_line *line = text->sample.lines; line < text->first; line++)
        titles += !line->comment && line != text->count_line && line->number != text->reader->text.header_line;
    if (titles)
        pk_add_note(text->reader, "%d line%s of words above the rows passed over", titles, titles == 1 ? "" : "s");
}

static pk_status lay_out(pk_reader *reader, pk_span lines, sample_line *room) {
    char separator = pk_choose_separator(reader, lines, room);
    layout text = {.reader = reader, .sample = pk_cut_sample(reader, lines, separator, room)};
    reader->text.dialect = text.sample.dialect;
    measure_table(&text);
    if (!text.typical) return open_without_rows(&text);
    find_rows(&text);
    PK_TRY(refuse_doubts(&text));
    PK_TRY(pk_name_columns(reader, &text.sample, text.header, text.first, text.width));
    PK_TRY(pk_study_values(reader, &text.sample, text.first));
    note_titles(&text);

    /* The source moves on to the first row. With none in the sample, the sample is the whole text. */
    bool has_rows = text.first < end_of(&text);
    reader->text.row_bytes = pk_span_length(text.typical->text) + 1;
    reader->text.lines_read = has_rows ? text.first->number - 1 : end_of(&text)[-1].number;
    reader->source.begin = has_rows ? text.first->text.begin : lines.end;
    return PK_OK;
}

/* Lines such as "# pointkit-scales 1 2", with which our own files begin. */
static pk_status take_settings(pk_reader *reader) {
    static const char mark[] = "# pointkit-";
    for (;; reader->text.lines_read++) {
        pk_span line;
        size_t length = 0;
        PK_TRY(pk_peek_line(reader, &length, reader->text.lines_read + 1, &line));
        if (!pk_span_begins(line, mark)) return PK_OK;
        line.begin += strlen(mark);
        if (!pk_keep_text(&reader->text.settings, pk_trimmed(line), false)) return pk_no_memory(reader->context);
        reader->source.begin += length;
    }
}

pk_status pk_open_text(pk_reader *reader) {
    PK_TRY(pk_start_text(reader));
    reader->text.is_table = true;
    reader->text.dialect.wide_blanks = true;
    pk_span line = pk_span_of("");
    for (int64_t i = 0; i < reader->text.skip_lines && line.begin; i++) PK_TRY(pk_next_line(reader, &line));
    PK_TRY(take_settings(reader));

    pk_span lines;
    int count = 0;
    PK_TRY(pk_buffer_sample(reader, &lines, &count));
    sample_line *room = pk_host_array(reader->context, (size_t)count, sizeof *room);
    if (!room) return PK_NO_MEMORY;
    pk_status status = lay_out(reader, lines, room);
    free(room);
    return status;
}
