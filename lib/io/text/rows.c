/* Parses the rows of one part of a text: their coordinates into points, and their kept cells as they stand. */
#include "io/text/rows.h"

#include <stdio.h>

#include "core/numbers.h"
#include "io/text/cells.h"
#include "io/text/decimal.h"

enum { MOST_QUOTED = 40 };

/* Records why the part is bad, and gives false. */
#define FAULT(part, ...) (snprintf((part)->fault, sizeof(part)->fault, __VA_ARGS__), refuse_part(part, PK_BAD_INPUT))

static bool refuse_part(text_part *part, pk_status status) {
    part->status = status;
    return false;
}

static bool refuse_cell(text_part *part, int column, pk_span cell, const char *cause) {
    int shown = 0;
    while (shown < MOST_QUOTED && cell.begin + shown < cell.end && cell.begin[shown] != '\n' &&
           cell.begin[shown] != '\r')
        shown++;
    return FAULT(part, "'%.*s' in column %d %s", shown, cell.begin, column + 1, cause);
}

static bool is_first_row(const pk_reader *reader, const text_part *part) {
    bool is_first_part = part->is_first && reader->rows_read + reader->skipped.total == 0;
    return reader->text.is_table && is_first_part && part->lines == 1;
}

/* ---- Coordinates ---- */

/* Times in nanoseconds and long serial numbers differ only in their last digits, so rounding would merge them. Small
 * numbers with many decimals, and vast ones, are measurements or constants, which are expected to round. */
PK_INLINE bool loses_digits(pk_span cell, double value, pk_type type) {
    bool may_be_count = fabs(value) >= 1e9 && fabs(value) < 1e20;
    if (!may_be_count || type != PK_DOUBLE || pk_span_length(cell) <= DBL_DIG) return false;
    return !pk_holds_every_digit(cell.begin, cell.end, value);
}

/* The cell has been parsed straight to a float, so it is parsed again to see what that has cost. */
static void note_rounding(text_part *part, pk_span cell) {
    double exact = 0;
    pk_parse_cell(cell, PK_DOUBLE, &exact);
    part->rounding = PK_MAX(part->rounding, pk_rounding_of(exact));
}

/* Why a number's comma or point cannot be trusted, or NULL. */
static const char *doubt_about_marks(const pk_reader *reader, pk_span cell) {
    if (reader->text.decimal_mark == ',') {
        bool doubtful = pk_span_has(cell, '.') && pk_may_have_thousands(cell);
        return doubtful ? "may be thousands, among decimal commas; save the file without such points" : NULL;
    }
    if (!pk_span_has(cell, ',')) return NULL;
    if (pk_may_have_thousands(cell))
        return "may be thousands; save the file without such commas, or say --decimal-comma";
    if (reader->text.decimal_mark != '.') return NULL;
    return "has a comma, but other numbers have decimal points; say --decimal-comma if it is a fraction";
}

/* A cell that gives no finite number. */
static bool skip_or_refuse(const pk_reader *reader, text_part *part, int column, pk_span cell) {
    double value = 0;
    bool number = pk_parse_cell(cell, PK_DOUBLE, &value);
    if (number && isfinite(value)) return refuse_cell(part, column, cell, TOO_LARGE_FOR_SINGLE);
    if (pk_may_have_thousands(cell))
        return refuse_cell(part, column, cell, "has marks between its thousands; save the file without them");
    part->invalid = reader->skipped.allowed;
    if (part->invalid) return true;
    if (cell.begin == cell.end) return FAULT(part, "column %d is empty" SKIP_REMEDY, column + 1);
    if (number) return refuse_cell(part, column, cell, "is not a finite number" SKIP_REMEDY);
    if (column == 0 && !reader->text.comment && pk_comment_mark(cell) && !pk_is_missing_mark(cell))
        return refuse_cell(part, column, cell,
                           "is not a number; if the line is a comment, name its mark with --comment");
    if (is_first_row(reader, part) && pk_kind_of_cell(cell) == CELL_WORD && !pk_is_excuse(cell))
        return refuse_cell(
            part, column, cell,
            "is not a number; if the line is no row, say --header or --skip-lines, or else --skip-invalid");
    if (pk_kind_of_cell(cell) == CELL_DAMAGED)
        return refuse_cell(
            part, column, cell,
            "has more than a number in it; save it as a plain one, or leave the column out with --exclude");
    return refuse_cell(part, column, cell, "is not a number" SKIP_REMEDY);
}

