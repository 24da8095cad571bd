/* Which of a file's fields are the coordinates, and which are kept beside them. */
#include <stdio.h>
#include <stdlib.h>

#include "io/column_lists.h"
#include "io/degrees.h"

/* Slots of fields that are kept out of the coordinates while those are chosen. */
enum { FOR_LAST = NO_SLOT - 1, EXCLUDED = NO_SLOT - 2 };

/* ---- What a list's fields are for ---- */

static pk_status take_field(pk_reader *reader, int field) {
    if (reader->fields[field].slot == EXCLUDED) return PK_OK;
    if (reader->fields[field].slot != NO_SLOT)
        return pk_fail(reader->context, PK_BAD_ARGUMENT, "column %d is chosen twice", field + 1);
    if (reader->binary.record_bytes && !reader->fields[field].numeric)
        return pk_refuse(&reader->source, "column %d does not hold numbers", field + 1);
    if (reader->dims == PK_MAX_DIMS)
        return pk_refuse(&reader->source, "more than %d dimensions, which is the limit", PK_MAX_DIMS);
    reader->fields[field].slot = reader->dims++;
    return PK_OK;
}

static pk_status reserve_field(pk_reader *reader, int field) {
    reader->fields[field].slot = FOR_LAST;
    return PK_OK;
}

static pk_status exclude_field(pk_reader *reader, int field) {
    reader->fields[field].slot = EXCLUDED;
    return PK_OK;
}

/* A column without a name is named by its number, or as the coordinate that it is. */
static pk_status keep_field(pk_reader *reader, int field) {
    pk_field *kept = &reader->fields[field];
    if (kept->kept != NO_SLOT) return pk_fail(reader->context, PK_BAD_ARGUMENT, "column %d is kept twice", field + 1);
    if (reader->binary.record_bytes && !kept->numeric && kept->kind != 'S' && kept->kind != 'U')
        return pk_refuse(&reader->source, "column %d holds neither numbers nor text", field + 1);
    kept->kept = reader->kept.count++;
    if (kept->name) return PK_OK;
    char name[PK_NUMBER_LENGTH];
    snprintf(name, sizeof name, "column%d", field + 1);
    if (kept->slot >= 0) pk_name_axis(kept->slot, reader->dims, name);
    return pk_name_field(reader, field, name, name + strlen(name));
}

/* ---- Identifiers ---- */

static bool ends_with(pk_span name, const char *ending) {
    size_t length = strlen(ending);
    return pk_span_length(name) > length && memcmp(name.end - length, ending, length) == 0;
}

/* Without the number that tells it from an earlier one, as in OBJECTID_1, or a full stop, as in Sr.No. */
static pk_span stem_of(pk_span name) {
    const char *end = name.end;
    while (end > name.begin && pk_is_digit(end[-1])) end--;
    if (end - name.begin > 1 && strchr("_.", end[-1])) name.end = end - 1;
    return name;
}

/* "id" as a word of its own, as in source_id, CustomerID or id_plot, but not as in acid. NO is a gas. */
static bool is_named_as_identifier(pk_span name) {
    static const char *const names[] = {"",          "#",          "id",       "ids",       "key",      "index",
                                        "idx",       "fid",        "oid",      "gid",       "uid",      "uuid",
                                        "pid",       "no",         "nr",       "rowid",     "record",   "recno",
                                        "rownumber", "row_number", "rownames", "row.names", "objectid", "objid",
                                        "pointid",   "userid",     "custid",   "customerid"};
    static const char *const last_words[] = {"id", "fid", "key", "no", "nr"};
    bool is_made_up = pk_span_begins(name, "Unnamed: ") || pk_span_is(name, "...1") || pk_span_is(name, "level_0");
    if (is_made_up || strncasecmp(name.begin, "id_", 3) == 0 || strcasestr(name.begin, "_id_")) return true;
    name = stem_of(name);
    if (pk_span_is_one_of(name, names, PK_LENGTH(names))) return !pk_span_is(name, "NO");
    pk_span last = {name.end, name.end};
    while (last.begin > name.begin && !strchr(" _-.", last.begin[-1])) last.begin--;
    if (last.begin > name.begin && pk_span_is_one_of(last, last_words, PK_LENGTH(last_words)))
        return !pk_span_is(last, "NO");
    bool ends_as_one = ends_with(name, "ID") || ends_with(name, "Id") || ends_with(name, "No") || ends_with(name, "Nr");
    return ends_as_one && name.end[-3] >= 'a' && name.end[-3] <= 'z';
}

static bool is_identifier(const pk_reader *reader, int column) {
    const pk_field *field = &reader->fields[column];
    if (!field->name || reader->field_count == 1) return false;
    if (column == 0 && !*field->name) return true; /* a data frame's index, whatever it holds */
    bool integers = field->whole_numbers || ((field->kind == 'i' || field->kind == 'u') && !field->scale);
    return integers && is_named_as_identifier(pk_span_of(field->name));
}

