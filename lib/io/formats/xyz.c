/* Three formats share this name. A scanner's XYZ is plain text whose first three columns are the coordinates. A
 * chemist's is frames, each a count, a title, and a row for each atom. Extended XYZ has keys in the place of the title.
 */
#include <stdio.h>

#include "core/numbers.h"
#include "io/formats/frames.h"
#include "io/formats/xyz_keys.h"
#include "io/text/sample.h"
#include "io/writer.h"

#define OUR_PROPERTIES "species:S:1:pos:R:3:velo:R:3"
enum { HEAVIEST_ELEMENT = 118 };

static bool parse_count(pk_span line, int64_t *count) {
    line = pk_trimmed(line);
    return pk_parse_integer(line.begin, line.end, count) && *count >= 0 && *count <= PK_MAX_POINTS;
}

/* ---- Telling them apart ---- */

/* An element, by symbol or else by atomic number, and then its x, y and z. */
static bool is_atom(pk_span line, bool by_number) {
    pk_span cell;
    int64_t number = 0;
    if (!pk_take_field(PK_WORDS, &line, &cell)) return false;
    bool numbered = pk_parse_integer(cell.begin, cell.end, &number) && number >= 1 && number <= HEAVIEST_ELEMENT;
    if (by_number ? !numbered : pk_kind_of_cell(cell) != CELL_WORD) return false;
    for (int axis = 0; axis < 3; axis++)
        if (!pk_take_field(PK_WORDS, &line, &cell) || pk_kind_of_cell(cell) != CELL_NUMBER) return false;
    return true;
}

/* The second line of a table with a count is a row or a header. That of a frame is neither, or has keys. */
static bool is_frame(pk_span text, bool named_xyz) {
    if (!parse_count(pk_take_line(PK_WORDS, &text), &(int64_t){0})) return false;
    pk_span title = pk_take_line(PK_WORDS, &text);
    if (pk_xyz_value(title, "Properties").begin || pk_xyz_value(title, "Lattice").begin) return true;
    pk_span first_row = pk_take_line(PK_WORDS, &text);
    if (!is_atom(first_row, false) || pk_names_x_and_y(PK_WORDS, title)) return false;
    sample_line row = pk_cut_line(PK_WORDS, first_row);
    sample_line above = pk_cut_line(PK_WORDS, title);
    if (above.cells != row.cells) return row.cells == 4 || named_xyz;
    return !is_atom(title, false) && (row.cells == 4 || named_xyz);
}

static bool has_frames(const char *bytes, size_t count) { return is_frame((pk_span){bytes, bytes + count}, false); }

/* A count, a title that is neither a row nor a header, and rows that all begin with a possible atomic number. */
static bool has_numbered_atoms(pk_span text) {
    int64_t count = 0;
    if (!parse_count(pk_take_line(PK_WORDS, &text), &count) || count == 0) return false;
    pk_span title = pk_take_line(PK_WORDS, &text);
    sample_line above = pk_cut_line(PK_WORDS, title);
    if (pk_names_x_and_y(PK_WORDS, title) || (above.words == 0 && above.cells > 2)) return false;
    for (int row = 0; row < PK_MIN(count, 100); row++) {
        pk_span line = pk_take_line(PK_WORDS, &text);
        if (!is_atom(line, true) || pk_cut_line(PK_WORDS, line).cells != 4) return false;
    }
    return true;
}

/* ---- Reading frames ---- */

static pk_status measure_frame(pk_reader *reader, int64_t first_line, pk_text_frame *frame, bool *whole) {
    for (frame->rows = 0; frame->lines < frame->rows + 2; frame->lines++) {
        pk_span line;
        PK_TRY(pk_peek_line(reader, &frame->end, first_line + frame->lines, &line));
        while (frame->lines == 0 && line.begin && pk_is_empty_row(line))
            PK_TRY(pk_peek_line(reader, &frame->end, ++first_line, &line));
        if (!line.begin) return PK_OK;
        if (frame->lines == 0 && !parse_count(line, &frame->rows))
            return pk_refuse_line(reader, first_line, "a frame should begin here, with its count of rows");
        if (frame->lines == 1)
            frame->ours =
                pk_span_is(pk_xyz_value(line, "Properties"), OUR_PROPERTIES) && pk_xyz_value(line, "step").begin;
        frame->ended = line.end < reader->source.end;
    }
    *whole = true;
    return PK_OK;
}

