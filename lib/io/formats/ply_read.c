/* The points are the element named "vertex". The other elements are passed over. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/formats/ply.h"
#include "io/reader.h"

typedef struct {
    pk_field value, length; /* the second has bytes if the property is a list */
} ply_property;

typedef struct {
    int64_t count;
    size_t first, end; /* among the properties */
    bool has_lists;
} ply_element;

typedef struct {
    pk_bytes elements, properties;
    size_t vertices; /* which of the elements, once it has them */
    bool has_format, text, big_endian, has_vertices;
    bool ending_is_checked;
} ply_header;

static const ply_element *vertices_of(const ply_header *header) {
    return (const ply_element *)header->elements.data + header->vertices;
}
static ply_element *last_element(const ply_header *header) {
    return (ply_element *)(header->elements.data + header->elements.length) - 1;
}
static const ply_property *property_at(const ply_header *header, size_t i) {
    return (const ply_property *)header->properties.data + i;
}

/* ---- The header ---- */

static bool parse_type(const ply_header *header, pk_span word, pk_field *field) {
    static const struct {
        const char *name, *sized_name;
        char kind;
        int bytes;
    } types[] = {{"char", "int8", 'i', 1},      {"uchar", "uint8", 'u', 1},  {"short", "int16", 'i', 2},
                 {"ushort", "uint16", 'u', 2},  {"int", "int32", 'i', 4},    {"uint", "uint32", 'u', 4},
                 {"long", "int64", 'i', 8},     {"ulong", "uint64", 'u', 8}, {"float", "float32", 'f', 4},
                 {"double", "float64", 'f', 8}, {"bool", "bool", 'u', 1}};
    for (size_t i = 0; i < PK_LENGTH(types); i++)
        if (pk_span_is(word, types[i].name) || pk_span_is(word, types[i].sized_name)) {
            *field = (pk_field){.kind = types[i].kind, .bytes = types[i].bytes, .big_endian = header->big_endian};
            return true;
        }
    return false;
}

static pk_status take_format(pk_reader *reader, ply_header *header, pk_span line) {
    pk_span word = {NULL, NULL};
    pk_take_field(PK_WORDS, &line, &word);
    header->text = pk_span_is(word, "ascii");
    header->big_endian = pk_span_is(word, "binary_big_endian");
    header->has_format = header->elements.length == 0 &&
                         (header->text || header->big_endian || pk_span_is(word, "binary_little_endian"));
    if (header->has_format) return PK_OK;
    return pk_refuse_line(reader, reader->text.lines_read,
                          "the format must come first, and be ascii, binary_little_endian or binary_big_endian");
}

static pk_status take_element(pk_reader *reader, ply_header *header, pk_span line) {
    pk_span name, count;
    size_t properties = header->properties.length / sizeof(ply_property);
    ply_element element = {.first = properties, .end = properties};
    if (!pk_take_field(PK_WORDS, &line, &name) || !pk_take_field(PK_WORDS, &line, &count) ||
        !pk_parse_integer(count.begin, count.end, &element.count) || element.count < 0)
        return pk_refuse_line(reader, reader->text.lines_read, "an element needs a name and a count");
    if (header->has_vertices) {
        reader->text.more_follows |= element.count > 0;
    } else if (pk_span_is(name, "vertex")) {
        header->has_vertices = true;
        header->vertices = header->elements.length / sizeof element;
        reader->text.count_line = reader->text.lines_read;
    }
    return pk_append(&header->elements, &element, sizeof element) ? PK_OK : pk_no_memory(reader->context);
}

static pk_status take_property(pk_reader *reader, ply_header *header, pk_span line) {
    ply_property property = {0};
    pk_span word;
    bool valid = header->elements.length && pk_take_field(PK_WORDS, &line, &word);
    if (valid && pk_span_is(word, "list"))
        valid = pk_take_field(PK_WORDS, &line, &word) && parse_type(header, word, &property.length) &&
                property.length.kind != 'f' && pk_take_field(PK_WORDS, &line, &word);
    if (!valid || !parse_type(header, word, &property.value) || !pk_take_field(PK_WORDS, &line, &word))
        return pk_refuse_line(reader, reader->text.lines_read,
                              "a property needs an element above it, a known type and a name");
    if (!pk_append(&header->properties, &property, sizeof property)) return pk_no_memory(reader->context);
    last_element(header)->end++;
    last_element(header)->has_lists |= property.length.bytes > 0;
    if (header->text) {
        property.value.declared_bytes = property.value.bytes;
        property.value.bytes = 0;
    }
    bool is_of_vertices = header->has_vertices && last_element(header) == vertices_of(header);
    return is_of_vertices && !property.length.bytes ? pk_add_field(reader, word, property.value) : PK_OK;
}

