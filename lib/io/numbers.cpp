#include "io/numbers.h"

#include <charconv>
#include <cmath>
#include <cstring>

namespace {

constexpr int LONGEST_REWRITTEN = 512;

template <class Real> const char *take(const char *begin, const char *end, double *value) {
    Real parsed = 0;
    std::from_chars_result result = std::from_chars(begin, end, parsed);
    *value = parsed;
    return result.ec == std::errc() ? result.ptr : nullptr;
}

/* from_chars does not say at which end of the range a number fell off, but its exponent's sign does. */
bool parse_out_of_range(const char *begin, const char *end, double *value) {
    std::from_chars_result result = std::from_chars(begin, end, *value);
    if (result.ptr != end || result.ec == std::errc::invalid_argument) return false;
    bool tiny =
        result.ec == std::errc() ? std::fabs(*value) < 1 : std::memchr(begin + 1, '-', end - begin - 1) != nullptr;
    *value = std::copysign(tiny ? 0 : HUGE_VAL, *begin == '-' ? -1.0 : 1.0);
    return true;
}

bool parse_as(pk_type type, const char *begin, const char *end, double *value) {
    return begin < end && pk_take_real(begin, end, type, value) == end;
}

const char *past_plus(const char *begin, const char *end) {
    return begin + (end - begin > 1 && begin[0] == '+' && begin[1] != '-');
}

/* Fortran drops the letter of an exponent that has three digits: 0.1234-100. */
bool is_bare_exponent(const char *text, const char *last, const char *sign, const char *end) {
    return end - sign == 4 && (*sign == '-' || *sign == '+') && last > text && last[-1] >= '0' && last[-1] <= '9' &&
           std::memchr(text, '.', last - text);
}

template <class Number> char *print(char *text, const void *value) {
    Number number;
    std::memcpy(&number, value, sizeof number);
    return std::to_chars(text, text + PK_NUMBER_LENGTH - 1, number).ptr;
}

} // namespace

const char *pk_take_real(const char *begin, const char *end, pk_type type, double *value) {
    return type == PK_FLOAT ? take<float>(begin, end, value) : take<double>(begin, end, value);
}

bool pk_parse_real(const char *begin, const char *end, bool decimal_comma, pk_type type, double *value) {
    if (parse_as(type, begin, end, value)) return true;
    char text[LONGEST_REWRITTEN + 1], *last = text;
    while (begin < end && *begin == ' ') begin++; /* which quotes can keep */
    while (begin < end && end[-1] == ' ') end--;
    begin = past_plus(begin, end);
    if (begin == end || end - begin > LONGEST_REWRITTEN) return false;
    for (; begin < end; begin++) {
        if (is_bare_exponent(text, last, begin, end)) *last++ = 'e';
        *last = *begin;
        if (*begin == 'D' || *begin == 'd') *last = 'e';
        if (*begin == ',' && decimal_comma) *last = '.';
        last++;
    }
    return parse_as(type, text, last, value) || parse_out_of_range(text, last, value);
}

bool pk_parse_integer(const char *begin, const char *end, int64_t *value) {
    std::from_chars_result result = std::from_chars(past_plus(begin, end), end, *value);
    return result.ec == std::errc() && result.ptr == end;
}

char *pk_print_number(char *text, pk_type type, const void *value) {
    if (type == PK_INT32) return print<int32_t>(text, value);
    if (type == PK_INT64) return print<int64_t>(text, value);
    return type == PK_FLOAT ? print<float>(text, value) : print<double>(text, value);
}

void pk_format_number(double value, char text[PK_NUMBER_LENGTH]) { *print<double>(text, &value) = '\0'; }

int pk_parse_number(const char *text, double *value) {
    return pk_parse_real(text, text + std::strlen(text), false, PK_DOUBLE, value);
}
