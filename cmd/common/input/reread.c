/* Makes an input one that can be opened twice, and opens it the second time. */
#include "reread.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/run/memory.h"
#include "common/run/ranks.h"
#include "temporary.h"

static int descriptor_of(const char *path) {
    static const char folder[] = "/dev/fd/";
    double number = -1;
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0) return STDIN_FILENO;
    if (strncmp(path, folder, strlen(folder)) == 0) pk_parse_number(path + strlen(folder), &number);
    return number >= 0 && number <= INT16_MAX ? (int)number : -1;
}

/* The copy takes the pipe's descriptor, so the input keeps its name. */
static void replace_by_copy(const char *path, int descriptor) {
    FILE *copy = open_temporary();
    char bytes[1 << 16];
    for (ssize_t length = 0; (length = read(descriptor, bytes, sizeof bytes)) != 0;) {
        if (length > 0 && fwrite(bytes, 1, (size_t)length, copy) != (size_t)length) refuse_temporary();
        if (length > 0) continue;
        if (errno != EINTR && errno != EAGAIN) fail(EXIT_BAD_INPUT, "%s: %s", name_of_input(path), strerror(errno));
        poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1);
    }
    if (fflush(copy) != 0 || fseek(copy, 0, SEEK_SET) != 0 || dup2(fileno(copy), descriptor) < 0) refuse_temporary();
    fclose(copy);
}

static bool look_at(const rereadable *input, struct stat *file) {
    return (input->descriptor < 0 ? stat(input->path, file) : fstat(input->descriptor, file)) == 0;
}

static bool make_rereadable(rereadable *input) {
    if (!look_at(input, &input->file)) return true; /* opening it will say what is wrong */
    if (input->descriptor < 0) return S_ISREG(input->file.st_mode);
    if (isatty(input->descriptor)) return false;
    if (!S_ISREG(input->file.st_mode)) replace_by_copy(input->path, input->descriptor);
    input->start = lseek(input->descriptor, 0, SEEK_CUR);
    return look_at(input, &input->file);
}

/* Each reader notices a change while it reads. This notices one between the two. */
static bool has_changed(const rereadable *input) {
    struct stat now;
    const struct stat *before = &input->file;
    return !look_at(input, &now) || now.st_ino != before->st_ino || now.st_size != before->st_size ||
           now.st_mtim.tv_sec != before->st_mtim.tv_sec || now.st_mtim.tv_nsec != before->st_mtim.tv_nsec;
}

bool prepare_rereading(run_state *run, const char *path, rereadable *input) {
    *input = (rereadable){.path = path, .descriptor = descriptor_of(path)};
    begin_phase(run, "read");
    bool is_possible = run->rank == 0 && make_rereadable(input);
    tell_ranks(run, &is_possible, sizeof is_possible);
    return is_possible;
}

/* Two readers of standard input would share one position, so that is opened anew for the second. */
static void rewind_standard_input(const rereadable *input) {
    if (!freopen("/proc/self/fd/0", "rb", stdin) || lseek(STDIN_FILENO, input->start, SEEK_SET) < 0)
        fail(EXIT_BAD_INPUT, "stdin cannot be read again: %s; name the file instead", strerror(errno));
}

pk_reader *open_again(run_state *run, const rereadable *input, const pk_reader *first, const pk_read_options *options) {
    if (strcmp(input->path, "-") == 0) rewind_standard_input(input);
    pk_reader *reader = open_with(run, input->path, options);
    if (has_changed(input)) fail(EXIT_BAD_INPUT, "%s changed while it was read", pk_reader_name(first));
    if (pk_reader_shape(reader).dims != pk_reader_shape(first).dims)
        fail(EXIT_BAD_INPUT, "%s had other coordinates when it was read again; -c chooses them", pk_reader_name(first));
    run->first_of_two_reads = first;
    return reader;
}

int64_t rows_that_fit(const run_state *run, const pk_reader *reader) {
    enum { BATCH_VALUES = 1 << 24, BYTES_PER_VALUE = 256 };
    return (int64_t)batch_values(run, BATCH_VALUES, BYTES_PER_VALUE) / (count_columns(reader) + 1) + 1;
}
