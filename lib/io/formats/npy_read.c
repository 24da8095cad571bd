/* Reads NPY: parses its header, and describes the array's columns or fields. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/formats/npy.h"
#include "io/reader.h"

enum { PREAMBLE = 8, MOST_AXES = 32 };

typedef struct {
    int count;
    int64_t sizes[MOST_AXES];
} array_shape;

/* ---- As much of Python's literals as NumPy writes ---- */

static bool take_mark(pk_span *text, const char *mark) {
    while (text->begin < text->end && pk_is_blank(*text->begin)) text->begin++;
    if (pk_span_length(*text) < strlen(mark) || memcmp(text->begin, mark, strlen(mark)) != 0) return false;
    text->begin += strlen(mark);
    return true;
}

static bool take_string(pk_span *text, pk_span *string) {
    if (!take_mark(text, "'") && !take_mark(text, "\"")) return false;
    const char *close = memchr(text->begin, text->begin[-1], pk_span_length(*text));
    if (!close) return false;
    *string = (pk_span){text->begin, close};
    text->begin = close + 1;
    return true;
}

static bool take_shape(pk_span *text, array_shape *shape) {
    shape->count = 0;
    if (!take_mark(text, "(")) return false;
    while (!take_mark(text, ")")) {
        const char *digits = text->begin;
        while (text->begin < text->end && *text->begin >= '0' && *text->begin <= '9') text->begin++;
        if (shape->count == MOST_AXES || !pk_parse_integer(digits, text->begin, &shape->sizes[shape->count++]))
            return false;
        take_mark(text, "L");
        take_mark(text, ",");
    }
    return true;
}

/* ---- Types and fields ---- */

/* A type such as '<f4'. Strings, dates and the like have a size but are not numeric. */
static bool parse_type(pk_span type, pk_field *field) {
    int64_t size = 0;
    if (pk_span_length(type) < 3 || !strchr("<>|=", *type.begin)) return false;
    const char *unit = memchr(type.begin, '[', pk_span_length(type));
    if (!pk_parse_integer(type.begin + 2, unit ? unit : type.end, &size) || size < 0 || size > LONGEST_LINE)
        return false;
    char kind = type.begin[1];
    bool whole = kind == 'i' || kind == 'u' || kind == 'b';
    *field = (pk_field){.slot = NO_SLOT,
                        .kept = NO_SLOT,
                        .kind = kind,
                        .bytes = (int)(kind == 'U' ? 4 * size : size),
                        .big_endian = *type.begin == '>'};
    field->numeric = (whole || kind == 'f') && (size == 2 || size == 4 || size == 8 || (whole && size == 1));
    if (kind == 'b') field->kind = 'u';
    return true;
}

/* One ('name', 'type') or ('name', 'type', (sizes)) of a structured type. */
static bool take_member(pk_span *text, pk_span *name, pk_field *field, int64_t *copies) {
    pk_span type;
    array_shape shape = {0};
    if (!take_mark(text, "(") || !take_string(text, name) || !take_mark(text, ",") || !take_string(text, &type) ||
        !parse_type(type, field))
        return false;
    if (take_mark(text, ",") && !take_shape(text, &shape)) return false;
    *copies = 1;
    for (int i = 0; i < shape.count; i++)
        *copies = PK_MIN(*copies * PK_MIN(shape.sizes[i], MOST_FIELDS + 1), MOST_FIELDS + 1);
    bool closed = take_mark(text, ")");
    take_mark(text, ",");
    return closed;
}

static pk_status refuse_header(const pk_reader *reader) {
    return pk_refuse(&reader->source,
                     "the NPY header is damaged, or has objects or nested types, which are not points");
}

