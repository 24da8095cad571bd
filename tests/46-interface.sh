#!/usr/bin/env bash
# What programs have been compiled against must stay. A release may add lines to tests/stored/interface/, but never
# change or remove one.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
PINNED=$ROOT/tests/stored/interface

exports_are_pinned() { nm -D --defined-only "$BUILD/libpointkit.so" | awk '{ print $3 }' | LC_ALL=C sort | diff "$PINNED/symbols.txt" -; }
check 'the shared library exports the pinned symbols, and no others' exports_are_pinned
prints 'it has a soname' libpointkit.so.0 "objdump -p '$BUILD/libpointkit.so' | awk '/SONAME/ { print \$2 }'"
prints "the static library's own C symbols have the prefix too" '' \
    "nm -g --defined-only '$BUILD/libpointkit.a' | awk 'NF == 3 && \$2 ~ /[TDRB]/ && \$3 !~ /^(pk_|_|\\.)/'"

# Each line is a constant expression and its value on 64-bit Linux.
layouts_are_pinned() {
    {
        echo '#include "pointkit.h"'
        echo '#define FIELD(type, name) offsetof(type, name) * 1000 + sizeof(((type *)0)->name)'
        sed -E 's/(.*) ([-0-9]+)$/_Static_assert((\1) == \2, "\1");/' "$PINNED/layouts.txt"
    } | "${CC:-cc}" -std=c11 -I "$ROOT/lib" -fsyntax-only -x c -
}
check 'structs and constants are as pinned' layouts_are_pinned

done_testing
