/* Reads just enough of a coordinate system, in GeoTIFF keys or in well-known text, to tell degrees from lengths. */
#include "io/las/projection.h"

enum { WKT_ID = 2112, GEO_KEYS_ID = 34735 };
enum { MODEL_TYPE_KEY = 1024, GEOGRAPHIC_MODEL = 2 };
/* The directory is a heading and then the keys, each of four 16-bit words: a key's number is its first, and a short
 * value its last. */
enum { KEY_BYTES = 8, KEY_VALUE_AT = 6 };

static bool has_geographic_key(pk_span keys) {
    for (size_t at = KEY_BYTES; at + KEY_BYTES <= pk_span_length(keys); at += KEY_BYTES)
        if (pk_las_integer(keys.begin + at, 2) == MODEL_TYPE_KEY)
            return pk_las_integer(keys.begin + at + KEY_VALUE_AT, 2) == GEOGRAPHIC_MODEL;
    return false;
}

static bool mentions(pk_span text, const char *word) {
    return memmem(text.begin, pk_span_length(text), word, strlen(word)) != NULL;
}

/* A projected system holds the geographic one that it is based on. Version 2 of the text names the kind of its axes. */
static bool is_geographic_text(pk_span text) {
    if (mentions(text, "PROJCS") || mentions(text, "PROJCRS") || mentions(text, "PROJECTEDCRS")) return false;
    return mentions(text, "GEOGCS") || mentions(text, "CS[ellipsoidal");
}

bool pk_says_geographic(const char *head, pk_span contents) {
    uint64_t id = pk_las_integer(head + VLR_ID_AT, 2);
    return id == GEO_KEYS_ID ? has_geographic_key(contents) : id == WKT_ID && is_geographic_text(contents);
}
