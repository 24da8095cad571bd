#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_BUFFER = 1 << 16 };

static pk_status failed(const pk_source *source) {
    return pk_fail(source->context, PK_IO_ERROR, "%s: %s", source->name, strerror(errno));
}

pk_status pk_source_open(pk_context *context, const char *path, pk_source *source) {
    bool standard = strcmp(path, "-") == 0;
    *source =
        (pk_source){.context = context, .name = strdup(standard ? "stdin" : path), .descriptor = -1, .unread = -1};
    if (!source->name) return pk_fail(context, PK_NO_MEMORY, "not enough memory");
    source->descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (source->descriptor < 0 || fstat(source->descriptor, &file) != 0) return failed(source);
    off_t position = lseek(source->descriptor, 0, SEEK_CUR);
    if (S_ISREG(file.st_mode) && position >= 0 && file.st_size > position) source->unread = file.st_size - position;
    return pk_source_fill(source, LEAST_BUFFER);
}

void pk_source_close(pk_source *source) {
    if (source->name && source->descriptor >= 0) close(source->descriptor);
    free(source->name);
    free(source->buffer);
}

static pk_status read_fully(pk_source *source, char *to, size_t bytes, size_t *got) {
    for (*got = 0; *got < bytes && !source->exhausted;) {
        ssize_t count = read(source->descriptor, to + *got, bytes - *got);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return failed(source);
        source->exhausted = count == 0;
        *got += (size_t)count;
        if (source->unread >= 0) source->unread = PK_MAX(source->unread - count, 0);
    }
    return PK_OK;
}

pk_status pk_source_fill(pk_source *source, size_t bytes) {
    size_t held = pk_buffered(source), got = 0;
    if (held >= bytes || source->exhausted) return PK_OK;
    if (held) memmove(source->buffer, source->begin, held);
    source->begin = source->buffer, source->end = source->buffer ? source->buffer + held : NULL;
    if (bytes > source->capacity) {
        char *larger = realloc(source->buffer, bytes);
        if (!larger) return pk_fail(source->context, PK_NO_MEMORY, "%s: not enough memory to read it", source->name);
        source->buffer = larger, source->capacity = bytes;
    }
    pk_status status = read_fully(source, source->buffer + held, bytes - held, &got);
    source->begin = source->buffer, source->end = source->buffer + held + got;
    return status;
}

pk_status pk_source_fill_gradually(pk_source *source, size_t bytes) {
    while (pk_buffered(source) < bytes && !source->exhausted)
        PK_TRY(pk_source_fill(source, PK_MIN(bytes, 2 * pk_buffered(source) + LEAST_BUFFER)));
    return PK_OK;
}

pk_status pk_source_read(pk_source *source, void *to, size_t bytes, size_t *got) {
    size_t held = PK_MIN(bytes, pk_buffered(source));
    memcpy(to, source->begin, held);
    source->begin += held;
    pk_status status = read_fully(source, (char *)to + held, bytes - held, got);
    *got += held;
    return status;
}

pk_status pk_source_skip(pk_source *source, int64_t bytes) {
    for (;;) {
        int64_t held = PK_MIN(bytes, (int64_t)pk_buffered(source)), leap = PK_MIN(bytes - held, source->unread);
        source->begin += held, bytes -= held;
        if (leap > 0 && lseek(source->descriptor, leap, SEEK_CUR) < 0) return failed(source);
        if (leap > 0) bytes -= leap, source->unread -= leap;
        if (bytes == 0) return PK_OK;
        if (source->exhausted) return pk_refuse(source, "the file is cut short: it ends before its points begin");
        PK_TRY(pk_source_fill(source, LEAST_BUFFER));
    }
}

int64_t pk_source_remaining(const pk_source *source) {
    if (source->exhausted) return (int64_t)pk_buffered(source);
    return source->unread < 0 ? -1 : source->unread + (int64_t)pk_buffered(source);
}
