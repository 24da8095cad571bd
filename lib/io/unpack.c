/* Reads what is inside a compressed stream, or inside a zip of one member, a piece at a time. */
#include <stdio.h>
#include <stdlib.h>

#include "io/archives.h"
#include "io/libarchive.h"

#ifdef PK_WITH_LIBARCHIVE

enum {
    PIECE_BYTES = 1 << 16,
    TRIAL_BYTES = 1 << 20,       /* bzip2 gives nothing until it has a block of up to 900 kB */
    GZIP_WINDOW = 16 + MAX_WBITS /* which tells zlib to expect gzip's header and checksum */
};

typedef struct {
    const pk_libarchive *library;
    struct archive *archive;
    pk_source *packed;
    pk_status status;    /* of reading that */
    int64_t given, used; /* bytes of that: handed to libarchive, and taken off the source */
    bool is_zip;
    z_stream gzip;
    bool within_member; /* of a gzip file, which may be several joined */
} unpacker;

static pk_status refuse_damaged(const pk_source *source, const char *reason) {
    return pk_refuse(source, "the compressed data is damaged or cut short (%s)",
                     reason ? reason : "no reason is given");
}

/* ---- Through libarchive ---- */

static struct archive *new_archive(const pk_libarchive *library) {
    struct archive *archive = library->archive_read_new();
    if (!archive) return NULL;
    library->archive_read_support_filter_gzip(archive);
    library->archive_read_support_filter_zstd(archive);
    library->archive_read_support_filter_bzip2(archive);
    library->archive_read_support_filter_xz(archive);
    library->archive_read_support_filter_lz4(archive);
    library->archive_read_support_format_zip_streamable(archive);
    library->archive_read_support_format_empty(archive);
    library->archive_read_support_format_raw(archive);
    return archive;
}

/* libarchive looks further ahead than it needs to. Bytes stay in the source until it has used them, so that what
 * follows the compressed stream is still there at the end. */
static void drop_used_bytes(unpacker *own) {
    int64_t used = PK_MAX(own->library->archive_filter_bytes(own->archive, -1), own->used);
    own->packed->begin += used - own->used;
    own->used = used;
}

static la_ssize_t next_piece(struct archive *archive, void *state, const void **piece) {
    unpacker *own = state;
    (void)archive;
    drop_used_bytes(own);
    size_t seen = (size_t)(own->given - own->used);
    if (pk_buffered(own->packed) == seen) own->status = pk_source_fill(own->packed, seen + PIECE_BYTES);
    *piece = own->packed->begin + seen;
    la_ssize_t bytes = (la_ssize_t)(pk_buffered(own->packed) - seen);
    own->given += bytes;
    return own->status == PK_OK ? bytes : ARCHIVE_FATAL;
}

static pk_status failed(const unpacker *own) {
    return own->status != PK_OK ? own->status
                                : refuse_damaged(own->packed, own->library->archive_error_string(own->archive));
}

/* Goes to the next file, past folders and the notes that macOS adds. Its name is NULL if there is none. */
static pk_status next_member(unpacker *own, const char **name) {
    for (*name = NULL; !*name;) {
        struct archive_entry *entry = NULL;
        int result = own->library->archive_read_next_header(own->archive, &entry);
        if (result == ARCHIVE_EOF) return PK_OK;
        if (result < ARCHIVE_WARN) return failed(own);
        const char *path = own->library->archive_entry_pathname(entry);
        if (!path) path = ""; /* a name in another encoding */
        if (own->library->archive_entry_filetype(entry) == AE_IFREG && strncmp(path, "__MACOSX/", 9) != 0) *name = path;
    }
    return PK_OK;
}

/* A zip ends with a list of its members, and then a record that gives the length of a comment. */
static pk_status pass_zip_ending(pk_source *packed) {
    enum { COMMENT_LENGTH_AT = 20, RECORD_BYTES = 22 };
    PK_TRY(pk_source_fill(packed, TRIAL_BYTES));
    const unsigned char *record = memmem(packed->begin, pk_buffered(packed), "PK\5\6", 4);
    if (!record || packed->end - (const char *)record < RECORD_BYTES)
        return refuse_damaged(packed, "the zip has no end");
    packed->begin = (const char *)record;
    return pk_source_skip(packed, RECORD_BYTES + record[COMMENT_LENGTH_AT] + 256 * record[COMMENT_LENGTH_AT + 1]);
}

static pk_status check_ending(unpacker *own) {
    pk_source *packed = own->packed;
    drop_used_bytes(own);
    if (own->is_zip) PK_TRY(pass_zip_ending(packed));
    do {
        PK_TRY(pk_source_fill(packed, PIECE_BYTES));
        while (packed->begin < packed->end && *packed->begin == '\0') packed->begin++;
    } while (packed->begin == packed->end && !packed->exhausted);
    if (packed->begin == packed->end) return PK_OK;
    return pk_refuse(packed, "more data follows the compressed data; if files were joined, read each by itself");
}

static pk_status read_archive(void *state, pk_source *packed, char *to, size_t bytes, size_t *got) {
    unpacker *own = state;
    la_ssize_t count = own->library->archive_read_data(own->archive, to, bytes);
    if (count < 0) return failed(own);
    *got = (size_t)count;
    if (count > 0) return PK_OK;
    const char *another = NULL;
    if (own->is_zip) PK_TRY(next_member(own, &another));
    if (another) return pk_refuse(packed, "this zip or NPZ holds more than one file; unpack the one that you want");
    return check_ending(own);
}