/* ---- The coordinates, where nobody has chosen them ---- */

static int count_named(const pk_reader *reader, const char *name) {
    int count = 0;
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++)
        count += field->name && strcasecmp(field->name, name) == 0;
    return count;
}

static bool has_x_and_y(const pk_reader *reader) { return count_named(reader, "x") && count_named(reader, "y"); }

static int count_spelt(const pk_reader *reader, const char *name) {
    int count = 0;
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++)
        count += field->name && strcmp(field->name, name) == 0;
    return count;
}

/* Beside x and y, a lone X is another column, such as the index that R has read back. But X and Y are rivals. */
static pk_status take_by_name(pk_reader *reader, bool velocities) {
    static const char *const small[] = {"x", "y", "z", "vx", "vy", "vz"};
    static const char *const capital[] = {"X", "Y", "Z", "VX", "VY", "VZ"};
    bool has_small = count_spelt(reader, "x") && count_spelt(reader, "y");
    bool has_capital = count_spelt(reader, "X") && count_spelt(reader, "Y");
    const char *const *names = has_capital && !has_small ? capital : small;
    bool moving = velocities && (count_named(reader, "vx") || count_named(reader, "vy") || count_named(reader, "vz"));
    bool solid = count_named(reader, "z") || (moving && count_named(reader, "vz"));
    for (int i = 0; i < (moving ? 6 : 3); i++) {
        if (!solid && i % 3 == 2) continue;
        bool is_clear = has_small != has_capital && count_spelt(reader, names[i]) == 1;
        if (count_named(reader, names[i]) > 1 && !is_clear)
            return pk_refuse(&reader->source,
                             "more than one column is named %s, in either letter case; -c chooses among them",
                             names[i]);
        PK_TRY(pk_take_list(reader, take_field, names[i]));
    }
    return PK_OK;
}

/* Takes nothing unless the file has both. */
static pk_status take_degrees(pk_reader *reader) {
    int longitude = -1;
    int latitude = -1;
    PK_TRY(pk_find_degree_columns(reader, &longitude, &latitude));
    if (longitude < 0) return PK_OK;
    PK_TRY(take_field(reader, longitude));
    return take_field(reader, latitude);
}

/* Where the coordinates are known not to be simply the numeric columns, taking those would be a wrong answer. */
static pk_status refuse_fallback(pk_reader *reader, bool first_three) {
    char columns[LIST_LENGTH];
    pk_list_fields(reader, false, columns);
    bool is_on_a_line = reader->field_count == 1 && count_named(reader, "x");
    if (reader->names_coordinates && !is_on_a_line)
        return pk_refuse(&reader->source, "no columns are named x and y; -c chooses among %s", columns);
    if (reader->text.unfit_header && !first_three)
        return pk_refuse_line(reader, reader->text.unfit_header,
                              "this header does not have a name for each of the %d columns; -c chooses them by number, "
                              "and --skip-lines passes over a title",
                              reader->field_count);
    for (int i = 0; i < reader->field_count; i++)
        if (reader->fields[i].geometry && reader->fields[i].slot != EXCLUDED)
            return pk_refuse(&reader->source,
                             "column %d holds WKT points, which are not read; export them as x and y, or choose other "
                             "columns with -c",
                             i + 1);
    return PK_OK;
}

/* In "1 Ar 0.5 0 0", the first three numbers are not x, y and z. Words may come before those, or after. */
static pk_status refuse_words_among_three(const pk_reader *reader, int words) {
    for (int i = words + 1; i < reader->field_count; i++)
        if (reader->fields[i].numeric)
            return pk_refuse(
                &reader->source,
                "column %d holds words, between those that would be x, y and z; -c chooses the coordinates", words + 1);
    return PK_OK;
}

/* As a file of centres does. */
static bool lists_its_coordinates(const pk_reader *reader, const pk_read_options *options) {
    return pk_reader_setting(reader, "columns") && !options->keep && !options->last;
}

static pk_status take_by_default(pk_reader *reader, const pk_read_options *options) {
    if (lists_its_coordinates(reader, options)) return pk_take_list(reader, take_field, "1-");
    if (reader->doubt) return pk_refuse(&reader->source, "%s", reader->doubt);
    if (options->on_sphere) PK_TRY(take_degrees(reader));
    if (reader->dims > 0) return PK_OK;
    if (has_x_and_y(reader)) return take_by_name(reader, options->velocities);
    bool first_three = reader->format == &pk_xyz_format && !options->velocities;
    PK_TRY(refuse_fallback(reader, first_three));
    int most = first_three ? 3 : reader->field_count;
    if (reader->frames.count && !options->velocities && (most == 4 || most == 6)) most /= 2; /* a flock's positions */
    for (int i = 0; i < reader->field_count && most > 0; i++) {
        pk_field *field = &reader->fields[i];
        if (field->kept != NO_SLOT || field->slot == FOR_LAST || is_identifier(reader, i)) continue;
        if (!field->numeric) {
            if (field->slot == EXCLUDED) continue;
            field->must_stay_blank = field->is_blank;
            if (first_three && reader->dims > 0 && !field->is_blank) PK_TRY(refuse_words_among_three(reader, i));
            continue;
        }
        PK_TRY(take_field(reader, i));
        most--;
    }
    return reader->dims
               ? PK_OK
               : pk_refuse(&reader->source, "no column holds numbers, apart from any identifiers; -c chooses columns");
}

