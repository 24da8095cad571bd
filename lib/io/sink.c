#include "io/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEW_FILE_MODE = 0666, MOST_NAMES = 1000, MOST_LINKS = 40, COPY_BYTES = 1 << 16, LARGE_BYTES = 1 << 24 };

static pk_status failed(const pk_sink *sink) {
    if (errno == ENOMEM) return pk_fail(sink->context, PK_NO_MEMORY, "not enough memory");
    return pk_fail(sink->context, errno == EPIPE ? PK_CLOSED_PIPE : PK_IO_ERROR, "%s: %s", sink->name, strerror(errno));
}

/* The path of `name` in the folder that `path` is in. */
static char *beside(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    char *joined = NULL;
    return asprintf(&joined, "%.*s%s", slash && *name != '/' ? (int)(slash + 1 - path) : 0, path, name) < 0 ? NULL
                                                                                                            : joined;
}

/* Follows symbolic links, dangling ones too, so that a link stays and its target is replaced. Gives NULL with errno 0
 * for a link to an open descriptor, such as /dev/stdout, which must be written through. */
static char *final_target(const char *path) {
    char *target = strdup(path), link[PATH_MAX];
    for (int hops = 0; target && hops < MOST_LINKS; hops++) {
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return target;
        link[length] = '\0';
        bool descriptor = strncmp(target, "/proc/", 6) == 0 || strncmp(target, "/dev/fd/", 8) == 0;
        char *next = descriptor ? NULL : beside(target, link);
        free(target);
        target = next;
        if (descriptor) errno = 0;
    }
    if (target) errno = ELOOP;
    free(target);
    return NULL;
}

static void descriptor_path(const pk_sink *sink, char path[64]) {
    snprintf(path, 64, "/proc/self/fd/%d", sink->descriptor);
}

/* Creates the unfinished file under an unused name, or links the nameless one there. */
static bool give_name(pk_sink *sink) {
    for (int attempt = 0; attempt < MOST_NAMES; attempt++) {
        char name[64], nameless[64];
        snprintf(name, sizeof name, ".pointkit-%ld-%d", (long)getpid(), attempt);
        char *path = beside(sink->target, name);
        if (!path) return false;
        descriptor_path(sink, nameless);
        bool made = sink->descriptor >= 0
                        ? linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0
                        : (sink->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, NEW_FILE_MODE)) >= 0;
        if (made) return (sink->temporary = path) != NULL;
        free(path);
        if (errno != EEXIST) return false;
    }
    return false;
}

static bool open_unfinished(pk_sink *sink) {
#ifdef O_TMPFILE
    char *folder = beside(sink->target, "."), nameless[64];
    sink->descriptor = folder ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE) : -1;
    free(folder);
    descriptor_path(sink, nameless);
    if (sink->descriptor >= 0 && access(nameless, F_OK) == 0) return true;
    if (sink->descriptor >= 0) close(sink->descriptor);
    sink->descriptor = -1;
#endif
    return give_name(sink);
}

static bool open_path(pk_sink *sink, const char *path) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path) return false;
    if (!exists || S_ISREG(old.st_mode)) {
        sink->target = final_target(path);
        if (!sink->target && errno) return false;
    }
    if (!sink->target) return (sink->descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) >= 0;
    if ((exists && access(path, W_OK) != 0) || !open_unfinished(sink)) return false;
    if (exists) fchmod(sink->descriptor, old.st_mode & ACCESSPERMS); /* some file systems have no modes to keep */
    return true;
}

static pk_status start(pk_context *context, const char *name, pk_sink *sink) {
    *sink = (pk_sink){.context = context, .name = strdup(name), .descriptor = -1};
    return sink->name ? PK_OK : pk_fail(context, PK_NO_MEMORY, "not enough memory");
}

pk_status pk_sink_open(pk_context *context, const char *path, pk_sink *sink) {
    bool standard = strcmp(path, "-") == 0;
    PK_TRY(start(context, standard ? "stdout" : path, sink));
    bool opened = standard ? (sink->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) >= 0 : open_path(sink, path);
    return opened ? PK_OK : failed(sink);
}

pk_status pk_sink_open_spool(pk_context *context, pk_sink *sink) {
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/pointkit-XXXXXX", folder && *folder ? folder : "/tmp");
    PK_TRY(start(context, path, sink));
    sink->descriptor = mkostemp(path, O_CLOEXEC);
    return sink->descriptor >= 0 && unlink(path) == 0 ? PK_OK : failed(sink);
}

pk_status pk_sink_write(pk_sink *sink, const void *data, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(sink->descriptor, (const char *)data + done, bytes - done);
        if (count < 0 && errno != EINTR) return failed(sink);
        done += (size_t)PK_MAX(count, 0);
    }
    sink->bytes += (int64_t)bytes;
    return PK_OK;
}

pk_status pk_sink_rewrite_start(pk_sink *sink, const void *data, size_t bytes) {
    if (lseek(sink->descriptor, 0, SEEK_SET) != 0) return failed(sink);
    PK_TRY(pk_sink_write(sink, data, bytes));
    return lseek(sink->descriptor, 0, SEEK_END) < 0 ? failed(sink) : PK_OK;
}

pk_status pk_sink_append_spool(pk_sink *sink, pk_sink *spool) {
    char chunk[COPY_BYTES];
    for (off_t offset = 0;;) {
        ssize_t count = pread(spool->descriptor, chunk, sizeof chunk, offset);
        if (count <= 0) return count == 0 ? PK_OK : failed(spool);
        PK_TRY(pk_sink_write(sink, chunk, (size_t)count));
        offset += count;
    }
}

/* Renaming over a file makes ext4 send the new one to the disk first, which for a large one takes longer than making
 * it did. Exchanging the two does not. */
static bool exchanged(const pk_sink *sink) {
#ifdef RENAME_EXCHANGE
    struct stat old;
    if (sink->bytes < LARGE_BYTES || lstat(sink->target, &old) != 0 || !S_ISREG(old.st_mode)) return false;
    if (renameat2(AT_FDCWD, sink->temporary, AT_FDCWD, sink->target, RENAME_EXCHANGE) == 0)
        return unlink(sink->temporary), true;
#endif
    return false;
}

static bool put_in_place(pk_sink *sink) {
    if (!sink->target || sink->in_place) return true;
    if (!exchanged(sink) && rename(sink->temporary, sink->target) != 0) return false;
    *sink->temporary = '\0';
    return sink->in_place = true;
}

pk_status pk_sink_flush(pk_sink *sink) {
    if (!sink->target) return PK_OK;
    sink->whole_bytes = lseek(sink->descriptor, 0, SEEK_CUR);
    return (sink->temporary || give_name(sink)) && put_in_place(sink) ? PK_OK : failed(sink);
}

pk_status pk_sink_commit(pk_sink *sink) {
    if (sink->target && !sink->temporary && !give_name(sink)) return failed(sink);
    int descriptor = sink->descriptor;
    sink->descriptor = -1;
    /* Closing is where a network file system reports a full disk. */
    return close(descriptor) == 0 && put_in_place(sink) ? PK_OK : failed(sink);
}

void pk_sink_close(pk_sink *sink) {
    if (sink->in_place && sink->descriptor >= 0) (void)!ftruncate(sink->descriptor, sink->whole_bytes);
    if (sink->name && sink->descriptor >= 0) close(sink->descriptor);
    if (sink->temporary && *sink->temporary) unlink(sink->temporary);
    free(sink->name), free(sink->target), free(sink->temporary);
}
