/* Two kinds of word stand where a column's numbers do: units under its name, and excuses for a missing value. */
#include "io/text/cells.h"

bool pk_is_excuse(pk_span cell) {
    static const char *const words[] = {
        "unknown",     "unk",     "missing", "absent",   "blank", "empty", "void",   "nil",     "undefined",
        "unavailable", "invalid", "bad",     "error",    "err",   "fail",  "failed", "pending", "tbd",
        "nodata",      "no data", "no fix",  "no value", "nd",    "n.d.",  "n/d",    "n.a.",    "bdl",
        "??",          "???",     "x",       "xx",       "xxx",   "no",    "n/m"};
    bool is_bound = pk_span_begins(cell, "<") || pk_span_begins(cell, ">"); /* as in <0.1, below a sensor's range */
    return is_bound || pk_span_begins(cell, "not ") || pk_span_is_one_of(cell, words, PK_LENGTH(words));
}

static bool is_word_for_unit(pk_span word) {
    static const char *const words[] = {
        /* measures */
        "metre", "meter", "millimetre", "millimeter", "centimetre", "centimeter", "kilometre", "kilometer", "micron",
        "angstrom", "inch", "inches", "foot", "feet", "mile", "pixel", "kpc", "mpc", "masl", "deg", "degree", "rad",
        "radian", "arcsec", "mas", "mag", "degc", "degf", "celsius", "fahrenheit", "kelvin", "sec", "second", "minute",
        "hour", "day", "week", "month", "year", "utc", "gram", "kilogram", "tonne", "pound", "lb", "mol", "litre",
        "liter", "hpa", "kpa", "mpa", "mbar", "dbar", "psi", "atm", "ppm", "ppb", "psu", "ntu", "knot", "mph", "kph",
        "rpm", "bpm", "volt", "amp", "watt", "kwh", "ohm", "khz", "mhz", "dbm", "kev", "mev", "lux", "percent", "pct",
        "usd", "eur", "gbp", "dollar", "euro", "count", "unit", "unitless", "mmol", "umol", "nmol", "torr", "myr",
        "gyr", "msun", "kcal", "dec", "frame", "newton", "pascal", "joule",
        /* what a logger has made of its samples, and types */
        "avg", "mean", "min", "max", "std", "sum", "tot", "smp", "float", "double", "real", "int", "integer", "numeric",
        "number", "continuous"};
    pk_span singular = {word.begin, word.end - (word.end[-1] == 's')};
    return pk_span_is_one_of(word, words, PK_LENGTH(words)) || pk_span_is_one_of(singular, words, PK_LENGTH(words));
}

bool pk_is_unit(pk_span cell) {
    static const char *const signs[] = {"/", "%", "^", "(", "[", "$", "°", "µ", "²", "³", "Å", "€", "---", "==="};
    if (pk_span_length(cell) <= 2) return cell.begin < cell.end; /* a symbol, such as m or kg */
    for (const char *c = cell.begin + 1; c < cell.end; c++)
        if (c[-1] >= 'a' && c[-1] <= 'z' && *c >= 'A' && *c <= 'Z') return true; /* as in mmHg */
    for (size_t i = 0; i < PK_LENGTH(signs); i++)
        if (memmem(cell.begin, pk_span_length(cell), signs[i], strlen(signs[i]))) return true;
    for (const char *end = cell.begin; end < cell.end; cell.begin = end + 1) {
        end = cell.begin;
        while (end < cell.end && !strchr(" _.0123456789", *end)) end++;
        if (end > cell.begin && is_word_for_unit((pk_span){cell.begin, end})) return true;
    }
    return false;
}
