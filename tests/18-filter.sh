#!/usr/bin/env bash
# points-filter: its steps against NumPy, its conditions, and the rows and formats that it writes.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

compare() { "$PYTHON" "$ROOT/tests/filter_checks.py" "$1"; }
if "$PYTHON" -c 'import numpy' 2> /dev/null; then
    for name in outliers isolated voxels steps_in_turn; do on_devices "$name, against NumPy" compare $name; done
else
    skip 'the steps against NumPy' 'Python lacks numpy'
fi
with_python 'LAS records stay whole' laspy compare las_records

points-gen scan 60000 -o scan.npy
same_everywhere 'all steps' points-filter -q --outliers 8,1 --isolated 0.5,2 --voxel 0.3 --centroids scan.npy

prints 'equal means have no outliers' 4 "printf '0 0\n0 0.1\n0.1 0\n0.1 0.1\n' | points-filter -q --outliers 2,0 | wc -l"
prints 'a lone point is no outlier' 5 'echo 5 | points-filter -q --outliers 3,1'
prints 'no points give none' 0 'points-filter -q --outliers 3,1 --voxel 1 --centroids < /dev/null | wc -c'
prints 'both zeros are in one voxel' 1 "printf '0\n-0\n' | points-filter -q --voxel 1 | wc -l"
prints 'a mean of whole numbers need not be whole' 0.5 "printf '0\n1\n' | points-filter -q --voxel 2 --centroids"

prints 'a mean that a double holds is exact' 0.5 "printf '%s\n' 0 0 0 2 | points-filter -q --voxel 5 --centroids"
prints 'a condition sees the centroid' 4 "printf '%s\n' 1 5 6 | points-filter -q --voxel 10 --centroids --where 1=:4.5"
prints 'dropped rows stay as they were' 'x,y,ok|1.00,0,0|far,2,0|4,0,1|6.0,0,0' \
    "printf '%s\n' x,y 1.00,0 far,2 5,0 6.0,0 | points-filter -q -c x,y --skip-invalid --voxel 10 --centroids --mark ok"
prints 'even one that had moved' '0.5|0.75' "printf '%s\n' 0.5 0.75 3 | points-filter -q --voxel 1 --voxel 8 --centroids --invert"

# ---- Conditions ----
printf '%s\n' x,y,kind,id '0.10,0,oak,9007199254740993' '1,0,"elm, old",9007199254740992' '2,0,,7' '3,,12:xx,007' > trees.csv
where() { points-filter -q trees.csv --skip-invalid -c x,y "$@" | tail -n +2 | cut -d , -f 1 | xargs; }
export -f where
prints 'text' '0.10 3' 'where --where kind=oak,12:xx'
prints 'an empty cell' 2 'where --where kind='
prints 'a number, however it is spelt' '2 3' 'where --where id=7.0'
prints 'long whole numbers' 0.10 'where --where id=9007199254740993'
prints 'closed and open ranges' '0.10 2 3' "where --where 'X = 0.1:0.5, 2:'"
prints 'the others, with missing values' 3 'where --where y!=0'
prints 'a column by its number' 1 'where --where 1=1'
prints 'a row without a point fails a step on points' 3 'where --isolated 5,1 --invert'
prints 'a float equals what it was rounded from' 1 \
    "printf '0.1\n0.2\n' | points-convert --precision single --to npy | points-filter -q --where 1=0.1 --to txt | wc -l"

# ---- What is written ----
prints 'rows stay as they were' 'x,y,kind,id|1,0,"elm, old",9007199254740992' 'points-filter -q trees.csv -c x --where x=1'
prints 'CSV stays CSV through pipes' 'x,t|3,b' "printf 'x,t\n1,a\n3,b\n' | points-filter -q --voxel 1 | points-filter -q --where t=b"
prints 'a header between blanks survives' 'x,t|3,b' "printf 'x t\n1 a\n3 b\n' | points-filter -q --where t=b | tr '\t' ,"
prints 'no rows leave the header' 'x,y,kind,id' 'points-filter -q trees.csv -c x --where x=9'
prints 'and so does a header alone' 'x,kind,ok' 'echo x,kind | points-filter -q --where kind=oak --outliers 2,1 --voxel 1 --centroids --mark ok'
prints 'a note for each step' 'points-filter: --where 1=2: dropped 1 of 4 rows|points-filter: --voxel 2 dropped 1 of 3 rows' \
    'seq 4 | points-filter --where 1=2: --voxel 2 2>&1 > /dev/null'

keeps_format() {
    points-filter -q --voxel 1e-6 "$ROOT/tests/samples/$1" > filtered
    equal "format $2" "$(points-convert -q --info filtered | head -n 1)"
    points-convert -q --keep all filtered | cmp - <(points-convert -q --keep all "$ROOT/tests/samples/$1")
}
check 'PLY stays PLY' keeps_format little.ply ply
check 'LAS stays LAS' keeps_format las1.4-7.las las
check 'NPY stays NPY' keeps_format fortran.npy npy

conditions_stream() {
    points-gen uniform 400000 -o many.npy
    points-filter -q --where 1=:0.5 many.npy --memory 1M | cmp - <(points-filter -q --where 1=:0.5 many.npy)
}
check 'conditions work in parts' conditions_stream

refuses 'other steps do not' 3 'only --where works in parts' 'points-filter --voxel 1 scan.npy --memory 1M'
refuses 'no step' 2 'at least one step' 'points-filter scan.npy'
refuses 'one number for two' 2 'takes two numbers, K,S' 'points-filter --outliers 16 scan.npy'
refuses 'a comparison' 2 'a range may leave out either end' "points-filter --where 'x>=3' trees.csv"
refuses 'a falling range' 2 'holds no number' 'points-filter --where x=3:1 trees.csv'
refuses 'an unknown column' 1 "no column is named 'colour'" 'points-filter -c x --where colour=red trees.csv'
refuses 'a word among numbers' 2 "'far' is not one" 'points-filter --where 1=far scan.npy'
refuses 'a mark that would hide a column' 2 "has a column 'id' already" 'points-filter -c x --where x=1 --mark id trees.csv'
refuses 'a voxel too small to place' 1 'too small for a coordinate' 'echo 1e20 | points-filter --voxel 1e-3'
refuses 'centroids without voxels' 2 'needs --voxel' 'points-filter --isolated 1,1 --centroids scan.npy'

done_testing
