/* lloyd K UPDATES POINTS: Lloyd's iterations from the first K points, until nothing moves. Prints the labels, the
 * centres, and then the error. Sums have 113 bits. */
#include "table.h"

#ifdef __SIZEOF_FLOAT128__
typedef __float128 wide;
#else
typedef long double wide;
#endif

static table points, centres;
static long *labels;
static REAL *nearest;

static double assign(void) {
    wide error = 0;
    for (long row = 0; row < points.rows; row++) {
        nearest[row] = INFINITY;
        for (long c = 0; c < centres.rows; c++) {
            REAL distance = squared_distance(row_of(points, row), row_of(centres, c), points.columns);
            if (distance < nearest[row]) nearest[row] = distance, labels[row] = c;
        }
        error += nearest[row];
    }
    return (double)error;
}

static int restart_at_farthest(REAL *centre) {
    long farthest = 0;
    for (long row = 0; row < points.rows; row++)
        if (nearest[row] > nearest[farthest]) farthest = row;
    if (nearest[farthest] == 0) return 0;
    memcpy(centre, row_of(points, farthest), points.columns * sizeof *centre);
    for (long row = 0; row < points.rows; row++)
        nearest[row] = fmin(nearest[row], squared_distance(row_of(points, row), centre, points.columns));
    return 1;
}

/* Returns whether the centre moved. */
static int move_centre(long cluster) {
    REAL *centre = row_of(centres, cluster);
    int moved = 0;
    for (int d = 0; d < points.columns; d++) {
        wide sum = 0;
        long size = 0;
        for (long row = 0; row < points.rows; row++)
            if (labels[row] == cluster) sum += row_of(points, row)[d], size++;
        if (size == 0) return restart_at_farthest(centre);
        REAL mean = (REAL)(double)(sum / size);
        moved |= mean != centre[d];
        centre[d] = mean;
    }
    return moved;
}

int main(int count, char **arguments) {
    points = read_table(arguments[count - 1]), centres = read_table(arguments[count - 1]);
    centres.rows = strtol(arguments[1], NULL, 10);
    labels = need(calloc(points.rows + 1, sizeof *labels)), nearest = need(calloc(points.rows + 1, sizeof *nearest));
    double error = assign();
    for (long left = strtol(arguments[2], NULL, 10), moved = 1; left > 0 && moved; left--) {
        moved = 0;
        for (long c = 0; c < centres.rows; c++) moved |= move_centre(c);
        error = assign();
    }
    for (long row = 0; row < points.rows; row++) printf("%ld\n", labels[row]);
    for (long c = 0; c < centres.rows; c++)
        for (int d = 0; d < points.columns; d++)
            printf("%.17g%c", (double)row_of(centres, c)[d], d + 1 < points.columns ? ' ' : '\n');
    printf("%.17g\n", error);
    exit(0);
}
