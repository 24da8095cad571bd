/* Makes temporary files, in the folder that TMPDIR names. */
#include "temporary.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/process/messages.h"
#include "common/process/signals.h"

static const char *temporary_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

void refuse_temporary(void) {
    fail(EXIT_BAD_INPUT, "a temporary file in %s: %s; TMPDIR names another folder", temporary_folder(),
         strerror(errno));
}

FILE *open_temporary(void) {
    char *path = NULL;
    FILE *file = NULL;
    hold_signals();
    int descriptor = asprintf(&path, "%s/pointkit-XXXXXX", temporary_folder()) < 0 ? -1 : mkstemp(path);
    if (descriptor >= 0 && unlink(path) == 0) file = fdopen(descriptor, "w+b");
    release_signals();
    if (!file) refuse_temporary();
    free(path);
    return file;
}