static pk_status take_header(pk_reader *reader, ply_header *header) {
    pk_span line, word = {NULL, NULL};
    while (!pk_span_is(word, "end_header")) {
        PK_TRY(pk_next_line(reader, &line));
        if (!line.begin) return pk_refuse(&reader->source, "the file is cut short in its header");
        if (!pk_take_field(PK_WORDS, &line, &word)) word = (pk_span){NULL, NULL};
        /* We write tables of any columns as PLY, and read them back as tables. */
        bool is_remark = pk_span_is(word, "comment") && line.begin; /* the word may end its line */
        if (is_remark && pk_span_is(pk_trimmed(line), "pointkit")) reader->names_coordinates = false;
        if (pk_span_is(word, "format")) PK_TRY(take_format(reader, header, line));
        if (pk_span_is(word, "element")) PK_TRY(take_element(reader, header, line));
        if (pk_span_is(word, "property")) PK_TRY(take_property(reader, header, line));
    }
    if (!header->has_format) return pk_refuse(&reader->source, "the PLY header names no format");
    if (header->has_vertices && (reader->field_count > 0 || vertices_of(header)->count == 0)) return PK_OK;
    return pk_refuse(&reader->source, "the PLY header has no element 'vertex' with properties, so there are no points");
}

/* ---- Rows with lists, one at a time. Their other values go to `kept`, unless that is NULL. ---- */

static pk_status pass_text_row(pk_reader *reader, const ply_header *header, const ply_element *element,
                               pk_bytes *kept) {
    pk_span line, word;
    do PK_TRY(pk_next_line(reader, &line));
    while (line.begin && pk_is_empty_row(line));
    if (!line.begin) return pk_refuse(&reader->source, "the file is cut short: it lacks rows that its header promises");
    for (size_t i = element->first; kept && i < element->end; i++) {
        int64_t items = 0;
        bool present = pk_take_field(PK_WORDS, &line, &word);
        bool is_list = property_at(header, i)->length.bytes;
        if (present && is_list) present = pk_parse_integer(word.begin, word.end, &items);
        for (; present && items > 0; items--) present = pk_take_field(PK_WORDS, &line, &word);
        if (!present) return pk_refuse_line(reader, reader->text.lines_read, "the vertex has too few values");
        if (!is_list && !(pk_append(kept, word.begin, pk_span_length(word)) && pk_append(kept, " ", 1)))
            return pk_no_memory(reader->context);
    }
    return !kept || pk_append(kept, "\n", 1) ? PK_OK : pk_no_memory(reader->context);
}

static pk_status pass_binary_row(pk_reader *reader, const ply_header *header, const ply_element *element,
                                 pk_bytes *kept) {
    pk_source *source = &reader->source;
    for (const ply_property *property = property_at(header, element->first);
         property < property_at(header, element->end); property++) {
        const pk_field *first = property->length.bytes ? &property->length : &property->value;
        if (pk_buffered(source) < (size_t)first->bytes) PK_TRY(pk_source_fill(source, UINT16_MAX));
        if (pk_buffered(source) < (size_t)first->bytes)
            return pk_refuse(source, "the file is cut short: it lacks rows that its header promises");
        double items = property->length.bytes ? pk_decode(first, (const unsigned char *)source->begin) : 0;
        if (items < 0 || items > UINT32_MAX) return pk_refuse(source, "a list has the length %g", items);
        if (kept && !property->length.bytes && !pk_append(kept, source->begin, (size_t)first->bytes))
            return pk_no_memory(reader->context);
        PK_TRY(pk_source_skip(source, first->bytes + (int64_t)items * property->value.bytes));
    }
    return PK_OK;
}

static pk_status pass_element(pk_reader *reader, const ply_header *header, const ply_element *element, pk_bytes *kept) {
    for (int64_t row = 0; row < element->count && element->end > element->first; row++)
        PK_TRY((header->text ? pass_text_row : pass_binary_row)(reader, header, element, kept));
    return PK_OK;
}

