/* Three ways to work out a batch's figures. They give the same bytes. Each takes a question with only its queries. */
#pragma once

#include "questions.h"

/* For fields that are is_tallied(). No list is made at all. */
void tally_figures(search *job, question about, const answers *batch);
/* The tree makes the lists, and they stay on its device. */
void ask_for_figures(search *job, question about, const answers *batch);
/* The batch has the lists already. */
void reduce_lists(search *job, question about, const answers *batch);

/* Groups were found beforehand. */
void copy_labels(const search *job, int64_t first, const answers *batch);
