/* One job at a time on a second thread, so that results are written while the next are computed. */
#pragma once

#include <stdbool.h>

/* A job gives false if nobody reads its output any more. */
typedef bool background_job(void *argument);

/* Both wait for the job before. They give false once any job has; a job is run even so. */
bool in_background(background_job *job, void *argument);
bool wait_for_background(void);

bool is_in_background(void);
/* Ends the tool. A job that fails stops here, and the main thread exits when it next waits. */
_Noreturn void end_with(int exit_status);