/* ---- What follows the vertices. Every point is there, so it does no harm if rows are missing. ---- */

static pk_status pass_binary_ending(pk_reader *reader, const ply_header *header) {
    pk_source *source = &reader->source;
    for (const ply_element *element = vertices_of(header) + 1; element <= last_element(header); element++) {
        for (int64_t row = 0; row < element->count && element->end > element->first; row++) {
            if (pk_buffered(source) == 0) PK_TRY(pk_source_fill(source, UINT16_MAX));
            if (pk_buffered(source) == 0) return PK_OK;
            PK_TRY(pass_binary_row(reader, header, element, NULL));
        }
    }
    return pk_expect_end(reader);
}

static pk_status pass_text_ending(pk_reader *reader, const ply_header *header) {
    double rows_left = 0; /* the counts may add up to more than an integer holds */
    for (const ply_element *element = vertices_of(header) + 1; element <= last_element(header); element++)
        rows_left += (double)element->count;
    for (pk_span line;;) {
        PK_TRY(pk_next_line(reader, &line));
        if (!line.begin) return PK_OK;
        while (line.begin < line.end && *line.begin == '\0') line.begin++; /* padding */
        if (pk_is_empty_row(line) || pk_comment_mark(line)) continue;
        if (rows_left-- == 0) return pk_refuse_uncounted(reader);
    }
}

static pk_status check_after_vertices(pk_reader *reader) {
    ply_header *header = reader->state;
    if (header->ending_is_checked) return PK_OK;
    PK_TRY((header->text ? pass_text_ending : pass_binary_ending)(reader, header));
    header->ending_is_checked = true;
    return PK_OK;
}

/* ---- Opening ---- */

static pk_status go_to_vertices(pk_reader *reader, const ply_header *header) {
    const ply_element *element = (const ply_element *)header->elements.data;
    for (; element < vertices_of(header); element++) PK_TRY(pass_element(reader, header, element, NULL));
    reader->promised = element->count;
    if (!element->has_lists || element->count == 0) return PK_OK;
    pk_bytes without_lists = {0};
    int64_t lines = reader->text.lines_read;
    pk_status status = pass_element(reader, header, element, &without_lists);
    if (status == PK_OK) status = check_after_vertices(reader);
    if (without_lists.data) pk_source_replace(&reader->source, without_lists.data, without_lists.length);
    reader->text.lines_read = lines;
    return status;
}

/* Where the first line ends, if it is the word "ply"; otherwise NULL. */
static const char *end_of_magic(const char *bytes, size_t count) {
    if (count < 4 || memcmp(bytes, "ply", 3) != 0) return NULL;
    const char *at = bytes + 3;
    while (at + 1 < bytes + count && (*at == ' ' || *at == '\t')) at++;
    return *at == '\n' || *at == '\r' ? at : NULL;
}

static bool is_ply(const char *bytes, size_t count) { return end_of_magic(bytes, count) != NULL; }

static pk_status open_ply(pk_reader *reader) {
    const char *line_end = end_of_magic(reader->source.begin, pk_buffered(&reader->source));
    if (!line_end) return pk_refuse(&reader->source, "this is not a PLY file");
    bool lone_returns = *line_end == '\r' && line_end + 1 < reader->source.end && line_end[1] != '\n';
    reader->names_coordinates = true;
    reader->text.dialect = (pk_dialect){.separator = ' ', .line_end = lone_returns ? '\r' : '\n'};
    ply_header *header = pk_host_array(reader->context, 1, sizeof *header);
    if (!header) return PK_NO_MEMORY;
    reader->state = header;
    PK_TRY(take_header(reader, header));
    return go_to_vertices(reader, header);
}

static void close_ply(pk_reader *reader) {
    ply_header *header = reader->state;
    free(header->elements.data);
    free(header->properties.data);
    free(header);
}

const pk_format pk_ply_format = {.name = "ply",
                                 .extensions = "ply ",
                                 .recognise = is_ply,
                                 .open = open_ply,
                                 .read = pk_read_text_or_records,
                                 .after_records = check_after_vertices,
                                 .close_reader = close_ply,
                                 .write_records = pk_write_ply,
                                 .write_frame = pk_write_ply_frame,
                                 .single_frame = true,
                                 .print_count = pk_print_ply_count};
