/* kmeans: clusters points and writes their labels; or labels them by given centres; or tries a range of K. */
#include "common/catalogue.h"
#include "modes.h"
#include "points.h"
#include "results.h"

static void open_files(clustering *job) {
    run_state *run = job->run;
    const settings *asked = &job->asked;
    claim_input(run, asked->points_path, asked->append ? run->output_path : NULL);
    claim_input(run, given_centres_path(asked), asked->centres_path);

    if (asked->centres_path) job->centres = open_output(run, asked->centres_path, NULL);
    if (asked->catalogue_path) job->catalogue = open_catalogue(run, asked->catalogue_path);
    open_labels(&job->labels, run, &job->asked);

    open_points(job);
    if (job->centres && is_scaled(job) && pk_write_text(job->centres->writer, "", 0) != PK_OK)
        usage_error("%s cannot record the scales; write these centres as text", asked->centres_path);
    if (is_scaled(job) && is_on_sphere(job)) usage_error("places on a sphere cannot be scaled, as --standardize does");
    if (is_scaled(job) && job->options.cosine && job->catalogue)
        usage_error("--catalogue takes either a cosine or --standardize, not both");
}

/* Under --predict, only the first batch has been read so far. */
static int64_t expected_points(const clustering *job) {
    return job->is_shared ? job->points.count : greatest(job->points.count, pk_reader_estimate(job->input));
}

int main(int count, char **arguments) {
    clustering job = {.result = PK_KMEANS_RESULT_INIT};
    run_state *run = parse_settings(&job.asked, count, arguments);
    job.run = run;
    job.options = job.asked.options;

    open_files(&job);
    expect_work(run, core_seconds(&job, job.shape.count, job.shape.dims));
    take_points(&job);

    choose_device(run, core_seconds(&job, expected_points(&job), job.points.dims));
    if (job.options.update != PK_ANY_UPDATE) note_if_on_cpu(run, "--update");
    if (job.asked.predict_path)
        predict(&job);
    else if (job.asked.sweep.first)
        sweep(&job);
    else
        fit(&job);

    finish_labels(&job.labels);
    close_results(&job);
    close_points(&job);
    return finish_run(run);
}
