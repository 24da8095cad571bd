/* Numbering clusters by their first rows, so that the labels do not depend on the order in which a start found them. */
#include <stdlib.h>

#include "core/memory.h"
#include "kmeans/results.h"

/* ---- Numbering ---- */
static int by_first_row(const void *left, const void *right, void *first_rows) {
    int32_t a = *(const int32_t *)left;
    int32_t b = *(const int32_t *)right;
    const int64_t *first = first_rows;
    if (first[a] != first[b]) return first[a] < first[b] ? -1 : 1;
    return a - b;
}

/* A point midway between two centres goes to the lower, so a new numbering can change a label, and that the numbering.
 * Each turn lowers the sequence of labels, so this ends; nearly always after one. */
pk_status pk_number_by_appearance(pk_engine *engine, pk_fit *fit) {
    int64_t *first_rows = PK_HOST_SCRATCH(engine->context, int64_t, fit->k);
    int32_t *order = PK_HOST_SCRATCH(engine->context, int32_t, fit->k);
    size_t bytes = engine->centre_bytes;
    pk_fit renumbered;
    PK_TRY(pk_new_fit(engine, fit->k, &renumbered));
    for (;;) {
        PK_TRY(engine->ops->find_first_rows(engine, fit, first_rows));
        for (int32_t c = 0; c < fit->k; c++) order[c] = c;
        qsort_r(order, (size_t)fit->k, sizeof *order, by_first_row, first_rows);
        bool moved = false;
        for (int32_t c = 0; c < fit->k; c++) {
            memcpy(renumbered.centres + (size_t)c * bytes, fit->centres + (size_t)order[c] * bytes, bytes);
            moved |= order[c] != c;
        }
        if (!moved) return PK_OK;
        PK_TRY(pk_iterate(engine, 0, &renumbered));
        memcpy(fit->centres, renumbered.centres, (size_t)fit->k * bytes);
    }
}
