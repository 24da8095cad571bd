/* Recognises the formats that are refused, and says what to do instead. */
#include "io/foreign.h"

#include "core/numbers.h"
#include "io/format.h"
#include "io/text/cells.h"

/* The first word of the first line that is not blank or a comment. */
static pk_span first_word(pk_span text) {
    pk_span word = {NULL, NULL};
    while (text.begin < text.end) {
        pk_span line = pk_take_line(PK_WORDS, &text);
        if (!pk_comment_mark(pk_trimmed(line)) && pk_take_field(PK_WORDS, &line, &word)) break;
    }
    return word;
}

/* Letters before the keyword say what a vertex has. Some programs leave no space between it and the first count. */
static bool is_off(pk_span text) {
    pk_span word = first_word(text);
    while (word.begin < word.end && strchr("STCN4n", *word.begin)) word.begin++;
    if (!pk_span_begins(word, "OFF")) return false;
    return pk_kind_of_cell(first_word((pk_span){word.begin + strlen("OFF"), text.end})) == CELL_NUMBER;
}

static bool is_arff(pk_span text) { return pk_span_is_one_of(first_word(text), (const char *[]){"@relation"}, 1); }

/* A PTX scan begins with its columns and rows, the scanner's place and axes, and a matrix. */
static bool is_ptx(pk_span text) {
    static const int numbers[] = {1, 1, 3, 3, 3, 3, 4, 4, 4, 4};
    for (size_t i = 0; i < PK_LENGTH(numbers); i++) {
        pk_span line = pk_take_line(PK_WORDS, &text);
        int count = 0;
        for (pk_span cell; count <= numbers[i] && pk_take_field(PK_WORDS, &line, &cell); count++)
            if (pk_kind_of_cell(cell) != CELL_NUMBER) return false;
        if (count != numbers[i]) return false;
    }
    return true;
}

/* Its number; its name; x, y and z; and then its type and any bonds. */
static bool is_tinker_atom(pk_span line, const char *number) {
    int cells = 0;
    for (pk_span cell; pk_take_field(PK_WORDS, &line, &cell); cells++) {
        if (cells == 0 && !pk_span_is(cell, number)) return false;
        if ((pk_kind_of_cell(cell) == CELL_NUMBER) == (cells == 1)) return false;
        if (cells > 4 && pk_span_has(cell, '.')) return false;
    }
    return cells > 5;
}

/* A count and a title share the first line. A line for the box may come before the atoms. */
static bool is_tinker(pk_span text) {
    pk_span count = first_word(pk_take_line(PK_WORDS, &text));
    if (!count.begin || !pk_parse_integer(count.begin, count.end, &(int64_t){0})) return false;
    pk_span atom = pk_take_line(PK_WORDS, &text);
    if (!is_tinker_atom(atom, "1")) atom = pk_take_line(PK_WORDS, &text);
    return is_tinker_atom(atom, "1") && (pk_span_is(count, "1") || is_tinker_atom(pk_take_line(PK_WORDS, &text), "2"));
}

/* An atom's x, y and z have fixed places in its line. */
static bool is_pdb(pk_span text) {
    enum { X_POINT_AT = 34, Y_POINT_AT = 42, Z_POINT_AT = 50 };
    while (text.begin < text.end) {
        pk_span line = pk_take_line(PK_WORDS, &text);
        bool is_atom = pk_span_begins(line, "ATOM  ") || pk_span_begins(line, "HETATM");
        if (is_atom && pk_span_length(line) > Z_POINT_AT)
            return line.begin[X_POINT_AT] == '.' && line.begin[Y_POINT_AT] == '.' && line.begin[Z_POINT_AT] == '.';
    }
    return false;
}

static bool is_esri_grid(pk_span text) {
    return pk_span_is_one_of(first_word(pk_take_line(PK_WORDS, &text)), (const char *[]){"ncols"}, 1) &&
           pk_span_is_one_of(first_word(text), (const char *[]){"nrows"}, 1);
}

static bool is_matrix_market(pk_span text) { return pk_span_begins(text, "%%MatrixMarket"); }

static bool is_tar(pk_span text) {
    enum { MAGIC_AT = 257 };
    return pk_span_length(text) > MAGIC_AT && pk_span_has(text, '\0') &&
           pk_span_begins((pk_span){text.begin + MAGIC_AT, text.end}, "ustar");
}

static const struct {
    const char *name, *extensions;
    const char *signature;
    bool (*recognise)(pk_span text);
    const char *remedy; /* for an input */
} FOREIGN[] = {
    {"OFF", "off ", NULL, is_off, "save the mesh as PLY or OBJ"},
    {"PTX", "ptx ", NULL, is_ptx, "save the scan as PTS, PLY or LAS"},
    {"ARFF", "arff ", NULL, is_arff, "save the table as CSV"},
    {"Tinker XYZ", "txyz ", NULL, is_tinker, "save the atoms as plain XYZ"},
    {"PDB", "pdb ", NULL, is_pdb, "save the atoms as XYZ"},
    {"an ESRI grid", "", NULL, is_esri_grid, "convert it with gdal_translate -of XYZ"},
    {"Matrix Market", "mtx ", NULL, is_matrix_market, "save the matrix as CSV or NPY"},
    {"E57", "e57 ", "ASTM-E57", NULL, "convert it with pdal translate"},
    {"Parquet", "parquet pq ", "PAR1", NULL, "save the table as CSV or NPY"},
    {"Arrow", "arrow feather ", "ARROW1", NULL, "save the table as CSV or NPY"},
    {"HDF5", "h5 hdf5 hdf ", "\x89HDF", NULL, "save the array as NPY"},
    {"MATLAB", "mat ", "MATLAB 5.0", NULL, "save the array as CSV or NPY"},
    {"an Office document", "xls xlsx ods ", "\xd0\xcf\x11\xe0", NULL, "save it as CSV"},
    {"a tar archive", "tar tgz ", NULL, is_tar, "unpack the file that you want"},
    {"NPZ", "npz ", NULL, NULL, NULL},
    {"a compressed format other than gz and zst", "bz2 xz lz4 zip 7z ", NULL, NULL, NULL},
};

pk_status pk_refuse_foreign_input(const pk_source *source) {
    pk_span text = {source->begin, source->end};
    for (size_t i = 0; i < PK_LENGTH(FOREIGN) && text.begin < text.end; i++) {
        /* A table's first name may be PAR1 too, but then no NUL follows. */
        bool has_signature = FOREIGN[i].signature && pk_span_begins(text, FOREIGN[i].signature) &&
                             (pk_span_has(text, '\0') || !pk_span_has(text, '\n') || *text.begin & 0x80);
        if (has_signature || (FOREIGN[i].recognise && FOREIGN[i].recognise(text)))
            return pk_refuse(source, "this is %s, which is not read; %s", FOREIGN[i].name, FOREIGN[i].remedy);
    }
    return PK_OK;
}

pk_status pk_refuse_foreign_output(pk_context *context, const char *path) {
    for (size_t i = 0; i < PK_LENGTH(FOREIGN); i++)
        if (pk_has_extension(path, FOREIGN[i].extensions))
            return pk_fail(context, PK_BAD_ARGUMENT,
                           "%s: this names %s, which is not written; use the format csv, npy or ply", path,
                           FOREIGN[i].name);
    return PK_OK;
}
