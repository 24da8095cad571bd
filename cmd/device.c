#include "device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "messages.h"
#include "report.h"

enum { GPU_NUMBERS = 1024 };
/* What a GPU costs, however little it has to do: its start and its end together; and once started, loading kernels. */
static const double GPU_SECONDS = 0.35, STARTED_GPU_SECONDS = 0.03;

pk_context *host;
pk_context_options device_options = PK_CONTEXT_OPTIONS_INIT;

static bool automatic = true, starting;
static pthread_t starter;
static pk_context *gpu, *chosen;
static pk_status gpu_status;

void parse_device(const option_entry *option, const char *text) {
    double number = 0;
    bool numbered = strncmp(text, "gpu:", 4) == 0 && pk_parse_number(text + 4, &number) && number >= 0 &&
                    number < GPU_NUMBERS && number == (int)number;
    if (!numbered && choice_place("auto|cpu|gpu", text) < 0)
        usage_error("%s must be auto, cpu, gpu or gpu:N, not '%s'", option ? "--device" : "POINTKIT_DEVICE", text);
    automatic = strcmp(text, "auto") == 0;
    device_options.device = *text == 'g' ? PK_GPU : PK_CPU, device_options.gpu = (int)number;
}

void open_host(void) {
    const char *from_environment = getenv("POINTKIT_DEVICE");
    if (!option_given(&device_options.device) && from_environment && *from_environment)
        parse_device(NULL, from_environment);
    pk_context_options options = device_options;
    options.device = PK_CPU;
    pk_status status = pk_context_create(&options, &host);
    check(status, host, NULL);
    chosen = host;
}

static void *start_gpu(void *unused) {
    pk_context_options options = device_options;
    options.device = PK_GPU;
    gpu_status = pk_context_create(&options, &gpu);
    return unused;
}

void wait_for_gpu(void) {
    if (starting) pthread_join(starter, NULL);
    starting = false;
}

static bool wants_gpu(double core_seconds, double cost) {
    return automatic ? core_seconds / pk_thread_count(host) > cost : device_options.device == PK_GPU;
}

void expect_work(double core_seconds) {
    if (starting || !wants_gpu(core_seconds, GPU_SECONDS)) return;
    before_exit = wait_for_gpu;
    starting = pthread_create(&starter, NULL, start_gpu, NULL) == 0;
}

pk_context *choose_device(double core_seconds) {
    if (!wants_gpu(core_seconds, starting ? STARTED_GPU_SECONDS : GPU_SECONDS)) {
        if (automatic && verbose) note("using the CPU: it will finish before a GPU could start");
        return host;
    }
    begin_phase("start");
    if (starting)
        wait_for_gpu();
    else
        start_gpu(NULL);
    chosen = gpu;
    pk_context *device = gpu;
    computed(&device, gpu_status, NULL);
    return device;
}

bool computed(pk_context **device, pk_status status, const char *file) {
    bool fault_of_gpu =
        *device != host && (status == PK_NO_DEVICE || status == PK_NO_MEMORY || status == PK_DEVICE_ERROR);
    if (!automatic || !fault_of_gpu) return check(status, *device, file), true;
    if (verbose) note("using the CPU: %s", pk_message(*device));
    *device = chosen = host;
    return false;
}

const char *device_name(void) { return pk_device_name(chosen); }
