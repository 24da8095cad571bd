#!/usr/bin/env bash
# LAS and LAZ, read and written. las_checks.py makes the surveys, and loads what we write with laspy.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
cp "$ROOT"/tests/samples/*.la[sz] .
export LSAN_OPTIONS=suppressions=$ROOT/tests/leaks.supp:print_suppressions=0
POINTS='1.5 -2.25 3|40 50.5 -60|-7 8 9.75'

# patch FILE OFFSET TEMPLATE VALUE: the file with a value packed over its bytes, as Perl's pack does.
patch() { perl -0777 -pe "\$bytes = pack '$3', $4; substr(\$_, $2, length \$bytes) = \$bytes" "$1"; }
export -f patch

# Each of these is a test's command, which is skipped without laspy or without LASzip.
las_check() { "$PYTHON" "$ROOT/tests/las_checks.py" "$@"; }
laspy_check() { with_python "$1" 'laspy, lazrs' las_check "${@:2}"; }
echo 0 0 | points-convert --to laz > /dev/null 2> .laszip
has_laszip() { ! grep -q 'this build lacks' .laszip; }
with_laszip() { if has_laszip; then "$@"; else skip "${2:-}" 'built without LASzip'; fi; }

# ---- Reading ----

prints 'LAS 1.5' "$POINTS" 'points-convert las1.5-7.las'
patch las1.2-3.las $((227 + 34 + 15)) C 128 > withheld.las
patch las1.4-7.las $((375 + 36 + 15)) C 4 > withheld-modern.las
for file in withheld*.las; do
    prints "$file skips its withheld point" '1.5 -2.25 3 7|-7 8 9.75 9' "cat $file | points-convert -q --keep intensity"
    prints "$file keeps its row numbers" '0|-1|1' "kmeans -q 2 $file"
    prints "$file does so under a cap" '0|-1|1' "kmeans -q 2 $file --memory 16M"
done
prints 'withheld points are a note' 1 "points-convert withheld.las 2>&1 | grep -c 'skipped 1 row marked as withheld'"
laspy_check 'no-data values are invalid cells' no_data

for file in las1.2-3.las las1.4-6.las; do
    refuses "$file twice in a pipe" 1 'more data follows the 3 rows' "cat $file $file | points-convert"
    refuses "$file twice in a file" 1 'more data follows the 3 rows' "cat $file $file > twice; points-convert twice"
    prints "$file with zero padding" "$POINTS" "(cat $file; head -c 100000 /dev/zero) | points-convert"
    refuses "$file with a byte after its padding" 1 'more data' "(cat $file; head -c 100000 /dev/zero; echo 1) | points-convert"
done
refuses 'a header that counts no points' 1 'header counts' 'patch las1.2-3.las 107 V 0 | points-convert'
refuses 'a header that counts too few before its EVLRs' 1 'header counts' 'patch las1.4-6.las 247 Q 2 | points-convert'
refuses 'a header that counts its EVLRs as points' 1 'more points than lie before' 'patch las1.4-6.las 247 Q 4 | points-convert'
refuses 'an EVLR that is cut short' 1 'cut short in the extended' 'head -c -3 las1.4-6.las | points-convert'

# ---- Writing ----

for file in las1*.las; do
    check "$file comes back with its records" bash -c "points-convert $file -o out.las && cmp -i 227 $file out.las"
done
laspy_check 'every point format comes back, with its VLRs, EVLRs and waveforms' every_format las
laspy_check 'labels become extra bytes' labels las
laspy_check 'a table becomes LAS 1.4' from_table las
laspy_check 'tiles are joined' tiles las

prints 'a table keeps its millimetres' '500000.123 5400000.456 -12.789|612345.001 5512345.002 8848.003' \
    "printf '500000.123 5400000.456 -12.789\n612345.001 5512345.002 8848.003\n' | points-convert --to las | points-convert |
        xargs printf '%.3f %.3f %.3f\n'"
prints 'degrees keep their decimals' '-122.4194155 37.7749295|151.2092955 -33.8688197' \
    "printf 'lon,lat\n-122.4194155,37.7749295\n151.2092955,-33.8688197\n' | points-convert --to las | points-convert -c x,y |
        xargs printf '%.7f %.7f\n'"
prints '--scale' '1.5 2 0' 'echo 1.4 2.1 | points-convert --scale 0.5 --to las | points-convert'
prints 'no points' 'count 0' 'points-convert --to las < /dev/null | points-convert --info | grep count'
prints 'labels come with their points, and an invalid row has none' '1 2 0 0|9 9 0 1' \
    "printf '1 2\nnan 0\n9 9\n' | kmeans -q 2 --skip-invalid --to las | points-convert --keep label"
prints 'labels in PLY come with their points too' '1 2 0|9 9 1' \
    "printf '1 2\n9 9\n' | kmeans 2 --to ply | points-convert --keep label"
refuses 'points too far apart for millimetres' 1 'x spans 5e\+06.*--scale' "printf '0 0\n5e6 0\n' | points-convert --to las"
refuses 'a value that its field does not hold' 1 "'intensity' has '65536'.* 0 to 65535" \
    "printf 'x,y,intensity\n1,2,65536\n' | points-convert --keep all --to las"
refuses 'a fraction in a field of integers' 1 "'return_number' has '1.5'.* 0 to 15" \
    "printf 'x,y,return_number\n1,2,1.5\n' | points-convert --keep all --to las"
refuses 'text' 1 "'tree' has 'oak'" "printf 'x,y,tree\n1,2,oak\n' | points-convert --keep all --to las"
refuses 'an integer that a double would change' 1 9007199254740993 'echo 1 2 9007199254740993 | points-convert --keep 3 --to las'
refuses 'a name that is too long' 1 '32 bytes' "printf 'x,y,%033d_\n1,2,3\n' 0 | points-convert --keep all --to las"
refuses 'four coordinates' 2 'x, y and z' 'echo 1 2 3 4 | points-convert --to las'
refuses '--scale for another format' 2 'las and laz' 'echo 1 2 | points-convert --scale 1'
refuses '--scale for LAS input' 2 'keeps its own scale' 'points-convert las1.2-3.las --scale 1 --to las'
refuses 'other coordinates for LAS input' 2 'keeps the records' 'points-convert las1.2-3.las -c y,x,z --to las'
refuses 'LAS files of two point formats' 1 'differ in their point formats' 'points-convert las1.2-3.las las1.2-2.las -o out.las'

# The last rows decide the scale and the offset.
(points-gen scan 120000 --precision double && echo 4e5 -3e4 1) > scan.txt
same_in_any_way() {
    points-convert scan.txt -o "whole.$1"
    points-convert --memory 4M -j 3 --to "$1" < scan.txt | cmp - "whole.$1"
    kmeans 3 --max-iter 1 "whole.$1" -o "labelled.$1" --centres centres.txt
    # shellcheck disable=SC2002 # a pipe is what is tested
    cat "whole.$1" | kmeans --predict centres.txt --memory 16M -j 3 --to "$1" | cmp - "labelled.$1"
}
check 'LAS does not depend on batches, threads or pipes' same_in_any_way las

# ---- LAZ ----

if has_laszip; then
    skip 'without LASzip, the error names the package' 'built with LASzip'
else
    refuses 'without LASzip, reading names the package' 1 'package laszip' 'points-convert las1.2-3.laz'
    refuses 'without LASzip, writing names the package' 1 'package laszip' 'points-convert las1.2-3.las -o out.laz'
fi
for file in *.laz; do
    with_laszip check "$file holds what its LAS does" bash -c \
        "cat $file | points-convert --keep all | cmp - <(points-convert --keep all ${file%z}s)"
    with_laszip refuses "$file twice" 1 'more data follows' "cat $file $file | points-convert"
    with_laszip refuses "$file cut short" 1 'cut short' "head -c -30 $file | points-convert"
done
with_laszip laspy_check 'every point format comes back through LAZ' every_format laz
with_laszip laspy_check 'labels become extra bytes in LAZ' labels laz
with_laszip laspy_check 'a table becomes LAZ' from_table laz
with_laszip laspy_check 'LAZ files of no points, whole chunks and several chunks' chunks
with_laszip check 'LAZ does not depend on batches, threads or pipes' same_in_any_way laz
with_laszip prints 'LAZ of no points' 'count 0' 'points-convert --to laz < /dev/null | points-convert --info | grep count'

# points_start FILE, table_start FILE: places in a LAZ file.
points_start() { perl -0777 -ne 'print unpack "x96 V"' "$1"; }
table_start() { perl -0777 -ne "print unpack 'x$(points_start "$1") Q'" "$1"; }
with_laszip refuses 'a LAZ header that counts no points' 1 'header counts' 'patch las1.2-3.laz 107 V 0 | points-convert'
with_laszip refuses 'a LAZ header that counts too few' 1 'header counts' 'patch las1.4-10.laz 247 Q 2 | points-convert'
with_laszip refuses 'a LAZ header that counts too many' 1 'holds fewer' 'patch las1.2-3.laz 107 V 2e9 | points-convert'
with_laszip refuses 'a table of too many chunks' 1 'table of chunks' \
    "patch las1.2-3.laz $(($(table_start las1.2-3.laz) + 4)) V 4e9 | points-convert"
with_laszip refuses 'a table of another version' 1 'table of chunks' \
    "patch las1.2-3.laz $(table_start las1.2-3.laz) V 1 | points-convert"
with_laszip refuses 'a layer larger than its file' 1 'in its chunks' \
    "patch las1.4-10.laz $(($(points_start las1.4-10.laz) + 8 + 67 + 4)) V 4e9 | points-convert"
with_laszip refuses 'chunks of no points' 1 'description of the compression' \
    "perl -0777 -pe 'substr(\$_, index(\$_, q(laszip encoded)) + 64, 4) = pack V, 0' las1.4-10.laz | points-convert"
with_laszip refuses 'LAS that claims to be compressed' 1 'description of the compression' 'patch las1.2-3.las 104 C 131 | points-convert'
with_laszip refuses 'LAZ with no room for its temporary file' 1 'temporary file.*too large' \
    "trap '' XFSZ; ulimit -f 100; points-convert scan.txt --to laz > /dev/null"

# ---- Other formats with a count ----

for file in little.ply little-lists.ply binary.pcd compressed.pcd; do
    [ "$file" != little.ply ] || points-convert "$ROOT/tests/samples/$file" -o "$file"
    [ -e "$file" ] || cp "$ROOT/tests/samples/$file" .
    refuses "$file twice" 1 'more data follows' "cat $file $file | points-convert"
    prints "$file with zero padding" "$POINTS" "(cat $file; head -c 999 /dev/zero) | points-convert -q"
done

# ---- Joining files ----

printf 'x,y,a,b\n1,2,oak,7\n' > one.csv
printf 'b,y,a,x\n8,4,elm,3\n' > other.csv
printf 'u,v\n5,6\n' > unlike.csv
prints 'columns are matched by name' 'x,y,a,b|1,2,oak,7|3,4,elm,8' 'points-convert one.csv other.csv --keep all --to csv'
prints 'unnamed coordinates are matched by position, and an empty file is nothing' '1 2|5 6|3 4' \
    'echo 5 6 | points-convert -q /dev/null one.csv - /dev/null other.csv --to npy | points-convert'
prints 'floats are joined with doubles' '0.5|0.1' \
    'echo 0.5 | points-convert --precision single -o half.npy; echo 0.1 | points-convert half.npy - --to npy | points-convert'
refuses 'other coordinates are not joined' 1 "unlike.csv: it lacks the column 'x' of one.csv" 'points-convert -q one.csv unlike.csv'
prints 'unless -c chooses them' '1 2|5 6' 'points-convert one.csv unlike.csv -c 1,2'
prints "--keep picks from a tree's payload" '1 2 7' 'kdtree-build one.csv --keep a,b | points-convert --keep b'
# with_system NAME: a LAS 1.4 file whose coordinate system is in an EVLR.
with_system() {
    echo 1 2 3 | points-convert --to las |
        NAME=$1 perl -0777 -pe 'substr($_, 235, 12) = pack "Q V", length, 1; $_ .= pack "x2 a16 v Q x32 a8", "LASF_Projection", 2112, 8, $ENV{NAME}'
}
with_system A > a.las
with_system B > b.las
prints 'tiles in one coordinate system' '1 2 3|1 2 3' 'points-convert a.las a.las --to las | points-convert'
refuses 'and in two' 1 'coordinate systems' 'points-convert a.las b.las -o out.las'
prints "a neighbour's field is added to the survey as it is" '1|3 1' "points-convert a.las a.las -o twice.las
    kdtree-query twice.las --self --keep return_number --print payload -o out.las; grep -ac LASF_Projection out.las
    points-convert out.las -c z,return_number_2 | uniq"
refuses 'which must be named' 2 '--keep' 'kdtree-query twice.las --self --print payload -o out.las'
prints 'kept floats are joined with doubles' '1 2 0.1|1 2 0.5' "printf 'x,y,z\n1,2,0.1\n' | points-convert -o wide.ply
    printf 'x,y,z\n1,2,0.5\n' | points-convert --precision single -o narrow.ply
    points-convert wide.ply narrow.ply -c x,y --keep z --to ply | points-convert"
prints 'a second label gets a name of its own' 'x,y,label,label_2' \
    "printf 'x,y,label\n1,2,a\n' | kmeans -q 1 --append --to csv | sed -n 1p"

done_testing
