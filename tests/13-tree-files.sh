#!/usr/bin/env bash
# Tree files, in text and binary, with payload.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

printf 'x,y,name,height\n0,0,"old ""oak""",07.50\n9,9,=1+1,-2\n5,0,,#1\n' > wood.csv
printf '0 1\n8 8\n5 1\n' > q

payload_survives() {
    kdtree-build --keep all --layout "$1" wood.csv -o "$2"
    equal '"old ""oak""" 07.50|=1+1 -2|"" "#1"' "$(kdtree-query "$2" q --print payload | paste -sd '|')"
    kdtree-build --layout "$1" "$2" --to kdt | kdtree-build --layout "$1" | cmp - <(kdtree-build --keep all --layout "$1" wood.csv)
}
for layout in balanced spatial; do
    for file in tree tree.kdt; do check "payload survives a $layout $file" payload_survives $layout $file; done
done
prints 'payload stays text in CSV' "name,height|\"old \"\"oak\"\"\",07.50|\"'=1+1\",-2|,\"#1\"" 'kdtree-query wood.csv q --print payload --to csv'
prints 'payload in the order asked for' '-2 =1+1' 'echo 9 9 | kdtree-query wood.csv --keep height,name --print payload'
prints 'a kept column is no coordinate' '# payload column3|# types text|1 2 0 3' 'echo 1 2 3 | kdtree-build --keep 3 | tail -n 3'
refuses 'words as PLY' 1 'not a number' 'points-convert -q wood.csv --keep all --to ply'
refuses 'payload that is not there' 1 "no column is named 'age'" 'kdtree-build --keep age wood.csv'

prints 'options on reading are for the queries' '0 0' \
    "echo 1.234 5 | kdtree-build > commas.tree; echo '1,234;5' | kdtree-query commas.tree --decimal-comma"
prints 'an empty binary tree' '-1 inf' 'kdtree-build --to kdt < /dev/null > empty.kdt; echo 1 2 | kdtree-query empty.kdt'
points-gen uniform 1000 | kdtree-build -o t.kdt
# overwrite OFFSET BYTE: t.kdt with one byte changed.
overwrite() { perl -0777 -pe "substr(\$_, $1, 1) = chr $2" t.kdt; }
export -f overwrite
refuses 'a cut file' 1 'cut.kdt: .*cut short' 'head -c 5000 t.kdt > cut.kdt; kdtree-query cut.kdt --self'
refuses 'a cut pipe' 1 'cut short' 'head -c 5000 t.kdt | kdtree-query --self'
refuses 'a file cut in its signature' 1 'cut short' 'head -c 3 t.kdt > cut.kdt; kdtree-query cut.kdt --self'
refuses 'a changed byte' 1 'checksum' 'overwrite 7001 255 | kdtree-query --self'
refuses 'a changed header' 1 'makes no sense' 'overwrite 12 9 | kdtree-query --self'
refuses 'more than a tree' 1 'more data' 'cat t.kdt t.kdt | kdtree-query --self'
refuses 'a later version' 1 'format version 3' 'overwrite 8 3 | kdtree-query --self'

for stored in "$ROOT"/tests/stored/*.*; do
    prints "the stored $(basename "$stored") opens" '4 1.4142135623730951 5 2|e "f g"' \
        "echo 9 2 | kdtree-query '$stored' -k 2; echo 9 2 | kdtree-query '$stored' -k 2 --print payload"
done

typed_payload_opens() {
    equal 'east,north,class,weight|1.5,2,200,0.5|4,5,7,0.25' "$(points-convert --keep all --to csv "$1" | paste -sd '|')"
    equal 'double double uchar float' "$(points-convert --keep all --to ply "$1" | grep -a '^property' | cut -d ' ' -f 2 | xargs)"
}
for stored in "$ROOT"/tests/stored/typed/*; do check "the stored typed $(basename "$stored") opens whole" typed_payload_opens "$stored"; done
prints 'the stored centres open' '1|0' "printf '1 0\n0 900\n' | kmeans --predict '$ROOT/tests/stored/centres/centres-1.txt'"

done_testing
