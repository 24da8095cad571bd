/* Opening a tool's contexts, and choosing between the CPU and the GPU. */
#include "device.h"

#include <stdlib.h>
#include <string.h>

enum { GPU_NUMBERS = 1024 };
/* What a GPU costs, however little it has to do: its start and its end together; and once started, loading kernels. */
static const double GPU_SECONDS = 0.35;
static const double STARTED_GPU_SECONDS = 0.03;

static void name_device(device_choice *choice, const char *text, const char *source) {
    double number = 0;
    bool numbered = strncmp(text, "gpu:", 4) == 0 && pk_parse_number(text + 4, &number) && number >= 0 &&
                    number < GPU_NUMBERS && number == (int)number;
    if (!numbered && choice_place("auto|cpu|gpu", text) < 0)
        usage_error("%s must be auto, cpu, gpu or gpu:N, not '%s'", source, text);
    choice->automatic = strcmp(text, "auto") == 0;
    choice->options.device = *text == 'g' ? PK_GPU : PK_CPU;
    choice->options.gpu = numbered ? (int)number : -1;
}

void parse_device(const option_entry *option, const char *text) { name_device(option->target, text, "--device"); }

static void open_on_cpu(run_state *run, pk_context_options options, pk_context **context) {
    options.device = PK_CPU;
    pk_status status = pk_context_create(&options, context);
    check(run, status, *context, NULL);
}

void open_host(run_state *run) {
    device_choice *choice = &run->choice;
    const char *from_environment = getenv("POINTKIT_DEVICE");
    if (!option_given(&run->line, choice))
        name_device(choice, from_environment && *from_environment ? from_environment : "auto", "POINTKIT_DEVICE");
    choice->options.team = run->team;
    choice->options.memory = run->memory_cap / 4 * 3;
    open_on_cpu(run, choice->options, &run->host);
    run->device = run->host;

    pk_context_options reading = choice->options;
    reading.threads = pk_thread_count(run->host);
    reading.team = NULL;
    reading.memory = run->memory_cap / 4;
    open_on_cpu(run, reading, &run->files);
}

static void *start_gpu(void *argument) {
    run_state *run = argument;
    pk_context_options options = run->choice.options;
    options.device = PK_GPU;
    if (run->gpu_is_exempt) options.memory = 0;
    run->choice.gpu_status = pk_context_create(&options, &run->choice.gpu);
    return NULL;
}

void wait_for_gpu(run_state *run) {
    if (run->choice.is_starting) pthread_join(run->choice.starter, NULL);
    run->choice.is_starting = false;
}

static bool wants_gpu(const run_state *run, double core_seconds) {
    if (!run->choice.automatic) return run->choice.options.device == PK_GPU;
    double cpu_seconds = core_seconds / run->ranks / pk_thread_count(run->host);
    return cpu_seconds > (run->choice.is_starting ? STARTED_GPU_SECONDS : GPU_SECONDS);
}

void expect_work(run_state *run, double core_seconds) {
    if (run->choice.is_starting || !wants_gpu(run, core_seconds)) return;
    run->choice.is_starting = pthread_create(&run->choice.starter, NULL, start_gpu, run) == 0;
}

/* A machine without a GPU is no news, but a card that goes unused is. */
static void leave_gpu(run_state *run) {
    const pk_context *gpu = run->choice.gpu;
    bool is_present = gpu && *pk_device_name(gpu);
    if (is_present || run->verbose) note(run, "using the CPU: %s", pk_message(gpu));
    run->device = run->host;
}

void choose_device(run_state *run, double core_seconds) {
    device_choice *choice = &run->choice;
    if (!wants_gpu(run, core_seconds)) {
        if (choice->automatic && run->verbose) note(run, "using the CPU: it will finish before a GPU could start");
        return;
    }
    begin_phase(run, "start");
    if (choice->is_starting)
        wait_for_gpu(run);
    else
        start_gpu(run);
    if (choice->gpu_status != PK_OK && choice->automatic) {
        leave_gpu(run);
        return;
    }
    check(run, choice->gpu_status, choice->gpu, NULL);
    run->device = choice->gpu;
}

void note_if_on_cpu(const run_state *run, const char *variant) {
    if (run->device != run->host) return;
    note(run, "%s chooses a GPU kernel, but this run uses the CPU; --device gpu asks for a GPU", variant);
}

/* One of several ranks cannot start again, because the others would not come back to the start of the call. */
static bool may_fall_back(const run_state *run, pk_status status) {
    bool is_fault_of_gpu = run->device != run->host && (status == PK_NO_MEMORY || status == PK_DEVICE_ERROR);
    return is_fault_of_gpu && run->choice.automatic && run->ranks == 1;
}

void compute(run_state *run, computation *work, void *job, const char *file) {
    pk_status status = work(run->device, job);
    if (may_fall_back(run, status)) {
        leave_gpu(run);
        status = work(run->device, job);
    }
    check(run, status, run->device, file);
}
