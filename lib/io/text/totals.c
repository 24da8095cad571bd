/* A table's last row is no point if it is called a total and holds the sums of the coordinates above it. */
#include "io/text/cells.h"
#include "io/text/rows.h"

/* A sheet shows its numbers rounded, so their sum may differ a little from the total that it shows. */
static const double TOLERANCE = 0.005;

static bool is_word_for_total(pk_span cell) {
    static const char *const words[] = {"total", "totals", "sum",    "sums",  "summe",    "gesamt",
                                        "somme", "totale", "totaal", "suma",  "ergebnis", "gesamtergebnis",
                                        "合计",  "总计",   "合計",   "Итого", "all"};
    for (pk_span word; pk_take_field(PK_WORDS, &cell, &word);) {
        if (word.begin < word.end && word.end[-1] == ':') word.end--;
        if (pk_span_is_one_of(word, words, PK_LENGTH(words))) return true;
    }
    return false;
}

bool pk_is_called_total(const pk_reader *reader, pk_span line) {
    pk_span cell;
    for (int i = 0; i < reader->field_count && pk_take_field(reader->text.dialect, &line, &cell); i++)
        if (reader->fields[i].slot == NO_SLOT && is_word_for_total(cell)) return true;
    return false;
}

void pk_add_to_sums(pk_reader *reader, const text_part *part) {
    pk_points points = pk_packed_points(part->rows, part->row_count, reader->dims, reader->type);
    double sums[PK_MAX_DIMS];
    memset(sums, 0, (size_t)points.dims * sizeof *sums);
    for (int64_t row = 0; row < points.count; row++)
        for (int axis = 0; axis < points.dims; axis++) sums[axis] += coordinate_of(&points, row, axis);
#pragma omp critical(pk_text_sums)
    for (int axis = 0; axis < points.dims; axis++) reader->text.sums[axis] += sums[axis];
}

pk_status pk_holds_sums(pk_reader *reader, pk_span line, int64_t number, bool *holds) {
    int sums = 0;
    int zero_sums = 0; /* which a column of zeros has by chance */
    int others = 0;
    pk_span cell;
    for (int i = 0; i < reader->field_count && pk_take_field(reader->text.dialect, &line, &cell); i++) {
        double value = 0;
        if (reader->fields[i].slot == NO_SLOT || !pk_parse_cell(cell, PK_DOUBLE, &value)) continue;
        double sum = reader->text.sums[reader->fields[i].slot];
        bool is_sum = fabs(value - sum) <= TOLERANCE * fabs(sum);
        sums += is_sum && sum != 0;
        zero_sums += is_sum && sum == 0;
        others += !is_sum;
    }
    *holds = sums + zero_sums > 0 && others == 0 && reader->rows_read > 0;
    if (sums == 0 || others == 0 || reader->rows_read < 2) return PK_OK;
    return pk_refuse_line(reader, number,
                          "this row is called a total, but only some of its numbers are sums; delete it or rename it");
}
