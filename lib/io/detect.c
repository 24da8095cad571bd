/* Which format a file has: the one named, else the one that its content shows, else its extension's, else text.
 * Before that, it is unpacked and decoded if need be. */
#include <stdio.h>

#include "io/archives.h"
#include "io/foreign.h"
#include "io/libarchive.h"
#include "io/reader.h"

static pk_span buffered_text(const pk_source *source) { return (pk_span){source->begin, source->end}; }

/* Text has no control characters but blanks, and a compressed stream soon has some. */
static bool looks_binary(const pk_source *source) {
    for (const char *c = source->begin; c < source->end && c < source->begin + 1024; c++)
        if ((unsigned char)*c < '\t' || (*c > '\r' && *c < ' ' && *c != '\x1a')) return true;
    return false;
}

/* Bare numbers may begin like anything, so for those only a stream that really unpacks counts. `inner_name` becomes the
 * name of what was packed. */
static pk_status unpack(pk_reader *reader, const char *path, char inner_name[MEMBER_NAME_BYTES]) {
    pk_source *source = &reader->source;
    bool named_as_packed = pk_has_extension(path, PACKED_EXTENSIONS);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    snprintf(inner_name, MEMBER_NAME_BYTES, "%.*s", (int)(named_as_packed ? strrchr(name, '.') - name : INT16_MAX),
             name);
    if (!looks_binary(source) || pk_format_by_signature(source->begin, pk_buffered(source))) return PK_OK;
    if (named_as_packed && !pk_can_unpack()) return pk_refuse(source, "to read compressed files, " LIBARCHIVE_REMEDY);
    const pk_format *expected = reader->format ? reader->format : pk_format_by_extension(path);
    return pk_source_unpack(source, expected && expected->headerless && !named_as_packed, inner_name);
}

/* Buffers past any comments, so that there is something to recognise. */
static pk_status look_past_comments(pk_source *source) {
    for (;;) {
        pk_span text = buffered_text(source);
        pk_span line = {NULL, NULL};
        while (text.begin < text.end && (line.begin == line.end || *line.begin == '#'))
            line = pk_trimmed(pk_take_line(PK_WORDS, &text));
        bool found = text.begin < text.end || (line.begin < line.end && *line.begin != '#');
        if (found || source->exhausted || pk_buffered(source) > LONGEST_LINE) return PK_OK;
        PK_TRY(pk_source_fill(source, 2 * pk_buffered(source) + 1));
    }
}

static pk_status prepare_text(pk_source *source) {
    PK_TRY(pk_source_decode(source));
    while (pk_span_begins(buffered_text(source), "\xef\xbb\xbf")) source->begin += 3;
    return look_past_comments(source);
}

pk_status pk_detect_format(pk_reader *reader, const char *path) {
    pk_source *source = &reader->source;
    const pk_format *named = reader->format;
    char name[MEMBER_NAME_BYTES];
    PK_TRY(unpack(reader, path, name));
    const pk_format *format = named ? named : pk_format_by_extension(name);
    if (!format || !format->headerless) PK_TRY(prepare_text(source));

    /* Naming a kind of text does not turn frames or a tree, which are text too, into a table. Nor does an option on
     * reading apply to a binary tree. */
    const pk_format *by_content = pk_format_by_signature(source->begin, pk_buffered(source));
    bool is_tree = by_content && by_content->read == pk_read_tree_points;
    if (by_content && (!named || is_tree || (named->read == pk_read_text && !by_content->name))) format = by_content;
    if ((!named || named == &pk_xyz_format) && !by_content) PK_TRY(pk_refuse_foreign_input(source));
    reader->format = format ? format : &pk_text_format;
    if (!reader->format->open)
        return pk_refuse(source, "%s is written but not read; txt, xyz, npy and ply can be read back",
                         reader->format->name);
    return PK_OK;
}