static bool parse_coordinate(const pk_reader *reader, text_part *part, int column, pk_span cell, char *row) {
    double value = 0;
    if (!pk_parse_cell(cell, reader->type, &value) || !isfinite(value))
        return skip_or_refuse(reader, part, column, cell);
    const char *doubt = doubt_about_marks(reader, cell);
    if (doubt) return refuse_cell(part, column, cell, doubt);
    if (!reader->tags && loses_digits(cell, value, reader->type))
        return refuse_cell(part, column, cell, TOO_MANY_DIGITS);
    const pk_field *field = &reader->fields[column];
    if (field->scale) {
        pk_parse_cell(cell, PK_DOUBLE, &value);
        value = value * field->scale + field->shift;
        if (!(fabs(value) <= pk_largest_value(reader)))
            return refuse_cell(part, column, cell, "is too large once it is scaled");
        if (pk_is_narrowing(reader)) part->rounding = PK_MAX(part->rounding, pk_rounding_of(value));
    } else if (pk_is_narrowing(reader)) {
        note_rounding(part, cell);
    }
    store_number(row, reader->type, (size_t)field->slot, value);
    return true;
}

/* A tree's row number or split dimension, which follows the coordinates. */
static bool parse_tag(const pk_reader *reader, text_part *part, int column, pk_span cell, char *row) {
    int64_t tag = 0;
    if (!pk_parse_integer(cell.begin, cell.end, &tag) || tag < 0 || tag > INT32_MAX)
        return refuse_cell(part, column, cell, "is not an index");
    store_number(row + (size_t)reader->fields[column].slot * pk_type_size(reader->type), PK_INT32, 0, (double)tag);
    return true;
}

/* ---- Kept cells ---- */

/* A few formats write a number in another form than the value that it stands for. Gives that value's spelling. */
static pk_span decode_cell(const pk_field *field, pk_span cell, char spelling[PK_NUMBER_LENGTH]) {
    double value = 0;
    if (field->scale && pk_parse_cell(cell, PK_DOUBLE, &value)) {
        value = value * field->scale + field->shift;
        return (pk_span){spelling, pk_print_number(spelling, PK_DOUBLE, &value)};
    }
    if (field->packed_in_float && !pk_parse_integer(cell.begin, cell.end, &(int64_t){0}) &&
        pk_parse_cell(cell, PK_FLOAT, &value)) {
        float packed = (float)value;
        return (pk_span){spelling, pk_print_number(spelling, PK_UINT32, &packed)};
    }
    return cell;
}

/* In a table with decimal commas, a number is kept with a point, as a clean file would have it. */
static bool keep_cell(const pk_reader *reader, int column, pk_span cell, bool quoted, pk_bytes *cells) {
    bool guarded =
        quoted && reader->text.dialect.separator != ' ' && pk_span_begins(cell, "'") && pk_needs_formula_guard(cell);
    cell.begin += guarded;
    char spelling[PK_NUMBER_LENGTH];
    cell = decode_cell(&reader->fields[column], cell, spelling);
    size_t before = cells->length;
    if (!pk_keep_text(cells, cell, quoted)) return false;
    if (reader->text.decimal_mark != ',' || !reader->fields[column].numeric) return true;
    char *comma = strchr(cells->data + before, ',');
    if (comma && pk_kind_of_cell(cell) == CELL_NUMBER) *comma = '.';
    return true;
}

bool pk_keep_cells(const pk_reader *reader, pk_span line, pk_bytes *cells) {
    pk_span rest = line;
    for (int column = 0; column < reader->field_count; column++) {
        pk_span cell = {line.begin, line.begin};
        pk_take_field(reader->text.dialect, &rest, &cell);
        if (reader->fields[column].kept != NO_SLOT &&
            !keep_cell(reader, column, cell, pk_was_quoted(line, cell), cells))
            return false;
    }
    return true;
}

