/* libFuzzer's entry. $FORMAT names the parser; without it, the content picks one. */
#include "exercise.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    static pk_context *context;
    pk_context_options options = PK_CONTEXT_OPTIONS_INIT;
    options.threads = 1;
    if (!context) REQUIRE(pk_context_create(&options, &context) == PK_OK);
    const char *format = getenv("FORMAT");
    exercise(context, format && *format ? format : NULL, bytes, size);
    return 0;
}
