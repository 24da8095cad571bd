/* Checking a dataset's weights and adding them up, wherever they lie. */
#pragma once

#include "kmeans/parts/dataset.h"

PK_BEGIN_C

/* Moves the weights to the GPU if that holds the dataset whole, and otherwise to the host. Copies are in scratch. */
pk_status pk_place_weights(pk_context *context, pk_dataset *data);
pk_status pk_weights_on_host(pk_context *context, pk_dataset *data);

/* Refuses a weight that is out of range. Gives this rank's largest, and its number of zeros. */
pk_status pk_survey_weights(pk_context *context, const pk_dataset *data, double *heaviest, int64_t *zeros);

/* The sums over all ranks of the weights and of their squares, once each has been divided by `unit` to below 1. */
pk_status pk_add_up_weights(pk_context *context, const pk_dataset *data, double unit, double *total, double *squares);

/* Divides weights by `unit`, into the device's scratch and the given type. */
pk_status pk_stage_weights(pk_context *context, const double *weights, int64_t count, double unit, pk_type type,
                           const void **staged);

PK_END_C
