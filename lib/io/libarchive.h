/* libarchive's functions, once they have been loaded. */
#pragma once

#include "core/context.h"

#define LIBARCHIVE_REMEDY "install libarchive (libarchive-dev on Debian) and build pointkit again"

#ifdef PK_WITH_LIBARCHIVE
#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

/* The last four are zlib's, which libarchive has loaded in turn. */
/* clang-format off */
#define PK_ARCHIVE_FUNCTIONS(F) \
    F(archive_read_new) \
    F(archive_read_support_filter_gzip) \
    F(archive_read_support_filter_zstd) \
    F(archive_read_support_filter_bzip2) \
    F(archive_read_support_filter_xz) \
    F(archive_read_support_filter_lz4) \
    F(archive_read_support_format_raw) \
    F(archive_read_support_format_empty) \
    F(archive_read_support_format_zip_streamable) \
    F(archive_read_open) \
    F(archive_read_open_memory) \
    F(archive_read_next_header) \
    F(archive_read_data) \
    F(archive_read_free) \
    F(archive_filter_bytes) \
    F(archive_filter_code) \
    F(archive_format) \
    F(archive_error_string) \
    F(archive_entry_new) \
    F(archive_entry_free) \
    F(archive_entry_pathname) \
    F(archive_entry_filetype) \
    F(archive_entry_set_filetype) \
    F(archive_write_new) \
    F(archive_write_add_filter_by_name) \
    F(archive_write_set_format_raw) \
    F(archive_write_set_options) \
    F(archive_write_set_bytes_in_last_block) \
    F(archive_write_open) \
    F(archive_write_header) \
    F(archive_write_data) \
    F(archive_write_close) \
    F(archive_write_free) \
    F(inflateInit2_) \
    F(inflate) \
    F(inflateReset) \
    F(inflateEnd)
/* clang-format on */

typedef struct {
#define PK_POINTER_TO(name) __typeof__(name) *name;
    PK_ARCHIVE_FUNCTIONS(PK_POINTER_TO)
#undef PK_POINTER_TO
} pk_libarchive;

/* NULL if the library is not on this machine. */
const pk_libarchive *pk_load_libarchive(void);
#endif
