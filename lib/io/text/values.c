/* What the first rows of a table show about its columns, which no single row does. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/text/sample.h"

static const sample_line *end_of(const text_sample *sample) { return sample->lines + sample->count; }

static bool is_integer(pk_span cell) {
    if (pk_span_begins(cell, "-") || pk_span_begins(cell, "+")) cell.begin++;
    const char *first = cell.begin;
    while (cell.begin < cell.end && pk_is_digit(*cell.begin)) cell.begin++;
    return cell.begin > first &&
           (cell.begin == cell.end || pk_span_is(cell, ".0")); /* as pandas writes them beside NaN */
}

/* ---- Kinds of column ---- */

typedef struct {
    int numbers, words, fractions;
} column_counts;

/* Such as POINT (1 2), QGIS's PointZ (1 2 3), or PostGIS's SRID=4326;POINT(1 2). */
static bool is_wkt_point(pk_span cell) {
    static const char *const kinds[] = {"point",    "pointz",     "point z",     "pointzm",
                                        "point zm", "multipoint", "multipointz", "multipoint z"};
    const char *semicolon = memchr(cell.begin, ';', pk_span_length(cell));
    if (semicolon && pk_span_begins(cell, "SRID=")) cell.begin = semicolon + 1;
    const char *bracket = memchr(cell.begin, '(', pk_span_length(cell));
    return bracket && pk_span_is_one_of(pk_trimmed((pk_span){cell.begin, bracket}), kinds, PK_LENGTH(kinds));
}

static void count_cell(pk_span cell, column_counts *counts, pk_field *field) {
    pk_cell_kind kind = pk_kind_of_cell(cell);
    counts->words += kind == CELL_WORD && !pk_is_excuse(cell);
    counts->numbers += kind >= CELL_DAMAGED;
    field->geometry |= kind == CELL_WORD && is_wkt_point(cell);
    if (kind != CELL_NUMBER || pk_span_has(cell, 'n') || pk_span_has(cell, 'N'))
        return; /* NaN and infinity show nothing */
    counts->fractions += !is_integer(cell);
    bool may_be_thousands = pk_may_have_thousands(cell);
    field->sure_comma |= pk_span_has(cell, ',') && !may_be_thousands;
    field->sure_point |= pk_span_has(cell, '.') && !may_be_thousands;
    field->has_point |= pk_span_has(cell, '.');
}

/* A column is numeric if at least half of its cells are numbers, not counting empty ones, marks and excuses. */
pk_status pk_study_values(pk_reader *reader, const text_sample *sample, const sample_line *first) {
    column_counts *counts = pk_host_array(reader->context, (size_t)reader->field_count, sizeof *counts);
    if (!counts) return PK_NO_MEMORY;
    for (const sample_line *line = first; line < end_of(sample); line++) {
        pk_span rest = line->text;
        pk_span cell;
        for (int i = 0; !line->comment && i < reader->field_count && pk_take_field(sample->dialect, &rest, &cell); i++)
            count_cell(cell, &counts[i], &reader->fields[i]);
    }
    for (int i = 0; i < reader->field_count; i++) {
        reader->fields[i].numeric =
            first == end_of(sample) || (counts[i].numbers > 0 && counts[i].numbers >= counts[i].words);
        reader->fields[i].is_blank = counts[i].numbers + counts[i].words == 0;
        reader->fields[i].whole_numbers = counts[i].fractions == 0;
    }
    free(counts);
    return PK_OK;
}

/* A decimal comma needs evidence: a number such as 0,5 that cannot have thousands, and no decimal points. Between
 * commas, a quoted "1,2" is as likely a list, so there only a coordinate is evidence. */
void pk_settle_decimal_mark(pk_reader *reader) {
    if (reader->text.decimal_mark) return;
    bool sure_comma = false;
    bool sure_point = false;
    bool has_point = false;
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++) {
        if (!field->numeric && field->slot == NO_SLOT) continue;
        sure_comma |= field->sure_comma && (field->slot != NO_SLOT || reader->text.dialect.separator != ',');
        sure_point |= field->sure_point;
        has_point |= field->has_point;
    }
    if (sure_comma && !sure_point)
        reader->text.decimal_mark = ',';
    else if (has_point)
        reader->text.decimal_mark = '.';
}

