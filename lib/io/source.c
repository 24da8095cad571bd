/* Reads a file or a pipe into a buffer, through any filters, and notices a file that changes meanwhile. */
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/paths.h"

enum { LEAST_BUFFER = 1 << 16, READ_PART = 1 << 20 };

static pk_status failed(const pk_source *source) {
    return pk_fail(source->context, PK_IO_ERROR, "%s: %s", source->name, strerror(errno));
}

/* A socket or a pipe behind a name such as /dev/stdin cannot always be opened again, so its descriptor is used. */
static int open_descriptor(const char *path) {
    struct stat file;
    int inherited = -1;
    if (strcmp(path, "-") == 0)
        inherited = STDIN_FILENO;
    else if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        inherited = pk_descriptor_named(path);
    if (inherited >= 0) return fcntl(inherited, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
}

pk_status pk_source_open(pk_context *context, const char *path, pk_source *source) {
    bool standard = strcmp(path, "-") == 0;
    *source =
        (pk_source){.context = context, .name = strdup(standard ? "stdin" : path), .descriptor = -1, .unread = -1};
    if (!source->name) return pk_fail(context, PK_NO_MEMORY, "not enough memory");
    source->descriptor = open_descriptor(path);
    struct stat *file = &source->as_opened;
    if (source->descriptor < 0 || fstat(source->descriptor, file) != 0) return failed(source);
    off_t position = lseek(source->descriptor, 0, SEEK_CUR);
    if (S_ISREG(file->st_mode) && position >= 0 && file->st_size > position)
        source->size = source->unread = file->st_size - position;
    return pk_source_fill(source, LEAST_BUFFER);
}

void pk_source_close(pk_source *source) {
    if (source->encoded) {
        source->filter.close(source->filter.state);
        pk_source_close(source->encoded);
        free(source->encoded);
        free(source->buffer);
        return;
    }
    if (source->name && source->descriptor >= 0) close(source->descriptor);
    free(source->name);
    free(source->buffer);
}

pk_status pk_refuse_size(const pk_source *source, double bytes) {
    return pk_fail(source->context, PK_NO_MEMORY, "%s: not enough memory: reading it needs at least %.1f MB",
                   source->name, ceil(bytes / 1e5) / 10);
}

static void count_as_read(pk_source *source, int64_t bytes) {
    if (source->unread >= 0) __atomic_store_n(&source->unread, PK_MAX(source->unread - bytes, 0), __ATOMIC_RELAXED);
}

double pk_source_progress(const pk_source *source) {
    while (source->encoded) source = source->encoded;
    const int64_t *unread = &source->unread;
    return source->size ? 1 - (double)__atomic_load_n(unread, __ATOMIC_RELAXED) / (double)source->size : -1;
}

/* One thread copies from the page cache at a tenth of the speed of all. Returns how much was read, which is nothing if
 * any part fell short: the plain way then finds out why. */
static size_t read_in_parts(pk_source *source, char *to, size_t bytes) {
    int64_t total = PK_MIN((int64_t)bytes, source->unread);
    int64_t parts = divide_up(total, READ_PART);
    off_t start = parts > 2 ? lseek(source->descriptor, 0, SEEK_CUR) : -1;
    if (start < 0) return 0;
    bool whole = true;
#pragma omp parallel for num_threads((int)PK_MIN(parts, source->context->threads)) schedule(dynamic) reduction(& : whole)
    for (int64_t first = 0; first < total; first += READ_PART) {
        int64_t length = PK_MIN(total - first, READ_PART);
        whole &= pread(source->descriptor, to + first, (size_t)length, start + first) == length;
    }
    if (!whole || lseek(source->descriptor, total, SEEK_CUR) < 0) return 0;
    count_as_read(source, total);
    return (size_t)total;
}

/* A writer sets the time of modification before it changes any byte, so a check after a read vouches for that read.
 * The time of the last status change is left out, because renaming the file or replacing its name does no harm. */
static pk_status check_unchanged(pk_source *source) {
    const struct stat *before = &source->as_opened;
    struct stat now;
    if (source->size == 0) return PK_OK;
    if (fstat(source->descriptor, &now) != 0) return failed(source);
    if (now.st_size == before->st_size && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == before->st_mtim.tv_nsec)
        return PK_OK;
    source->exhausted = false; /* so that no later read takes this for the file's end */
    return pk_fail(source->context, PK_IO_ERROR,
                   "%s: the file %s while it was read; run again when nothing writes to it", source->name,
                   now.st_size < before->st_size ? "was cut short" : "changed");
}

static pk_status read_filtered(pk_source *source, char *to, size_t bytes, size_t *got) {
    while (*got < bytes && !source->exhausted) {
        size_t count = 0;
        PK_TRY(source->filter.read(source->filter.state, source->encoded, to + *got, bytes - *got, &count));
        source->exhausted = count == 0;
        *got += count;
    }
    return PK_OK;
}

static pk_status read_plain(pk_source *source, char *to, size_t bytes, size_t *got) {
    *got = 0;
    if (source->exhausted || bytes == 0) return PK_OK;
    if (source->encoded) return read_filtered(source, to, bytes, got);
    for (*got = read_in_parts(source, to, bytes); *got < bytes && !source->exhausted;) {
        ssize_t count = read(source->descriptor, to + *got, bytes - *got);
        if (count < 0 && pk_may_retry(source->descriptor, POLLIN)) continue;
        if (count < 0) return failed(source);
        source->exhausted = count == 0;
        *got += (size_t)count;
        count_as_read(source, count);
    }
    return check_unchanged(source);
}

/* Moves what is held to the front of a buffer of at least this size. */
static pk_status make_room(pk_source *source, size_t bytes) {
    size_t held = pk_buffered(source);
    if (source->context->memory && bytes > PK_MAX(source->context->memory, READ_PART))
        return pk_refuse_size(source, (double)bytes);
    if (held && source->begin != source->buffer) memmove(source->buffer, source->begin, held);
    char *larger = bytes > source->capacity ? realloc(source->buffer, bytes) : source->buffer;
    if (larger && bytes > source->capacity) {
        source->buffer = larger;
        source->capacity = bytes;
        pk_prefer_huge_pages(larger, bytes);
    }
    source->begin = source->buffer;
    source->end = source->buffer ? source->buffer + held : NULL;
    return larger ? PK_OK : pk_refuse_size(source, (double)bytes);
}

pk_status pk_source_filter(pk_source *source, pk_filter filter) {
    pk_source *encoded = pk_host_array(source->context, 1, sizeof *encoded);
    if (!encoded) {
        filter.close(filter.state);
        return PK_NO_MEMORY;
    }
    *encoded = *source; /* which takes over the name and the descriptor */
    *source = (pk_source){.context = source->context,
                          .name = source->name,
                          .descriptor = -1,
                          .unread = -1,
                          .encoded = encoded,
                          .filter = filter};
    return make_room(source, LEAST_BUFFER);
}

void pk_source_replace(pk_source *source, char *bytes, size_t count) {
    free(source->buffer);
    source->begin = source->buffer = bytes;
    source->end = bytes + count;
    source->capacity = count;
    source->exhausted = true;
    source->size = 0;
}

pk_status pk_source_fill(pk_source *source, size_t bytes) {
    if (pk_buffered(source) >= bytes || source->exhausted) return PK_OK;
    size_t held = pk_buffered(source);
    size_t got = 0;
    PK_TRY(make_room(source, bytes));
    pk_status status = read_plain(source, source->buffer + held, bytes - held, &got);
    source->end += got;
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
    pk_status status = read_plain(source, (char *)to + held, bytes - held, got);
    *got += held;
    return status;
}

pk_status pk_source_skip(pk_source *source, int64_t bytes) {
    for (;;) {
        int64_t held = PK_MIN(bytes, (int64_t)pk_buffered(source));
        int64_t leap = source->exhausted ? 0 : PK_MIN(bytes - held, source->unread);
        source->begin += held;
        bytes -= held;
        if (leap > 0 && lseek(source->descriptor, leap, SEEK_CUR) < 0) return failed(source);
        if (leap > 0) {
            bytes -= leap;
            count_as_read(source, leap);
        }
        if (bytes == 0) return PK_OK;
        if (source->exhausted)
            return pk_refuse(source, "the file is cut short: it lacks data that its header promises");
        PK_TRY(pk_source_fill(source, LEAST_BUFFER));
    }
}

pk_status pk_source_seek(pk_source *source, int64_t place) {
    int64_t leap = place - (source->size - source->unread);
    if (lseek(source->descriptor, leap, SEEK_CUR) < 0) return failed(source);
    count_as_read(source, leap);
    source->begin = source->end;
    source->exhausted = false;
    return PK_OK;
}

int64_t pk_source_remaining(const pk_source *source) {
    if (source->exhausted) return (int64_t)pk_buffered(source);
    return source->unread < 0 ? -1 : source->unread + (int64_t)pk_buffered(source);
}
