/* Reads and writes lists of columns. */
#include "io/column_lists.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/numbers.h"

enum { MOST_LISTED = 8 };

void pk_list_fields(const pk_reader *reader, bool coordinates, char text[LIST_LENGTH]) {
    int total = coordinates ? reader->dims : reader->field_count;
    size_t used = 0;
    *text = '\0';
    for (int place = 0; place < PK_MIN(total, MOST_LISTED); place++) {
        int field = coordinates ? 0 : place;
        while (coordinates && reader->fields[field].slot != place) field++;
        const char *name = reader->fields[field].name;
        const char *comma = place ? "," : "";
        if (name && *name)
            used += (size_t)snprintf(text + used, LIST_LENGTH - used, "%s%.24s", comma, name);
        else
            used += (size_t)snprintf(text + used, LIST_LENGTH - used, "%s%d", comma, field + 1);
    }
    if (total > MOST_LISTED) snprintf(text + used, LIST_LENGTH - used, " and %d more", total - MOST_LISTED);
}

int pk_count_parts(const pk_reader *reader, int field) {
    const char *name = reader->fields[field].name;
    int end = field + 1;
    if (reader->text.is_table || !name) return 1;
    while (end < reader->field_count && reader->fields[end].name && strcmp(reader->fields[end].name, name) == 0) end++;
    return end - field;
}

/* A name in the right letter case wins over one in another. Gives -1 if there is neither. */
static int field_named(const pk_reader *reader, pk_span name) {
    int in_other_case = -1;
    for (int i = 0; i < reader->field_count; i++) {
        const char *own = reader->fields[i].name;
        if (own && pk_span_is(name, own)) return i;
        if (own && in_other_case < 0 && pk_span_is_one_of(name, &own, 1)) in_other_case = i;
    }
    return in_other_case;
}

/* 3, 1-3, 3- or -3. False if the item is none of these. */
static bool parse_range(const pk_reader *reader, pk_span item, int64_t *first, int64_t *last) {
    const char *dash = memchr(item.begin, '-', pk_span_length(item));
    pk_span from = {item.begin, dash ? dash : item.end};
    pk_span to = {dash ? dash + 1 : item.begin, item.end};
    *first = 1;
    if (from.begin < from.end && !pk_parse_integer(from.begin, from.end, first)) return false;
    *last = PK_MAX(*first, reader->field_count);
    return to.begin == to.end ? from.begin < from.end : pk_parse_integer(to.begin, to.end, last);
}

/* Whether they differ only in case and punctuation, as plane-distance and Plane_Distance do. */
static bool is_spelt_alike(pk_span typed, const char *name) {
    if (pk_span_length(typed) != strlen(name)) return false;
    for (const char *letter = typed.begin; letter < typed.end; letter++, name++) {
        bool are_joiners = strchr("-_. ", *letter) && strchr("-_. ", *name);
        if (!are_joiners && strncasecmp(letter, name, 1) != 0) return false;
    }
    return true;
}

static pk_status refuse_name(pk_reader *reader, pk_span typed) {
    int length = (int)pk_span_length(typed);
    for (const pk_field *field = reader->fields; field < reader->fields + reader->field_count; field++)
        if (field->name && is_spelt_alike(typed, field->name))
            return pk_refuse(&reader->source, "no column is named '%.*s', but one is named '%s'", length, typed.begin,
                             field->name);
    char all[LIST_LENGTH];
    pk_list_fields(reader, false, all);
    return pk_refuse(&reader->source, "no column is named '%.*s'; the columns are %s", length, typed.begin, all);
}

/* A number counts columns, unless it is beyond them and a name, as a year is. */
static pk_status take_item(pk_reader *reader, pk_field_taker *take, pk_span item, bool quoted, bool may_lack) {
    int length = (int)pk_span_length(item);
    if (length == 0 && !quoted)
        return pk_fail(reader->context, PK_BAD_ARGUMENT, "the list of columns has an empty item");
    int64_t first = 0;
    int64_t last = 0;
    int named = field_named(reader, item);
    bool is_range = !quoted && parse_range(reader, item, &first, &last);
    if (named >= 0 && (!is_range || first < 1 || last > reader->field_count)) {
        first = named + 1;
        last = named + pk_count_parts(reader, named);
    } else if (!is_range) {
        if (may_lack) return PK_OK;
        return refuse_name(reader, item);
    }
    if (first < 1 || last < first)
        return pk_fail(reader->context, PK_BAD_ARGUMENT, "columns count from 1 and ranges rise, unlike '%.*s'", length,
                       item.begin);
    if (may_lack) last = PK_MIN(last, reader->field_count);
    if (last > reader->field_count)
        return pk_refuse(&reader->source, "no column %" PRId64 ": there are %d", last, reader->field_count);
    for (int64_t number = first; number <= last; number++) PK_TRY(take(reader, (int)number - 1));
    return PK_OK;
}

/* A name in double quotes may hold commas, or be a number. */
static pk_status take_items(pk_reader *reader, pk_field_taker *take, const char *list, bool may_lack) {
    const pk_dialect commas = {.separator = ','};
    pk_span rest = pk_span_of(list);
    for (pk_span item; pk_take_field(commas, &rest, &item);)
        PK_TRY(take_item(reader, take, item, pk_was_quoted(pk_span_of(list), item), may_lack));
    return PK_OK;
}

pk_status pk_take_list(pk_reader *reader, pk_field_taker *take, const char *list) {
    return take_items(reader, take, list, false);
}

pk_status pk_take_those_present(pk_reader *reader, pk_field_taker *take, const char *list) {
    return take_items(reader, take, list, true);
}

/* ---- Finding columns for the caller ---- */

/* Lists are read against a file's fields, so a stand-in reader presents the columns as those, be they a tree's. */
typedef struct {
    pk_reader listed;
    int32_t *columns;
    int32_t room, count;
} column_finder;

static pk_status note_column(pk_reader *listed, int field) {
    column_finder *finder = (column_finder *)listed;
    if (finder->count < finder->room) finder->columns[finder->count] = field;
    finder->count++;
    return PK_OK;
}

pk_status pk_reader_find_columns(pk_reader *reader, const char *list, int32_t *columns, int32_t room, int32_t *count) {
    column_finder finder = {{.context = reader->context, .source = reader->source}, columns, room, 0};
    pk_reader *listed = &finder.listed;
    listed->text.is_table = true; /* the parts of an array have their own names by now */
    int total = 0;
    while (pk_reader_column(reader, total)) total++;
    PK_TRY(pk_make_fields(listed, total));
    for (int i = 0; i < total; i++) listed->fields[i].name = (char *)pk_reader_column(reader, i);
    pk_status status = pk_take_list(listed, note_column, list);
    free(listed->fields);
    *count = finder.count;
    return status;
}
