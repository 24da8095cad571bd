#!/usr/bin/env bash
# Installing outside the checkout: from the archive, and from a git URL. Both are built without nvcc on the PATH, and
# unoptimised, to be quick.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
if is_sanitized; then
    skip 'installing' 'it builds afresh, so a sanitized build has nothing to add'
    done_testing
    exit
fi

# The builds below do not see nvcc, but one check links with it.
real_nvcc=$(command -v nvcc)
path_with_nvcc=$PATH

unset MAKEFLAGS MFLAGS MAKELEVEL BUILD BIN MPI NVCC
PATH=$(tr : '\n' <<< "$PATH" | while read -r folder; do [ -e "$folder/kmeans" ] || echo "$folder"; done | paste -sd :)
while nvcc=$(command -v nvcc); do
    others=$(mktemp -dp "$SANDBOX")
    find "${nvcc%/*}/" -mindepth 1 -maxdepth 1 ! -name nvcc -exec ln -s -t "$others" {} +
    PATH=:$PATH: && PATH=${PATH//":${nvcc%/*}:"/:$others:} && PATH=${PATH:1:-1}
    hash -r
done
build() { make -s -j4 CFLAGS=-O0 "$@"; }

main_job() {
    equal 4 "$("$1/kmeans" 4 < "$ROOT/data/chainlink.data" | sort -u | wc -l)"
    "$1/kdtree-build" "$ROOT/data/tetra.data" > tree
    equal '0 0' "$(sed -n 2p "$ROOT/data/tetra.data" | "$1/kdtree-query" tree)"
    equal 5 "$("$1/boids-sim" -n 5 | wc -l)"
}

from_the_archive() {
    make -s -C "$ROOT" dist BUILD="$SANDBOX"
    tar xf pointkit-*.tar.gz
    build -C pointkit-*/ > said
    grep -q 'run on the CPU alone' said
    make -s -C pointkit-*/ demo > shown
    grep -q 'pointkit-tree' shown
    grep -q '^1000,0\.9' shown
    make -s -C pointkit-*/ install PREFIX="$SANDBOX/usr"
    mv pointkit-*/ unpacked
    main_job usr/bin
}
check 'from the archive, without nvcc' from_the_archive

export PKG_CONFIG_PATH=$SANDBOX/usr/lib/pkgconfig
programs_link() {
    local expected='centre 1 0 is nearest row 2|centre 9 8 is nearest row 5' flags
    read -ra flags <<< "$(pkg-config --cflags --libs pointkit)"
    cc "$ROOT/docs/examples/host_arrays.c" "${flags[@]}" -o shared
    equal "$expected" "$(LD_LIBRARY_PATH=usr/lib ./shared | paste -sd '|')"
    read -ra flags <<< "$(pkg-config --cflags --libs --static pointkit)"
    cc "$ROOT/docs/examples/host_arrays.c" "${flags[@]/#-lpointkit/-l:libpointkit.a}" -o static
    equal "$expected" "$(./static | paste -sd '|')"
    c++ -std=c++17 -fsyntax-only "${flags[0]}" -x c++ "$ROOT/docs/examples/photon_gather.cu"
    equal "$(usr/bin/kmeans --version)" "kmeans (pointkit) $(pkg-config --modversion pointkit)"
}
if command -v pkg-config > /dev/null; then check 'programs link by pkg-config' programs_link; else skip 'pkg-config' 'absent'; fi

# nvcc rejects flags that are meant for the host compiler. The second program takes the archive, and so needs every library.
# The third is CUDA, with a kernel of its own.
nvcc_links() {
    local flags
    read -ra flags <<< "$(pkg-config --cflags --libs --static pointkit)"
    PATH=$path_with_nvcc "$real_nvcc" "$ROOT/docs/examples/host_arrays.c" "${flags[@]}" -o by-nvcc
    equal "$(./static)" "$(LD_LIBRARY_PATH=usr/lib ./by-nvcc)"
    PATH=$path_with_nvcc "$real_nvcc" "$ROOT/docs/examples/host_arrays.c" "${flags[@]/#-lpointkit/-l:libpointkit.a}" -o by-nvcc
    equal "$(./static)" "$(./by-nvcc)"
    PATH=$path_with_nvcc "$real_nvcc" -std=c++17 "$ROOT/docs/examples/photon_gather.cu" "${flags[@]}" -o by-nvcc
    CUDA_VISIBLE_DEVICES='' LD_LIBRARY_PATH=usr/lib ./by-nvcc > lights # this library is for the CPU alone
    test -s lights
}
if [ -n "$real_nvcc" ] && command -v pkg-config > /dev/null; then
    check 'nvcc links by pkg-config --static' nvcc_links
else
    skip 'nvcc links by pkg-config --static' 'nvcc or pkg-config is absent'
fi

draws() { "$PYTHON" usr/bin/pointkit-visualize tree -o tree.png && test -s tree.png; }
with_python 'the installed script finds the tools' matplotlib draws

manual_has_every_option() {
    sed 's/\\-/-/g; s/\\&//g' "usr/share/man/man1/$1.1" > page
    for option in $("usr/bin/$1" --help | grep -Eo -- '^ +(-., )?--[a-z-]+' | grep -Eo -- '--.*'); do grep -q -- "^.fB.*$option" page; done
    if command -v groff > /dev/null; then equal '' "$(groff -man -ww -z "usr/share/man/man1/$1.1" 2>&1)"; fi
}
for tool in kdtree-build kdtree-query kmeans boids-sim points-convert points-filter points-gen; do check "the manual of $tool" manual_has_every_option $tool; done
prints "a manual's table keeps its lines" 4 "grep -c '^  [a-z]*   ' usr/share/man/man1/points-gen.1"
completes() { prints "completing '$2 $3'" "$1" ". usr/share/bash-completion/completions/kmeans; _pointkit_kmeans kmeans '$3' '$2'; echo \"\${COMPREPLY[*]}\""; }
completes '--standardize' 4 --st
completes 'breathing kmeans++ random first' --init ''
completes '' -o ''

from_git() {
    git -C unpacked init -q && git -C unpacked add -A
    git -C unpacked -c user.name=test -c user.email=test@example.invalid commit -qm 'The archive'
    git clone -q "file://$SANDBOX/unpacked" clone
    build -C clone install DESTDIR="$SANDBOX/a stage" PREFIX=/opt/pk
    main_job 'a stage/opt/pk/bin'
    cmp "$ROOT/scripts/visualize.py" 'a stage/opt/pk/bin/pointkit-visualize'
    equal ../share/pointkit/visualize.py "$(readlink 'a stage/opt/pk/bin/pointkit-visualize')"
    grep -qx 'prefix=/opt/pk' 'a stage/opt/pk/lib/pkgconfig/pointkit.pc'
    make -s -C clone uninstall DESTDIR="$SANDBOX/a stage" PREFIX=/opt/pk
    equal '' "$(find 'a stage' ! -type d)"
}
if command -v git > /dev/null; then check 'from a git URL, into a stage, and out again' from_git; else skip 'git' 'absent'; fi

done_testing