/* ---- A row, the quick way and the careful way ---- */

/* Gives where the number ends, or NULL. */
PK_INLINE const char *take_plain_number(const pk_reader *reader, text_part *part, pk_span text, bool has_window,
                                        double *value) {
    const char *end = has_window ? pk_take_decimal(text.begin, reader->type, value) : NULL;
    if (end) {
        if (pk_is_narrowing(reader)) part->rounding = PK_MAX(part->rounding, pk_rounding_of(*value));
        return end;
    }
    pk_span cell = {text.begin, pk_take_real(text.begin, text.end, reader->type, value)};
    if (!cell.end || !isfinite(*value) || loses_digits(cell, *value, reader->type)) return NULL;
    if (pk_is_narrowing(reader)) note_rounding(part, cell);
    return cell.end;
}

/* The careful way trims blanks off a cell's end, some of which are beyond ASCII, and refuses a NUL. */
PK_INLINE bool keep_plain_cell(pk_bytes *cells, pk_span cell) {
    size_t length = pk_span_length(cell);
    bool may_end_in_blank = length > 0 && (signed char)cell.end[-1] <= ' ';
    if (may_end_in_blank || cells->length + length >= cells->capacity) return false;
    char *kept = cells->data + cells->length;
    bool has_nul = false;
    for (size_t i = 0; i < length; i++) {
        kept[i] = cell.begin[i];
        has_nul |= kept[i] == '\0';
    }
    kept[length] = '\0';
    cells->length += length + 1;
    return !has_nul;
}

/* Nearly every row is plain numbers with a separator after each, and is read here in one pass. At anything else this
 * gives up, and the careful way decides. That also makes more room for kept cells. `keeps` is a constant. */
PK_INLINE bool parse_plain_row(const pk_reader *reader, text_part *part, pk_span line, char *row, bool keeps) {
    bool has_window = reader->source.end - line.end >= DECIMAL_WINDOW;
    char separator = reader->text.dialect.separator;
    bool spaced = separator == ' ';
    const char *at = line.begin;
    const char *end = line.end - (line.begin < line.end && line.end[-1] == '\r');
    for (int column = 0; column < reader->field_count; column++) {
        int slot = reader->fields[column].slot;
        while (at < end && (*at == ' ' || (*at == '\t' && spaced))) at++;
        const char *cell = at;
        if (slot == NO_SLOT) {
            if (at == end || *at == '"' || *at == '#' || *at == '\r') return false;
            if (reader->fields[column].must_stay_blank && *at != separator) return false;
            /* Beyond ASCII, a no-break space may end the cell or stand before its quote. */
            if (*at & 0x80 && pk_wide_blank(line, at)) return false;
            while (at < end && *at != separator && !(spaced && (pk_is_blank(*at) || pk_wide_blank(line, at)))) at++;
        } else {
            double value = 0;
            at = take_plain_number(reader, part, (pk_span){at, end}, has_window, &value);
            if (!at) return false;
            store_number(row, reader->type, (size_t)slot, value);
        }
        bool is_kept = keeps && reader->fields[column].kept != NO_SLOT;
        if (is_kept && !keep_plain_cell(&part->cells, (pk_span){cell, at})) return false;
        if (at == end) return column == reader->field_count - 1;
        if (*at != separator && !(spaced && *at == '\t')) return false;
        at++;
    }
    return at == end;
}

PK_INLINE bool try_plain_row(const pk_reader *reader, text_part *part, pk_span line, char *row) {
    if (!reader->kept.count) return parse_plain_row(reader, part, line, row, false);
    size_t before = part->cells.length;
    bool is_plain = parse_plain_row(reader, part, line, row, true);
    if (!is_plain) part->cells.length = before;
    return is_plain;
}