static void close_archive(void *state) {
    unpacker *own = state;
    own->library->archive_read_free(own->archive);
    free(own);
}

static bool is_spreadsheet_part(const char *name) {
    return !strcmp(name, "[Content_Types].xml") || !strcmp(name, "mimetype") || !strncmp(name, "_rels/", 6) ||
           !strncmp(name, "docProps/", 9) || !strncmp(name, "xl/", 3);
}

static pk_status open_archive(pk_source *source, unpacker *own, char member[MEMBER_NAME_BYTES]) {
    PK_TRY(pk_source_filter(source, (pk_filter){own, read_archive, close_archive}));
    own->packed = source->encoded;
    own->archive = new_archive(own->library);
    if (!own->archive) return pk_no_memory(source->context);
    if (own->library->archive_read_open(own->archive, own, NULL, next_piece, NULL) != ARCHIVE_OK) return failed(own);
    const char *name = NULL;
    PK_TRY(next_member(own, &name));
    own->is_zip = own->library->archive_format(own->archive) == ARCHIVE_FORMAT_ZIP;
    source->exhausted = !name;
    if (!own->is_zip) return name ? PK_OK : check_ending(own);
    if (!name) return PK_OK;
    snprintf(member, MEMBER_NAME_BYTES, "%s", name);
    return is_spreadsheet_part(name)
               ? pk_refuse(source, "this is XLSX or another spreadsheet, which is not read; save it as CSV")
               : PK_OK;
}

/* ---- gzip. libarchive ignores its checksum, so a damaged file would give wrong numbers. Its own zlib checks. ---- */

static pk_status read_gzip(void *state, pk_source *packed, char *to, size_t bytes, size_t *got) {
    unpacker *own = state;
    z_stream *stream = &own->gzip;
    stream->next_out = (Bytef *)to;
    stream->avail_out = (uInt)PK_MIN(bytes, (size_t)INT32_MAX);
    for (*got = 0; *got == 0; *got = (size_t)((char *)stream->next_out - to)) {
        if (pk_buffered(packed) == 0) PK_TRY(pk_source_fill(packed, PIECE_BYTES));
        if (pk_buffered(packed) == 0 && !own->within_member) return PK_OK;
        if (!own->within_member && *packed->begin == '\0') { /* a tape's padding */
            packed->begin++;
            continue;
        }
        stream->next_in = (Bytef *)packed->begin;
        stream->avail_in = (uInt)pk_buffered(packed);
        int result = own->library->inflate(stream, Z_NO_FLUSH);
        packed->begin = (const char *)stream->next_in;
        own->within_member = result != Z_STREAM_END;
        if (result == Z_STREAM_END) result = own->library->inflateReset(stream);
        if (result != Z_OK) return refuse_damaged(packed, result == Z_BUF_ERROR ? "it ends too soon" : stream->msg);
    }
    return PK_OK;
}

static void close_gzip(void *state) {
    unpacker *own = state;
    own->library->inflateEnd(&own->gzip);
    free(own);
}

static pk_status open_gzip(pk_source *source, unpacker *own) {
    PK_TRY(pk_source_filter(source, (pk_filter){own, read_gzip, close_gzip}));
    int result = own->library->inflateInit2_(&own->gzip, GZIP_WINDOW, ZLIB_VERSION, (int)sizeof own->gzip);
    return result == Z_OK ? PK_OK : pk_no_memory(source->context);
}

/* ---- Recognising ---- */

typedef enum { NOT_PACKED, GZIP, OTHERWISE_PACKED, BROKEN } packing;

/* Tries the bytes that are buffered, which stay where they are. libarchive takes any other bytes as "raw". */
static packing try_unpacking(const pk_libarchive *library, const pk_source *source) {
    struct archive *archive = new_archive(library);
    struct archive_entry *entry = NULL;
    packing found = BROKEN;
    if (archive && library->archive_read_open_memory(archive, source->begin, pk_buffered(source)) == ARCHIVE_OK &&
        library->archive_read_next_header(archive, &entry) >= ARCHIVE_WARN) {
        int filter = library->archive_filter_code(archive, 0);
        bool is_zip = library->archive_format(archive) == ARCHIVE_FORMAT_ZIP;
        found = filter == ARCHIVE_FILTER_NONE && !is_zip ? NOT_PACKED : OTHERWISE_PACKED;
        if (filter == ARCHIVE_FILTER_GZIP) found = GZIP;
    }
    library->archive_read_free(archive);
    return found;
}

pk_status pk_source_unpack(pk_source *source, bool may_be_chance, char member[MEMBER_NAME_BYTES]) {
    const pk_libarchive *library = pk_load_libarchive();
    if (!library) return PK_OK;
    PK_TRY(pk_source_fill(source, TRIAL_BYTES));
    packing found = try_unpacking(library, source);
    if (found == NOT_PACKED || (found == BROKEN && may_be_chance)) return PK_OK;
    unpacker *own = pk_host_array(source->context, 1, sizeof *own);
    if (!own) return PK_NO_MEMORY;
    own->library = library;
    PK_TRY(found == GZIP ? open_gzip(source, own) : open_archive(source, own, member));
    return pk_source_fill(source, PIECE_BYTES);
}

#else

pk_status pk_source_unpack(pk_source *source, bool may_be_chance, char member[MEMBER_NAME_BYTES]) {
    (void)source;
    (void)may_be_chance;
    (void)member;
    return PK_OK;
}

#endif

bool pk_can_unpack(void) {
#ifdef PK_WITH_LIBARCHIVE
    return pk_load_libarchive() != NULL;
#else
    return false;
#endif
}