/* Counts the members' columns; and describes them too, once the reader has fields. */
static pk_status take_members(pk_reader *reader, pk_span *text, int64_t *count) {
    size_t offset = 0;
    for (*count = 0; !take_mark(text, "]");) {
        pk_span name;
        pk_field field;
        int64_t copies = 0;
        if (!take_member(text, &name, &field, &copies)) return refuse_header(reader);
        bool padding = field.kind == 'V' && name.begin == name.end;
        for (int64_t copy = 0; copy < copies && reader->fields && !padding; copy++) {
            field.offset = offset + (size_t)(copy * field.bytes);
            reader->fields[*count + copy] = field;
            PK_TRY(pk_name_field(reader, (int)(*count + copy), name.begin, name.end));
        }
        offset += (size_t)(copies * field.bytes);
        *count += padding ? 0 : copies;
    }
    reader->binary.record_bytes = offset;
    return offset > LONGEST_LINE ? pk_refuse(&reader->source, "a record is over 16 MiB long, which is the limit")
                                 : PK_OK;
}

typedef struct {
    pk_span type, members;
    int64_t member_columns;
    array_shape shape;
    bool has_shape, fortran_order;
} npy_header;

static pk_status parse_header(pk_reader *reader, pk_span text, npy_header *header) {
    if (!take_mark(&text, "{")) return refuse_header(reader);
    for (pk_span key; !take_mark(&text, "}"); take_mark(&text, ",")) {
        bool known = take_string(&text, &key) && take_mark(&text, ":");
        if (known && pk_span_is(key, "descr") && take_mark(&text, "[")) {
            header->members = text;
            PK_TRY(take_members(reader, &text, &header->member_columns));
        } else if (known && pk_span_is(key, "descr")) {
            known = take_string(&text, &header->type);
        } else if (known && pk_span_is(key, "shape")) {
            known = header->has_shape = take_shape(&text, &header->shape);
        } else {
            known = known && pk_span_is(key, "fortran_order") &&
                    ((header->fortran_order = take_mark(&text, "True")) || take_mark(&text, "False"));
        }
        if (!known) return refuse_header(reader);
    }
    return header->has_shape && !header->type.begin != !header->members.begin ? PK_OK : refuse_header(reader);
}

static pk_status describe_plain(pk_reader *reader, const npy_header *header) {
    pk_field field;
    if (!parse_type(header->type, &field)) return refuse_header(reader);
    if (!field.numeric)
        return pk_refuse(&reader->source, "the array's type, '%.*s', is not one of integers or floats of up to 64 bits",
                         (int)PK_MIN(pk_span_length(header->type), 20), header->type.begin);
    PK_TRY(pk_make_fields(reader, header->shape.count > 1 ? header->shape.sizes[header->shape.count - 1] : 1));
    for (int i = 0; i < reader->field_count; i++, field.offset += (size_t)field.bytes) reader->fields[i] = field;
    reader->binary.record_bytes = field.offset;
    reader->binary.by_columns = header->fortran_order && reader->field_count > 1;
    return PK_OK;
}

/* Three axes may be an image just as well, so only a flock's shape is taken for frames unasked. */
static bool holds_frames(const pk_reader *reader, const npy_header *header) {
    const array_shape *shape = &header->shape;
    if (shape->count != 3 || header->members.begin || header->fortran_order) return false;
    return reader->frames.wanted >= 0 || ((shape->sizes[2] == 4 || shape->sizes[2] == 6) &&
                                          memchr(header->type.begin, 'f', pk_span_length(header->type)));
}

static pk_status go_to_frame(pk_reader *reader, int64_t frames) {
    int64_t bytes = 0;
    int64_t present = pk_source_remaining(&reader->source);
    if (__builtin_mul_overflow(reader->promised, (int64_t)reader->binary.record_bytes, &bytes))
        return refuse_header(reader);
    if (present >= 0 && bytes > 0 && present / bytes < frames) {
        frames = present / bytes;
        pk_add_note(reader, "the file is cut short after %" PRId64 " frames", frames);
    }
    PK_TRY(pk_settle_frame(reader, frames));
    if (__builtin_mul_overflow(bytes, reader->frames.wanted, &bytes)) return refuse_header(reader);
    return pk_source_skip(&reader->source, bytes);
}