/* A line that begins with a keyword may stop before the columns that are not wanted. */
static bool has_needed_cells(const pk_reader *reader, int cells) {
    for (int column = cells; column < reader->field_count; column++)
        if (reader->fields[column].slot != NO_SLOT || reader->fields[column].kept != NO_SLOT) return false;
    return true;
}

__attribute__((noinline)) static bool parse_row(const pk_reader *reader, text_part *part, pk_span line, char *row) {
    int cells = 0;
    int filled = 0;
    pk_span rest = line;
    for (pk_span cell; pk_take_field(reader->text.dialect, &rest, &cell); cells++) {
        if (reader->text.keyword && pk_span_is(cell, "\\") && !pk_take_field(reader->text.dialect, &rest, &cell)) break;
        if (cell.begin < cell.end) filled = cells + 1;
        if (cells >= reader->field_count) continue;
        const pk_field *field = &reader->fields[cells];
        if (field->kept != NO_SLOT) {
            if (pk_span_has(cell, '\0')) return FAULT(part, "column %d holds a NUL byte, so it is not text", cells + 1);
            if (!keep_cell(reader, cells, cell, pk_was_quoted(line, cell), &part->cells))
                return refuse_part(part, PK_NO_MEMORY);
        }
        if (field->must_stay_blank && pk_kind_of_cell(cell) >= CELL_DAMAGED)
            return refuse_cell(part, cells, cell,
                               "is a number, but the first rows have none there; -c or --exclude says whether that "
                               "column is a coordinate");
        if (field->slot == NO_SLOT) continue;
        bool is_tag = field->slot >= reader->dims;
        if (!(is_tag ? parse_tag : parse_coordinate)(reader, part, cells, cell, row)) return false;
    }
    if (has_needed_cells(reader, cells) && reader->text.keyword) return true;
    if (cells >= reader->field_count && filled <= reader->field_count) return true;
    if (cells >= reader->field_count) cells = filled;
    return FAULT(part, "%d column%s, where the table has %d%s", cells, cells == 1 ? "" : "s", reader->field_count,
                 is_first_row(reader, part) ? "; if the line is no row, say --header or --skip-lines" : "");
}

/* ---- The lines of a part ---- */

PK_INLINE bool is_row(const pk_reader *reader, pk_span *line) {
    if (reader->text.keyword) {
        pk_span rest = *line;
        pk_span word;
        if (!pk_take_field(reader->text.dialect, &rest, &word) || !pk_span_is(word, reader->text.keyword)) return false;
        line->begin = word.end;
        return true;
    }
    /* A digit or a letter settles it at once. */
    int first = line->begin < line->end ? *line->begin : 0;
    if (first >= '-' && first <= 'z' && first != '/' && first != ';' && first != reader->text.comment) return true;
    return !pk_is_empty_row(*line) && !pk_is_comment(reader, *line, reader->field_count);
}

bool pk_is_row(const pk_reader *reader, pk_span *line) { return is_row(reader, line); }

/* The first time, room for as many rows as the part seems to have: growing takes locks that all threads share. */
PK_INLINE bool make_room_for_row(const pk_reader *reader, text_part *part, size_t row_bytes, bool marked) {
    size_t rows = (size_t)part->row_count + 1;
    if (rows <= part->row_capacity && !marked) return true;
    if (!part->rows && reader->text.row_bytes && part->text.begin < part->text.end)
        rows += pk_span_length(part->text) / reader->text.row_bytes * 5 / 4;
    if (pk_make_room(&part->rows, &part->row_capacity, rows, row_bytes) &&
        (!marked || pk_make_room(&part->marks, &part->mark_capacity, part->mark_count + 1, sizeof *part->marks)))
        return true;
    return refuse_part(part, PK_NO_MEMORY);
}

static void skip_row(text_part *part) {
    if (!pk_append(&part->skipped, &part->row_count, sizeof part->row_count)) part->status = PK_NO_MEMORY;
    part->invalid = false;
}

/* Under --skip-invalid, an empty row among a table's rows keeps its line. */
static void pass_over(const pk_reader *reader, text_part *part, pk_span line) {
    if (!pk_keeps_empty_rows(reader) || !pk_is_empty_row(line)) return;
    if (!pk_keep_cells(reader, (pk_span){line.begin, line.begin}, &part->cells)) part->status = PK_NO_MEMORY;
    skip_row(part);
}

