#!/usr/bin/env bash
# Compressed files, through libarchive.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

points-gen uniform 30000 --precision double > plain
gzip -c plain > plain.gz
if ! points-convert plain.gz > /dev/null 2> why && grep -q libarchive why; then
    refuses 'without libarchive, the error names the package' 1 libarchive-dev 'points-convert < plain.gz'
    refuses 'for output too' 2 libarchive-dev 'points-convert plain -o out.gz'
    skip 'compressed files' 'built without libarchive'
    done_testing
    exit
fi

# with_program PROGRAM NAME COMMAND...
with_program() { if command -v "$1" > /dev/null; then check "${@:2}"; else skip "$2" "no $1"; fi; }

is_read() {
    "$1" -c < plain > packed
    points-convert packed | cmp - plain
    points-convert --to npy plain | "$1" -c | points-convert --memory 8M | cmp - plain
    cat packed packed | points-convert | cmp - <(cat plain plain)
}

damage_is_refused() {
    "$1" -c < plain > packed
    head -c 100000 packed > short
    script_refuses 1 'short: .*damaged or cut short' 'points-convert short -o out'
    perl -0777 -pe 'substr($_, -3000, 1) ^= "\1"' packed > changed
    script_refuses 1 'changed' 'points-convert changed -o out'
    test ! -e out
}

# ending_is_checked COMPRESSOR...
ending_is_checked() {
    for input in plain /dev/null; do
        "$@" < $input > packed
        script_refuses 1 'more data follows|damaged' '{ cat packed; echo 1 2 3; } | points-convert -o out'
        script_refuses 1 'more data follows|damaged' '{ cat packed; head -c 70000 /dev/zero; echo 1; } | points-convert -o out'
    done
    "$@" < plain > packed
    { cat packed && head -c 100000 /dev/zero; } | points-convert | cmp - plain
}

for program in gzip zstd bzip2 xz lz4; do
    with_program $program "$program is read from files and pipes, and joined" is_read $program
    with_program $program "damaged $program is refused" damage_is_refused $program
done
for program in gzip bzip2 xz lz4; do with_program $program "only zeros may follow $program" ending_is_checked $program -c; done

zips_are_read() {
    mkdir folder
    echo '1 2 3 4' > folder/scan.xyz
    zip -qr one.zip folder
    equal '1 2 3' "$(points-convert -q one.zip)"
    script_refuses 1 'more data follows' 'cat one.zip one.zip | points-convert'
    zip -q two.zip plain folder/scan.xyz
    script_refuses 1 'more than one file' 'points-convert two.zip -o out'
    echo > '[Content_Types].xml'
    zip -q sheet.xlsx '[Content_Types].xml' plain
    script_refuses 1 XLSX 'points-convert sheet.xlsx'
}
with_program zip 'a zip of one member, whose name gives the format' zips_are_read

npz_is_read() {
    "$PYTHON" -c "import numpy as np; np.savez('a.npz', [[1, 2]]); np.savez_compressed('b.npz', [[3, 4]])"
    equal '1 2 3 4' "$(points-convert a.npz) $(points-convert < b.npz)"
}
with_python 'an NPZ of one array' numpy npz_is_read

is_written() {
    for format in csv npy ply; do
        points-convert plain -o "out.$format.$2"
        "$1" -dc "out.$format.$2" | cmp - <(points-convert plain --to $format)
        points-convert plain -j 1 --memory 4M -o "again.$format.$2"
        cmp "out.$format.$2" "again.$format.$2"
    done
    kdtree-build plain -o "tree.kdt.$2"
    equal '0 0' "$(head -n 1 plain | kdtree-query "tree.kdt.$2")"
}
with_program gzip '.gz is written, always alike' is_written gzip gz
with_program zstd '.zst is written, always alike' is_written zstd zst

prints 'UTF-16 inside' '1 2' "echo '1;2' | iconv -t UTF-16 | gzip | points-convert"
prints 'nothing inside' '' 'gzip < /dev/null | points-convert'
prints 'bare floats inside' '1 2' "printf '\0\0\200\77\0\0\0\100' | gzip | points-convert --from f32:2"
prints 'bare floats that only begin like gzip' '34.13586 1' "printf '\37\213\10\102\0\0\200\77' | points-convert --from f32:2"
refuses 'a full disk' 1 'No space' 'ln -s /dev/full full.gz; points-convert plain -o full.gz'

# endless CHARACTER: a compressed stream that never ends.
endless() { tr '\0' "$1" < /dev/zero 2> /dev/null | gzip -1 2> /dev/null; }
export -f endless
refuses 'an endless line meets the limit' 1 '16 MiB' 'endless 1 | points-convert'
refuses 'so do endless blank lines' 1 '16 MiB' "endless '\n' | points-convert"
refuses 'endless rows meet --memory' 3 'memory' "yes 1 2 2> /dev/null | gzip -1 2> /dev/null | kdtree-build --memory 8M"

done_testing