static pk_status describe(pk_reader *reader, npy_header *header) {
    bool structured = header->members.begin != NULL;
    bool frames = holds_frames(reader, header);
    if (!frames && (header->shape.count < 1 || header->shape.count > (structured ? 1 : 2)))
        return pk_refuse(&reader->source,
                         "the array has %d axes; points need the shape (n, dims), (n,) with fields, or (frames, n, "
                         "dims) in C order and --frame",
                         header->shape.count);
    reader->promised = header->shape.sizes[frames];
    if (structured) PK_TRY(pk_make_fields(reader, header->member_columns));
    PK_TRY(structured ? take_members(reader, &header->members, &header->member_columns)
                      : describe_plain(reader, header));
    bool empty = reader->field_count == 0 || reader->binary.record_bytes == 0;
    return empty && reader->promised > 0 ? pk_refuse(&reader->source, "the array has no columns") : PK_OK;
}

/* Before version 3, a header is Latin-1, whose every byte is the code point of its character. */
static pk_status make_names_utf8(pk_reader *reader) {
    for (pk_field *field = reader->fields; field < reader->fields + reader->field_count && field->name; field++) {
        char *name = pk_host_array(reader->context, 2 * strlen(field->name) + 1, 1);
        if (!name) return PK_NO_MEMORY;
        char *end = name;
        for (const unsigned char *code = (const unsigned char *)field->name; *code; code++) {
            if (*code >= 0x80) *end++ = (char)(0xc0 | *code >> 6);
            *end++ = (char)(*code >= 0x80 ? *code & 0xbf : *code);
        }
        free(field->name);
        field->name = name;
    }
    return PK_OK;
}

static pk_status open_npy(pk_reader *reader) {
    pk_source *source = &reader->source;
    if (pk_format_by_signature(source->begin, pk_buffered(source)) != &pk_npy_format)
        return pk_refuse(source, "this is not an NPY file");
    if (pk_buffered(source) < PREAMBLE + 4) return pk_refuse(source, "the file is cut short in its header");
    const unsigned char *bytes = (const unsigned char *)source->begin;
    int version = bytes[PREAMBLE - 2];
    if (version < 1 || version > 3) return pk_refuse(source, "NPY version %d is not one of 1 to 3", version);
    size_t length_bytes = version == 1 ? 2 : 4;
    size_t start = PREAMBLE + length_bytes;
    size_t length = pk_integer_at(bytes + PREAMBLE, (int)length_bytes, false);
    if (length > LONGEST_LINE) return refuse_header(reader);
    PK_TRY(pk_source_fill(source, start + length));
    if (pk_buffered(source) < start + length) return pk_refuse(source, "the file is cut short in its header");
    npy_header header = {0};
    PK_TRY(parse_header(reader, (pk_span){source->begin + start, source->begin + start + length}, &header));
    PK_TRY(describe(reader, &header));
    if (version < 3) PK_TRY(make_names_utf8(reader));
    source->begin += start + length;
    return holds_frames(reader, &header) ? go_to_frame(reader, header.shape.sizes[0]) : PK_OK;
}

/* After a frame come the later ones, or part of one that a killed run had not counted yet. */
static pk_status check_after_array(pk_reader *reader) {
    pk_source *source = &reader->source;
    if (!reader->frames.count) return pk_expect_end(reader);
    PK_TRY(pk_source_fill(source, PREAMBLE));
    return pk_span_begins((pk_span){source->begin, source->end}, NPY_SIGNATURE) ? pk_refuse_uncounted(reader) : PK_OK;
}

const pk_format pk_npy_format = {.name = "npy",
                                 .extensions = "npy ",
                                 .signature = NPY_SIGNATURE,
                                 .open = open_npy,
                                 .read = pk_read_records,
                                 .after_records = check_after_array,
                                 .write_records = pk_write_npy,
                                 .write_frame = pk_write_npy_frame,
                                 .print_count = pk_print_npy_count};