/* A file of several scans has a count above each. */
static bool take_count(const pk_reader *reader, text_part *part, pk_span line) {
    int64_t count = 0;
    if (!reader->text.is_table || !reader->text.count_line) return false;
    line = pk_trimmed(line);
    if (!pk_parse_integer(line.begin, line.end, &count) || count < 0 || count > PK_MAX_POINTS) return false;
    part->counted += count;
    return true;
}

typedef enum { PARSED, NOT_A_ROW, STOPPED } outcome;

/* The line may be the first of several, which are then taken off the part's text and counted in `more_lines`. */
__attribute__((noinline)) static outcome parse_carefully(const pk_reader *reader, text_part *part, pk_span line,
                                                         char *row, int64_t *more_lines) {
    if (take_count(reader, part, line)) return NOT_A_ROW;
    pk_span rest = {part->text.begin, part->block_end};
    pk_row_state state =
        (reader->text.keyword ? pk_continue_line : pk_complete_row)(reader->text.dialect, &line, &rest, more_lines);
    if (state == ROW_OPEN && !part->last_block && part->block_end - line.begin <= LONGEST_LINE) {
        part->text.begin = line.begin; /* the next block will have all of it */
        part->lines--;
        return STOPPED;
    }
    if (state != ROW_WHOLE) {
        (void)FAULT(part, "%s",
                    reader->text.keyword
                        ? "the line ends with a backslash, but no other follows"
                        : "a cell opens a quote that is not closed; a quote within a quoted cell is doubled");
        return STOPPED;
    }
    part->text.begin = rest.begin;
    return parse_row(reader, part, line, row) ? PARSED : STOPPED;
}

static bool may_have_plain_rows(const pk_reader *reader) {
    for (int i = 0; i < reader->field_count; i++)
        if (reader->fields[i].scale || (reader->fields[i].packed_in_float && reader->kept.count)) return false;
    return !reader->tags && reader->text.decimal_mark != ',';
}

PK_VECTORISED static void parse_lines(const pk_reader *reader, text_part *shared) {
    text_part part = *shared; /* threads must not write beside each other */
    bool may_be_plain = may_have_plain_rows(reader);
    size_t row_bytes = pk_row_bytes(reader);
    bool after_gap = true; /* the next row is not on the line after the last one, so its line gets a mark */
    while (part.text.begin < part.text.end && part.status == PK_OK) {
        pk_span line = pk_take_line(reader->text.dialect, &part.text);
        part.lines++;
        if (pk_span_length(line) > LONGEST_LINE) {
            (void)FAULT(&part, "the line is over 16 MiB long, which is the limit");
            break;
        }
        if (!is_row(reader, &line)) {
            pass_over(reader, &part, line);
            after_gap = true;
            continue;
        }
        if (!make_room_for_row(reader, &part, row_bytes, after_gap)) break;
        char *row = part.rows + (size_t)part.row_count * row_bytes;
        int64_t more_lines = 0;
        bool plain = may_be_plain && try_plain_row(reader, &part, line, row);
        outcome parsed = plain ? PARSED : parse_carefully(reader, &part, line, row, &more_lines);
        if (parsed == STOPPED) break;
        bool has_point = parsed == PARSED && !part.invalid;
        if (part.invalid) skip_row(&part);
        if (has_point && after_gap) part.marks[part.mark_count++] = (pk_line_mark){part.row_count, part.lines};
        part.row_count += has_point;
        part.lines += more_lines;
        after_gap = !has_point || more_lines;
    }
    *shared = part;
}

void pk_parse_part(const pk_reader *reader, text_part *part) {
    part->row_count = 0;
    part->lines = 0;
    part->mark_count = 0;
    part->cells.length = 0;
    part->skipped.length = 0;
    part->counted = 0;
    part->rounding = 0;
    part->invalid = false;
    part->status = PK_OK;
    parse_lines(reader, part);
}
