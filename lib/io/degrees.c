/* Recognises longitudes and latitudes, by their names or by a file's coordinate system. */
#include "io/degrees.h"

#include <ctype.h>

typedef enum { LONGITUDE, LATITUDE, NO_DEGREES } degree_kind;

/* As in start_lat or pickupLongitude. The short words that have other meanings, such as "long" and "dec", do not count.
 */
static degree_kind kind_of_last_word(const char *name) {
    static const char *const words[] = {"lon", "lng", "longitude", "lat", "latitude"};
    enum { FIRST_LATITUDE = 3 };
    pk_span last = pk_span_of(name ? name : "");
    const char *begin = last.begin;
    for (last.begin = last.end; last.begin > begin && isalpha((unsigned char)last.begin[-1]);) {
        last.begin--;
        if (last.begin > begin && isupper((unsigned char)*last.begin) && islower((unsigned char)last.begin[-1])) break;
    }
    if (pk_span_is_one_of(last, words, FIRST_LATITUDE)) return LONGITUDE;
    return pk_span_is_one_of(last, words, PK_LENGTH(words)) ? LATITUDE : NO_DEGREES;
}

/* A unit may follow, as in "Latitude (deg)" or ra_deg. */
static degree_kind kind_of_name(const char *name) {
    static const char *const longitudes[] = {"lon", "lng", "long", "longitude", "ra", "decimallongitude"};
    static const char *const latitudes[] = {"lat", "latitude", "dec", "decimallatitude"};
    static const char *const units[] = {"", "deg", "deg)", "deg]", "degrees", "degrees)", "degrees]", "dd", "°)", "°]"};
    if (!name) return NO_DEGREES;
    pk_span word = {name, name};
    while (isalpha((unsigned char)*word.end)) word.end++;
    if (!pk_span_is_one_of(pk_span_of(word.end + strspn(word.end, " _([")), units, PK_LENGTH(units))) return NO_DEGREES;
    if (pk_span_is_one_of(word, longitudes, PK_LENGTH(longitudes))) return LONGITUDE;
    return pk_span_is_one_of(word, latitudes, PK_LENGTH(latitudes)) ? LATITUDE : NO_DEGREES;
}

static degree_kind plain_kind_of(const pk_reader *reader, int column) {
    if (reader->is_geographic && column >= 0) return (degree_kind)PK_MIN(column, NO_DEGREES);
    return kind_of_name(pk_reader_column(reader, column));
}

static degree_kind kind_of_column(const pk_reader *reader, int column) {
    degree_kind kind = plain_kind_of(reader, column);
    return kind != NO_DEGREES ? kind : kind_of_last_word(pk_reader_column(reader, column));
}

static pk_status find_columns(pk_reader *reader, degree_kind (*kind_of)(const pk_reader *, int), int *longitude,
                              int *latitude) {
    int found[] = {[LONGITUDE] = -1, [LATITUDE] = -1};
    for (int column = 0; column < reader->field_count; column++) {
        degree_kind kind = kind_of(reader, column);
        if (kind == NO_DEGREES || reader->fields[column].slot != NO_SLOT) continue;
        if (found[kind] >= 0)
            return pk_refuse(&reader->source, "columns %d and %d are both named as a %s; -c chooses the coordinates",
                             found[kind] + 1, column + 1, kind == LONGITUDE ? "longitude" : "latitude");
        found[kind] = column;
    }
    bool has_both = found[LONGITUDE] >= 0 && found[LATITUDE] >= 0;
    *longitude = has_both ? found[LONGITUDE] : -1;
    *latitude = has_both ? found[LATITUDE] : -1;
    return PK_OK;
}

/* Plain names win over those with a prefix. */
pk_status pk_find_degree_columns(pk_reader *reader, int *longitude, int *latitude) {
    PK_TRY(find_columns(reader, plain_kind_of, longitude, latitude));
    return *longitude >= 0 ? PK_OK : find_columns(reader, kind_of_column, longitude, latitude);
}

void pk_put_longitude_first(pk_reader *reader) {
    int first = pk_reader_coordinate(reader, 0);
    int second = pk_reader_coordinate(reader, 1);
    if (reader->dims != 2 || (kind_of_column(reader, first) != LATITUDE && kind_of_column(reader, second) != LONGITUDE))
        return;
    reader->fields[first].slot = 1;
    reader->fields[second].slot = 0;
}

int32_t pk_reader_longitude(const pk_reader *reader) {
    bool is_tree_with_height =
        reader->tree.present && reader->dims == 3 && strcmp(pk_reader_column(reader, 2), "z") == 0;
    bool may_have_height = reader->is_geographic || is_tree_with_height;
    if (reader->dims - reader->has_last != 2 && !may_have_height) return -1;
    degree_kind first = kind_of_column(reader, pk_reader_coordinate(reader, 0));
    degree_kind second = kind_of_column(reader, pk_reader_coordinate(reader, 1));
    if (first == NO_DEGREES || second == NO_DEGREES || first == second) return -1;
    return first == LONGITUDE ? 0 : 1;
}
