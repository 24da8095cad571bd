/* Chooses the separator that makes a table of a sample's lines.
 *
 * A tab, semicolon, bar or comma is a candidate if it cuts most rows into equally many cells. Of several, the one that
 * leaves the fewest digits stuck in words wins: in 1,5;2,5 the comma would leave "5;2". That one is then weighed
 * against spaces, which any text has. */
#include "io/text/sample.h"

/* What a separator makes of the sample. */
typedef struct {
    char separator;
    int cells, rows;
    int words, digits_in_words; /* in the lines that have digits */
    bool has_header;
    bool only_aligns; /* of tabs */
} reading;

static bool has_digit(pk_span text) {
    while (text.begin < text.end && !pk_is_digit(*text.begin)) text.begin++;
    return text.begin < text.end;
}

static bool have_same_gaps(pk_dialect dialect, pk_span a, pk_span b) {
    pk_span of_a, of_b;
    while (pk_take_field(dialect, &a, &of_a) && pk_take_field(dialect, &b, &of_b))
        if ((of_a.begin == of_a.end) != (of_b.begin == of_b.end)) return false;
    return true;
}

/* Tabs among numbers only align them if their count varies, or if the same cells are empty in every row. */
static bool tabs_only_align(const text_sample *sample) {
    const sample_line *first = NULL;
    bool gaps_move = false;
    for (const sample_line *line = sample->lines; line < sample->lines + sample->count; line++) {
        if (line->comment || line->numbers == 0 || line->cells == 1) continue;
        if (line->words) return false;
        if (!first) first = line;
        if (line->cells != first->cells) return true;
        gaps_move |= !have_same_gaps(sample->dialect, first->text, line->text);
    }
    return first && first->numbers < first->width && !gaps_move;
}

static reading read_with(const pk_reader *reader, pk_span text, char separator, sample_line *lines) {
    text_sample sample = pk_cut_sample(reader, text, separator, lines);
    reading found = {.separator = separator, .cells = sample.cells, .rows = sample.rows};
    bool above_rows = true;
    for (const sample_line *line = lines; line < lines + sample.count; line++) {
        if (line->comment) continue;
        if (line->numbers && line->cells == sample.cells) above_rows = false;
        if (above_rows && line->words > 1 && line->cells == sample.cells) found.has_header = true;
        if (!has_digit(line->text)) continue;
        found.words += line->words;
        found.digits_in_words += line->digits_in_words;
    }
    found.only_aligns = separator == '\t' && tabs_only_align(&sample);
    return found;
}

/* Spaces must leave fewer words, as in 1,5 2,5. */
static bool spaces_win(const pk_reader *reader, pk_span text, const reading *spaces, const reading *other) {
    if (other->only_aligns || 2 * other->rows <= spaces->rows) return true;
    if (other->separator == ',' && reader->text.decimal_mark == ',' && !pk_span_has(text, '"')) return spaces->rows > 0;
    return spaces->cells > 1 && spaces->words < other->words;
}

char pk_choose_separator(const pk_reader *reader, pk_span text, sample_line *lines) {
    reading best = {0};
    for (const char *separator = "\t;|,"; *separator; separator++) {
        if (!pk_span_has(text, *separator)) continue;
        reading found = read_with(reader, text, *separator, lines);
        if (found.cells < 2 || 2 * found.rows <= best.rows) continue;
        if (2 * best.rows <= found.rows || found.digits_in_words < best.digits_in_words) best = found;
    }
    if (!best.separator) return ' ';
    if (best.has_header) return best.separator; /* a name for each cell settles it */
    reading spaces = read_with(reader, text, ' ', lines);
    return spaces_win(reader, text, &spaces, &best) ? ' ' : best.separator;
}
