#!/usr/bin/env bash
# The libraries put no name but their own into a program, and can find their own kernels.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

exports_the_header() {
    nm -D --defined-only "$BUILD/libpointkit.so" | awk '{ print $3 }' | sort > exported
    grep -qx pk_kmeans exported
    "${CC:-cc}" -E -P "$ROOT/lib/pointkit.h" | grep -Eo '\bpk_[a-z0-9_]+\(' | tr -d '(' | sort -u | diff - exported
}
check 'the shared library exports the pk_ functions of pointkit.h, and nothing else' exports_the_header
prints 'it has a soname' libpointkit.so.1 "objdump -p '$BUILD/libpointkit.so' | awk '/SONAME/ { print \$2 }'"
prints "the static library's own C symbols have the prefix too" '' \
    "nm -g --defined-only '$BUILD/libpointkit.a' | awk 'NF == 3 && \$2 ~ /[TDRB]/ && \$3 !~ /^(pk_|_|\\.)/'"

# The host asks for a kernel by a name that includes its parameters' types. If one of those depends on __CUDA_ARCH__, all
# compiles and links, and the launch fails on a GPU alone.
kernels_have_the_names_asked_for() {
    objcopy --remove-section .nv_fatbin --strip-all "$BUILD/libpointkit.so" host-side
    strings "$BUILD/libpointkit.so" | sed -n 's/^\.nv\.info\.//p' | sort -u > kernels
    test -s kernels
    grep -aoFf kernels host-side | sort -u | diff kernels -
}
if objdump -h "$BUILD/libpointkit.so" | grep -F .nv_fatbin > /dev/null; then
    check 'each kernel has the name by which the host asks for it' kernels_have_the_names_asked_for
else
    skip 'each kernel has the name by which the host asks for it' 'no nvcc'
fi

done_testing