/* ---- An index ---- */

first_cells pk_study_first_cells(const text_sample *sample, const sample_line *first) {
    first_cells found = FIRST_COUNT_UP;
    int64_t previous = -1;
    for (const sample_line *line = first; line < end_of(sample); line++) {
        pk_span rest = line->text;
        pk_span cell;
        if (line->comment || !pk_take_field(sample->dialect, &rest, &cell)) continue;
        int64_t index = 0;
        if (pk_kind_of_cell(cell) != CELL_NUMBER) return FIRST_ARE_WORDS;
        if (!pk_parse_integer(cell.begin, cell.end, &index)) return FIRST_ARE_FRACTIONS;
        if (index != previous + 1 && (previous >= 0 || index != 1)) found = FIRST_ARE_INTEGERS;
        previous = PK_MIN(index, INT64_MAX - 1);
    }
    return found;
}

/* ---- A header of numbers ---- */

static bool is_year(double value) { return value >= 1800 && value <= 2200; }

/* How the numbers of a line follow each other. */
typedef struct {
    int count;
    bool rising_integers, years;
    bool even_steps; /* as wavelengths have */
    bool from_zero;  /* 0, 1, 2 and so on */
} number_run;

static number_run study_run(pk_dialect dialect, pk_span text) {
    number_run run = {0, true, true, true, true};
    double previous = -1;
    double step = 0;
    for (pk_span cell; pk_take_field(dialect, &text, &cell);) {
        double value = 0;
        if (pk_kind_of_cell(cell) <= CELL_WORD) continue;
        if (!pk_parse_cell(cell, PK_DOUBLE, &value)) return (number_run){0};
        bool integer = pk_parse_integer(cell.begin, cell.end, &(int64_t){0});
        run.rising_integers &= integer && value > previous;
        run.years &= integer && is_year(value);
        run.from_zero &= integer && value == run.count;
        if (run.count == 1) step = value - previous;
        if (run.count > 1) run.even_steps &= fabs(value - previous - step) < 0.01 * fabs(step);
        run.count++;
        previous = value;
    }
    return run;
}

typedef bool difference(double above, pk_span cell, double value);

static bool is_fraction(double above, pk_span cell, double value) {
    (void)above;
    (void)value;
    return pk_span_has(cell, '.') || pk_span_has(cell, ',');
}

static bool is_no_year(double above, pk_span cell, double value) {
    return is_fraction(above, cell, value) || !is_year(value);
}

static bool is_far_smaller(double above, pk_span cell, double value) {
    (void)cell;
    return fabs(value) < fabs(above) / 4;
}

/* Whether most numbers below the first row's differ from those in this way. */
static bool rows_differ(const text_sample *sample, const sample_line *first, difference *differs) {
    int balance = 0;
    for (const sample_line *line = first + 1; line < end_of(sample); line++) {
        pk_span names = first->text;
        pk_span rest = line->text;
        pk_span name, cell;
        while (!line->comment && pk_take_field(sample->dialect, &names, &name) &&
               pk_take_field(sample->dialect, &rest, &cell)) {
            double above = 0;
            double value = 0;
            if (pk_parse_cell(name, PK_DOUBLE, &above) && pk_parse_cell(cell, PK_DOUBLE, &value))
                balance += differs(above, cell, value) ? 1 : -1;
        }
    }
    return balance > 0;
}

bool pk_may_be_header(const text_sample *sample, const sample_line *first) {
    number_run run = study_run(sample->dialect, first->text);
    if (run.count == 1) return run.years && first->words && rows_differ(sample, first, is_fraction);
    if (run.count == 0) return false;
    if (run.years) return rows_differ(sample, first, is_no_year);
    if (run.even_steps && run.count > 2 && first->words && rows_differ(sample, first, is_far_smaller)) return true;
    /* People type points such as "1 2 3" above others with fractions, and we write them so. */
    bool typed_point = sample->dialect.separator == ' ' && first->words == 0 && !(run.from_zero && run.count > 2);
    return run.rising_integers && !typed_point && rows_differ(sample, first, is_fraction);
}
