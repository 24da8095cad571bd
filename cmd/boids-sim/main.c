/* boids-sim: steps a flock from its start, and writes its final state, or its frames, and a log. */
#include <inttypes.h>

#include "ensemble.h"
#include "flock_log.h"
#include "frames.h"
#include "start.h"

static const double MS_PER_STRIDE = 200; /* between looks at the progress */

typedef struct {
    run_state *run;
    settings asked;
    pk_flock *flock;
    frame_writer frames;
    flock_log log;
    int64_t done;   /* steps so far */
    int64_t stride; /* steps in one call of the library */
} simulation;

static int64_t step_number(const simulation *job) { return job->asked.options.first_step + job->done; }

/* Long strides let the GPU run on by itself; they double until one takes long enough. */
static void step_until(simulation *job, int64_t end) {
    run_state *run = job->run;
    while (job->done < end && !job->log.ends_run) {
        int64_t stride = job->log.is_open ? 1 : least(end - job->done, job->stride);
        begin_phase(run, "simulate");
        double began = now_in_ms();
        check(run, pk_flock_step(job->flock, stride), run->device, NULL);
        double ms = now_in_ms() - began;
        job->done += stride;
        show_progress(&run->progress, (double)job->done / (double)job->asked.steps);
        if (stride == job->stride && ms < MS_PER_STRIDE) job->stride *= 2;
        if (job->log.is_open) log_step(&job->log, job->flock, step_number(job), ms);
    }
}

/* A run that ends early, because nobody can see its results, has no final state to write. */
static void simulate_to_end(simulation *job) {
    step_until(job, job->asked.steps);
    if (job->done == job->asked.steps)
        write_frame(&job->frames, job->flock, step_number(job));
    else
        job->frames.file->is_abandoned = true;
}

static void simulate_with_frames(simulation *job) {
    int64_t steps = job->asked.steps;
    int64_t every = job->asked.every;
    if (!write_frame(&job->frames, job->flock, step_number(job))) return;
    while (steps - job->done >= every) {
        step_until(job, job->done + every);
        if (job->log.ends_run || !write_frame(&job->frames, job->flock, step_number(job))) return;
    }
    if (job->done < steps)
        note(job->run, "the last frame is of step %" PRId64 ", because --steps is no multiple of --every",
             step_number(job));
    if (job->log.is_open) step_until(job, steps); /* only the log shows the steps after the last frame */
}

int main(int count, char **arguments) {
    simulation job = {.stride = 1};
    const settings *asked = &job.asked;
    run_state *run = parse_settings(&job.asked, count, arguments);
    job.run = run;
    if (asked->is_ensemble) return run_ensemble(run, &job.asked);

    plan_frames(&job.frames, run, asked);
    claim_input(run, asked->start_path, updater_of_start(&job.frames));
    if (asked->log_path) open_log(&job.log, run, asked->log_path, &asked->measures);
    open_frames(&job.frames);
    int64_t boid_count = 0;
    job.flock = start_flock(run, &job.asked, &boid_count);
    describe_flock(&job.frames, &asked->options, boid_count);

    if (asked->log_path) begin_log(&job.log, job.flock);
    if (asked->every)
        simulate_with_frames(&job);
    else
        simulate_to_end(&job);
    finish_frames(&job.frames);
    pk_flock_destroy(job.flock);

    report_problem(run, boid_count, asked->options.dims);
    report_integer(&run->report, "steps", job.done);
    return finish_run(run);
}
