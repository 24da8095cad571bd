/* kdtree-query's two inputs: opened, and brought to the same axes, precision and period. */
#pragma once

#include "query.h"

/* All ranks call this, once the output is open. */
void open_inputs(query_job *job);
/* For a job that `reads_twice`: makes the points' file the queries' too. */
void open_rows_again(query_job *job);
/* Reads the next batch of queries, with their axes in the order of the points'. */
void read_queries(query_job *job);
/* Before the first batch: adds the whole file of queries to what has been seen, if its precision depends on that. */
void survey_queries_ahead(query_job *job);
void close_queries(query_job *job);
