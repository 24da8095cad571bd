/* A tool's own memory. These end the tool rather than fail. */
#pragma once

#include <stddef.h>

/* Zeroed, for free(). */
void *allocate(size_t count, size_t size);

/* An array that is filled again and again: fresh pages would cost more than the filling. */
typedef struct {
    void *data;
    size_t capacity;
} reusable;

/* What it held may be lost. */
void *reuse(reusable *array, size_t count, size_t size);