/* Without Properties, the columns are the element, x, y and z, and whatever else the first row has. */
static pk_status add_usual_fields(pk_reader *reader) {
    PK_TRY(pk_take_xyz_properties(reader, pk_span_of("species:S:1:pos:R:3")));
    pk_span row;
    size_t length = 0;
    PK_TRY(pk_peek_line(reader, &length, reader->text.lines_read + 1, &row));
    for (int cells = pk_cut_line(PK_WORDS, row).cells; reader->field_count < cells;)
        PK_TRY(pk_add_field(reader, (pk_span){NULL, NULL}, (pk_field){0}));
    return PK_OK;
}

static pk_status open_frames(pk_reader *reader) {
    pk_span line;
    PK_TRY(pk_find_frame(reader, measure_frame));
    do PK_TRY(pk_next_line(reader, &line));
    while (line.begin && !parse_count(line, &reader->promised));
    reader->text.count_line = reader->text.lines_read;
    reader->names_coordinates = true;
    PK_TRY(pk_next_line(reader, &line));
    PK_TRY(pk_take_xyz_box(reader, line));
    pk_span properties = pk_xyz_value(line, "Properties");
    return properties.begin ? pk_take_xyz_properties(reader, properties) : add_usual_fields(reader);
}

static pk_status open_xyz(pk_reader *reader) {
    pk_span text = {reader->source.begin, reader->source.end};
    if (is_frame(text, true)) return open_frames(reader);
    if (!has_numbered_atoms(text)) return pk_open_text(reader);
    PK_TRY(open_frames(reader));
    if (reader->frames.count == 1 && reader->frames.wanted == 0)
        reader->doubt = "the first column could be x or an atomic number; say -c 2-4 for atoms, or -c 1-3 for a scan";
    return PK_OK;
}

/* ---- Writing frames ---- */

/* The box along one axis, spelt out. */
typedef struct {
    char low[PK_NUMBER_LENGTH], side[PK_NUMBER_LENGTH];
} spelt_side;

/* A plane's box is as deep as it is wide. */
static spelt_side spell_side(const pk_frame *frame, int axis) {
    double side = 2 * frame->extent;
    double low = -frame->extent;
    if (frame->faces) {
        bool is_depth = 2 * axis == frame->boids.dims;
        const double *faces = frame->faces + (is_depth ? 0 : 2 * axis);
        side = faces[1] - faces[0];
        low = is_depth ? -side / 2 : faces[0];
    }
    spelt_side spelt;
    pk_format_number(low, spelt.low);
    pk_format_number(side, spelt.side);
    return spelt;
}

/* "X" is the species that ASE and OVITO take for no element. */
static pk_status write_frame(pk_writer *writer, const pk_frame *frame) {
    static const char *const species = "X";
    char head[512];
    char time[PK_NUMBER_LENGTH];
    pk_format_number(frame->time, time);
    spelt_side x = spell_side(frame, 0);
    spelt_side y = spell_side(frame, 1);
    spelt_side z = spell_side(frame, 2);
    const char *periodic = frame->boids.dims == 6 ? "T T T" : "T T F";
    if (!frame->periodic) periodic = "F F F";
    int length = snprintf(head, sizeof head,
                          "%" PRId64
                          "\nLattice=\"%s 0 0 0 %s 0 0 0 %s\" Origin=\"%s %s %s\" pbc=\"%s\" Properties=" OUR_PROPERTIES
                          " step=%" PRId64 " Time=%s\n",
                          frame->total, x.side, y.side, z.side, x.low, y.low, z.low, periodic, frame->step, time);
    pk_column columns[7] = {{.name = "species", .type = PK_TEXT, .data = &species}};
    pk_records records = pk_frame_records(frame, true, columns + 1);
    records.columns = columns;
    records.column_count++;
    if (frame->first == 0) PK_TRY(pk_sink_write(&writer->sink, head, (size_t)length));
    return pk_write_text_records(writer, &records);
}

const pk_format pk_extended_xyz_format = {
    .label = "extended xyz", .extensions = "", .recognise = has_frames, .open = open_frames, .read = pk_read_text};

const pk_format pk_xyz_format = {.name = "xyz",
                                 .extensions = "xyz extxyz pts ",
                                 .open = open_xyz,
                                 .read = pk_read_text,
                                 .write_records = pk_write_text_records,
                                 .write_tree = pk_write_tree_text,
                                 .write_frame = write_frame};
