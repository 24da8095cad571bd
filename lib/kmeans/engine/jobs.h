/* What both kinds of engine do to put points and centres on the device. */
#pragma once

#include "kmeans/engine/engine.h"

/* Sets the bounds, and what follows from them, once `low` and `high` hold this rank's. */
pk_status pk_settle_bounds(pk_engine *engine);

/* A job without points or arrays, once the bounds are settled. */
pk_kmeans_job pk_blank_job(const pk_engine *engine);

/* Makes a job of a staged part, and takes its scratch and its path's. */
pk_status pk_load_job(pk_engine *engine, const pk_part *part, int32_t *labels, pk_kmeans_job *job);

/* Makes k centres in host memory the job's first set. */
pk_status pk_upload_centres(const pk_engine *engine, const void *centres, int32_t k, pk_kmeans_job *job);

/* Gives the job's labels in host memory: its own on a CPU, or else a copy in scratch. */
pk_status pk_labels_on_host(pk_context *context, const pk_kmeans_job *job, int32_t **labels);

/* Goes on from a round that stalled, once the empty clusters have been restarted in the other set of centres. */
void pk_resume_after_restart(pk_lloyd *lloyd);