/* There is nothing to tell if the format itself says which the coordinates are, or if they are simply all there is. */
static void note_choice(pk_reader *reader, const pk_read_options *options) {
    bool is_table = reader->text.is_table || (reader->field_count && reader->fields[0].name && !has_x_and_y(reader));
    int unused = 0;
    for (int i = 0; i < reader->field_count; i++)
        unused += reader->fields[i].slot == NO_SLOT && reader->fields[i].kept == NO_SLOT;
    bool many = reader->dims > (options->velocities ? 6 : 3);
    if (!is_table || reader->frames.count || lists_its_coordinates(reader, options) || (unused == 0 && !many)) return;
    char taken[LIST_LENGTH];
    pk_list_fields(reader, true, taken);
    pk_add_note(reader, "the coordinates are columns %s of %d; -c chooses others%s", taken, reader->field_count,
                reader->format->open == pk_open_text && many && !options->velocities
                    ? ", and --from xyz takes the first three"
                    : "");
}

/* ---- Choosing ---- */

static pk_status take_last(pk_reader *reader) {
    int taken = 0;
    for (int i = 0; i < reader->field_count; i++) {
        if (reader->fields[i].slot != FOR_LAST) continue;
        if (taken++) return pk_fail(reader->context, PK_BAD_ARGUMENT, "several columns are named where one is wanted");
        reader->fields[i].slot = NO_SLOT;
        PK_TRY(take_field(reader, i));
        reader->has_last = true;
    }
    return PK_OK;
}

/* The parts of an array field share its name while lists are read. Afterwards each has its own, from name1 on. */
static pk_status number_array_parts(pk_reader *reader) {
    for (int first = 0, parts = 1; first < reader->field_count; first += parts) {
        parts = pk_count_parts(reader, first);
        for (int part = 0; parts > 1 && part < parts; part++) {
            char **name = &reader->fields[first + part].name;
            char *numbered = NULL;
            if (asprintf(&numbered, "%s%d", *name, part + 1) < 0) return pk_no_memory(reader->context);
            free(*name);
            *name = numbered;
        }
    }
    return PK_OK;
}

static pk_status keep_unless_kept(pk_reader *reader, int field) {
    return reader->fields[field].kept == NO_SLOT ? keep_field(reader, field) : PK_OK;
}

static bool are_coordinates_floats(const pk_reader *reader) {
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++) {
        bool is_float = field->kind == 'f' && field->bytes > 0 && field->bytes <= 4 && !field->scale;
        if (field->slot != NO_SLOT && !is_float) return false;
    }
    return true;
}

pk_status pk_choose_columns(pk_reader *reader, const pk_read_options *options) {
    if (reader->field_count == 0) return PK_OK;
    if (reader->text.has_only_header) return pk_take_list(reader, keep_field, "1-");
    bool keep_all = options->keep && strcmp(options->keep, "all") == 0;
    if (options->keep && !keep_all) PK_TRY(pk_take_list(reader, keep_field, options->keep));
    if (options->exclude)
        PK_TRY((options->may_lack_excluded ? pk_take_those_present : pk_take_list)(reader, exclude_field,
                                                                                   options->exclude));
    if (options->last) PK_TRY(pk_take_list(reader, reserve_field, options->last));
    PK_TRY(options->columns ? pk_take_list(reader, take_field, options->columns) : take_by_default(reader, options));
    if (reader->dims == 0) return pk_fail(reader->context, PK_BAD_ARGUMENT, "every column that is chosen is excluded");
    if (options->on_sphere) pk_put_longitude_first(reader);
    if (reader->origin.header) keep_all = false; /* whole records hold every column already */
    for (int i = 0; keep_all && i < reader->field_count; i++) {
        int slot = reader->fields[i].slot;
        if (slot == NO_SLOT || slot == EXCLUDED || options->keep_coordinates) PK_TRY(keep_field(reader, i));
    }
    if (options->keep_also) PK_TRY(pk_take_list(reader, keep_unless_kept, options->keep_also));
    PK_TRY(number_array_parts(reader));
    bool is_plain_choice = options->columns || (options->on_sphere && pk_reader_longitude(reader) == 0);
    if (!is_plain_choice) note_choice(reader, options);
    for (int i = 0; i < reader->field_count; i++)
        if (reader->fields[i].slot == EXCLUDED) reader->fields[i].slot = NO_SLOT;
    PK_TRY(take_last(reader));
    reader->float32 = are_coordinates_floats(reader);
    return PK_OK;
}
