#!/usr/bin/env bash
# The scanners' and modellers' formats, and points-convert.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
cp "$ROOT"/tests/samples/* .
POINTS='1.5 -2.25 3|40 50.5 -60|-7 8 9.75'

for file in *.las *.ply *.pcd *.npy *.csv *.obj frames.*; do
    prints "$file, by its content through a pipe" "$POINTS" "cat $file | points-convert -q"
done
for file in *.las *.ply *.pcd fields.npy sheet.csv frames.xyz; do
    prints "$file has its other columns" '7|8|9' "points-convert -q --keep intensity $file | cut -d ' ' -f 4"
done
prints 'a .pts file' "$POINTS" 'points-convert -q scan.pts'
prints 'fvecs' "$POINTS|$POINTS" 'points-convert vectors.fvecs; cat vectors.fvecs | points-convert --from fvecs'
prints 'KITTI' "$POINTS|7|8|9" 'points-convert -q --from kitti scan.kitti; cat scan.kitti | points-convert --from kitti -c reflectance'
prints 'bare floats' '1.5 -2.25|3 7' 'head -c 16 scan.kitti | points-convert --from f32:2'
prints 'bare doubles' '0.1|2' "perl -e 'print pack \"d<*\", 0.1, 2' | points-convert --from f64:1"
prints 'bare floats that begin like UTF-16' '1.0077819' "printf '\xff\xfe\x80\x3f' | points-convert --from f32:1"

for file in *.las; do
    prints "$file has its bit fields" '2 1 1|31 0 7|5 1 2' "points-convert -c classification,key_point,number_of_returns $file"
done
for last in 1.2-1:gps_time 1.2-2:blue 1.2-3:blue 1.3-4:z_t 1.3-5:z_t 1.4-7:blue 1.4-8:nir 1.4-9:z_t 1.4-10:z_t; do
    prints "the last field of LAS $last" '10|20|30' "points-convert -c ${last#*:} las${last%:*}.las"
done
prints "LAS's extra bytes" '99.5 1.5 -2.25 3|100 40 50.5 -60|103 -7 8 9.75' 'points-convert -c height,normal las1.4-6.las'
for file in *.pcd; do prints "$file has an array field" '1 2|3 4|5 6' "points-convert -c pair $file | uniq"; done
prints 'an organised cloud keeps its row numbers' '0|-1|1|2' 'kmeans -q 3 compressed.pcd'
prints 'and its gaps are a note' 1 "points-convert binary.pcd 2>&1 | grep -c 'skipped 1 row'"
prints 'OBJ with colours' '1 2 3 0.5' "printf 'v 1 2 3 0.5 0 1\nvt 0 0\n' | points-convert -q --keep red"
prints 'OBJ with and without a weight' '1 2 3|4 5 6' "printf 'v 1 2 3 1\r\ng a\r\nv\t4 5 6\r\n' | points-convert -q"
prints 'a table whose labels begin like OBJ' '1 2|3 4' "printf 'v 1 2\nw 3 4\n' | points-convert -q"
prints 'a big-endian list among the properties' '1.5|2' \
    "perl -e 'print qq(ply\nformat binary_big_endian 1.0\nelement vertex 2\nproperty list short int a\nproperty float x\nend_header\n),
        pack q((s l f s f)>), 1, 7, 1.5, 0, 2' | points-convert"
prints 'PLY with CRLF' "$POINTS" "sed 's/$/\r/' ascii.ply | points-convert -q"

# patch FILE OFFSET BYTE: the file with one byte changed.
patch() { perl -0777 -pe "substr(\$_, $2, 1) = chr $3" "$1"; }
export -f patch
prints 'LAS 1.0' "$POINTS" 'patch las1.1-0.las 25 0 | points-convert -q'
refuses 'a later LAS' 1 'LAS 2.2 is not' 'patch las1.2-3.las 24 2 | points-convert'
refuses 'LAS records too short for their format' 1 'damaged' 'patch las1.2-3.las 105 20 | points-convert'
refuses 'damaged LZF' 1 'damaged' "perl -0777 -pe 's/(compressed\n.{8})./\$1\xff/s' compressed.pcd | points-convert"
refuses 'a PCD whose counts disagree' 1 'POINTS' "sed 's/POINTS 4/POINTS 5/' ascii.pcd | points-convert"
refuses 'NaN in a PCD that is not organised' 1 'stdin:12: .*--skip-invalid' "sed 's/WIDTH 2/WIDTH 4/; s/HEIGHT 2/HEIGHT 1/' ascii.pcd | points-convert"
refuses 'a PLY without vertices' 1 "no element 'vertex'" "sed 's/vertex 3/point 3/' ascii.ply | points-convert"
refuses 'a PLY with too few vertices' 1 'count is 3, but there are 2' 'head -n -3 ascii.ply | points-convert'
refuses 'fvecs of two lengths' 1 'row 1 has 2 dimensions' 'patch vectors.fvecs 16 2 | points-convert --from fvecs'
refuses 'floats that do not come out even' 1 'ends 8 bytes into a row of 20' 'points-convert --from f32:5 scan.kitti'
refuses 'floats without their dimensions' 2 'f32:D' 'points-convert --from f32 scan.kitti'
refuses 'bare floats without --from' 1 '--from kitti' 'points-convert scan.kitti'
refuses 'a format that is only read' 2 "cannot write the format 'obj'" 'points-convert mesh.obj -o out.obj'
for file in las1.2-3.las little-lists.ply binary.pcd compressed.pcd; do
    refuses "$file cut short" 1 'cut short' "head -c -3 $file | points-convert"
done

# A sanitizer needs more address space than the cap allows.
if (ulimit -v 2000000 && points-convert --version) > /dev/null 2>&1; then CAP='ulimit -v 2000000 -t 5'; else CAP='ulimit -t 5'; fi
perl -0777 -pe 's/vertex 3/vertex 2000000000/' little.ply > vast.ply
perl -0777 -pe 's/vertex 3/vertex 3000000000/' ascii.ply > vast-text.ply
perl -0777 -pe 's/face 2/face 2000000000/' little-lists.ply > vast-faces.ply
perl -0777 -pe 's/WIDTH 2/WIDTH 100000000/; s/POINTS 4/POINTS 200000000/; s/(compressed\n.{4}).{4}/$1 . pack "V", 4e9/se' compressed.pcd > vast.pcd
patch las1.2-3.las 110 127 > vast.las
patch las1.4-6.las 253 1 > vaster.las
for file in vast*; do
    refuses "$file is refused at once" 1 "$file" "$CAP; kmeans -j 2 $file"
    refuses "$file is refused at once on a pipe" 1 stdin "$CAP; cat $file | kmeans -j 2"
done
refuses 'an endless line is refused' 1 '16 MiB' "$CAP; yes 1 2> /dev/null | tr -d '\n' 2> /dev/null | kmeans -j 2"

prints '--info' "format ply|count 3|columns intensity x y z|dims 3|coordinates x y z|type double|low -7 -2.25 -60|high 40 50.5 9.75" \
    'points-convert -q --info little.ply'
prints 'CSV keeps names' 'lon,lat,"the place"|2,1,"'"'"'=a"' "printf 'lat,lon,the place\n1,2,=a\n' | points-convert -c lon,lat --keep all --to csv"
prints 'a skipped row takes its payload along' '1 a|3 c' "printf '1 a\nnan b\n3 c\n' | points-convert -q --skip-invalid -c 1 --keep 2"
refuses 'an integer that a double would change' 1 "'9007199254740993'" 'echo 1 9007199254740993 | points-convert --keep 2 --to ply'

prints 'floats that are kept stay floats' '0.10000000149011612' \
    "perl -e 'print pack q(f<*), 5, 0.1' | points-convert --from f32:2 --keep 2 --to npy | points-convert -c 2 --precision double"
prints 'a kept column does not take a name from a coordinate' '1 3' \
    "printf 'x,y,z\n1,2,3\n' | points-convert -c x,z --keep y --to ply | points-convert -q"
prints 'appended PLY has an x and a y' '2 1' "printf 'lat,lon\n1,2\n' | kmeans 1 -c lon,lat --metric euclidean --append --to ply | points-convert -q"
prints 'OBJ under a long comment' '1 2 3' "{ seq -f '# %g' 30000; printf 'v 1 2 3\nvn 0 0 1\n'; } | points-convert"

round_trip() {
    points-gen mixture 1500000 --dims "$2" --precision "$3" -o many.npy
    points-convert many.npy --to "$1" | points-convert -q --precision "$3" --to npy | cmp - many.npy
}
check 'PLY keeps every digit, over several batches' round_trip ply 3 double
check 'CSV keeps every digit, over several batches' round_trip csv 3 single
check 'one dimension stays a table' round_trip npy 1 single

others_read_ours() {
    printf "X,Y,Z,red,it's é,red\n1,2,3,255,0.5,7\n4,5,6,0,,8\n" > colours.csv
    points-convert colours.csv --keep 4-6 -o colours.npy
    kmeans 2 colours.csv --append -o colours.ply
    "$PYTHON" - << 'END'
import numpy as np, plyfile
rows = np.load("colours.npy")
assert rows.dtype.names == ("X", "Y", "Z", "red", "it_s é", "red_6") and rows["red_6"].tolist() == [7, 8]
vertex = plyfile.PlyData.read("colours.ply")["vertex"]
assert vertex["x"].tolist() == [1, 4] and vertex["red"].dtype == np.uint8 and vertex["label"].tolist() == [0, 1]
END
}
with_python 'NumPy and plyfile read our columns' plyfile others_read_ours

done_testing
