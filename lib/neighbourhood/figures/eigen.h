/* The eigenvalues of a symmetric 3 by 3 matrix, and the eigenvector of the least, by Jacobi's method. It takes only
 * square roots and basic operations, so both devices round alike. Unlike the closed form, it stays accurate when two
 * eigenvalues are close, as they are on any flat surface. */
#pragma once

#include "core/portable.h"

typedef struct {
    double diagonal[3];
    double across[3]; /* entry i joins the two axes other than i */
} symmetric_matrix;

typedef struct {
    double values[3]; /* falling, and never negative */
    double least_vector[3];
} eigensystem;

/* Each sweep about doubles the digits that are right, so four or five are enough. */
enum { MOST_JACOBI_SWEEPS = 10 };

/* Turns the pair by an angle with this sine and cosine. */
PK_INLINE void rotate_pair(double *first, double *second, double sine, double cosine) {
    double turned = cosine * *first - sine * *second;
    *second = sine * *first + cosine * *second;
    *first = turned;
}

/* Rotates about one axis, so that the entry between the two others becomes zero. False if it was next to that already.
 */
PK_INLINE bool clear_entry(symmetric_matrix *matrix, double vectors[3][3], int about) {
    int p = (about + 1) % 3;
    int q = (about + 2) % 3;
    double entry = matrix->across[about];
    if (fabs(entry) <= 0x1p-54 * (fabs(matrix->diagonal[p]) + fabs(matrix->diagonal[q]))) return false;
    double cotangent = (matrix->diagonal[q] - matrix->diagonal[p]) / (2 * entry); /* of twice the angle */
    double tangent = copysign(1.0, cotangent) / (fabs(cotangent) + sqrt(cotangent * cotangent + 1));
    double cosine = 1 / sqrt(tangent * tangent + 1);
    double sine = tangent * cosine;
    matrix->diagonal[p] -= tangent * entry;
    matrix->diagonal[q] += tangent * entry;
    matrix->across[about] = 0;
    rotate_pair(&matrix->across[q], &matrix->across[p], sine, cosine);
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) rotate_pair(&vectors[p][axis], &vectors[q][axis], sine, cosine);
    return true;
}

/* For a covariance, whose eigenvalues only rounding could make negative. Only constants index the arrays, so a GPU
 * keeps them in registers. */
PK_INLINE eigensystem eigensystem_of(symmetric_matrix matrix) {
    double vectors[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    bool has_turned = true;
    PK_ROLLED
    for (int sweep = 0; has_turned && sweep < MOST_JACOBI_SWEEPS; sweep++) {
        has_turned = clear_entry(&matrix, vectors, 0);
        has_turned |= clear_entry(&matrix, vectors, 1);
        has_turned |= clear_entry(&matrix, vectors, 2);
    }
    double x = PK_MAX(matrix.diagonal[0], 0.0);
    double y = PK_MAX(matrix.diagonal[1], 0.0);
    double z = PK_MAX(matrix.diagonal[2], 0.0);
    double lesser = PK_MIN(x, y);
    double greater = PK_MAX(x, y);
    eigensystem found = {{PK_MAX(greater, z), PK_MAX(lesser, PK_MIN(greater, z)), PK_MIN(lesser, z)}, {0, 0, 0}};
    PK_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        double of_lesser = y <= x ? vectors[1][axis] : vectors[0][axis];
        found.least_vector[axis] = z <= lesser ? vectors[2][axis] : of_lesser;
    }
    return found;
}
