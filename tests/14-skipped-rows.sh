#!/usr/bin/env bash
# --skip-invalid in the k-d tools: other rows keep their numbers, and every skipped query keeps its line.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

printf 'x,y,name\n,0,a\n0,0,b\nnan,1,c\n3,4,d\n0,1,e\n5,inf,f\n' > gaps.csv
self() { prints "$1" "$2" "kdtree-query -q --skip-invalid --self gaps.csv $3"; }
self 'pairs' '-1 inf|4 1|-1 inf|4 4.242640687119285|1 1|-1 inf' ''
self 'several rows' '-1 -1|4 3|-1 -1|4 1|1 3|-1 -1' '-k 2 --print rows'
self 'a radius' '-1|4|-1||1|-1' '-r 2 --print rows'
self 'counts' '-1|1|-1|0|1|-1' '-r 2 --print count'
self 'counts up to k' '-1|1|-1|0|1|-1' '-k 2 -r 2 --print count'
self 'groups' '-1|0|-1|1|0|-1' '-r 2 --print group'
self 'payload' '""|e|""|e|b|""' '--print payload'
self 'points' 'nan nan|0 1|nan nan|0 1|0 0|nan nan' '--print points'
prints 'only skipped queries' '-1 inf' 'echo nan 1 | kdtree-query -q --skip-invalid gaps.csv'
prints "a tree's text has the file's rows" '# skipped 0 2 5|0 1 4|0 0 1|3 4 3' 'kdtree-build -q --skip-invalid gaps.csv | tail -n 4'
refuses 'a tree with a row both skipped and there' 1 'repeated or out of range' \
    "kdtree-build -q --skip-invalid gaps.csv | sed 's/skipped 0 2/skipped 1 2/' | kmeans 1"

tree_remembers() {
    kdtree-build --skip-invalid --keep name --layout "$1" gaps.csv -o "$2"
    equal '3 1|d' "$({ echo 3 3 | kdtree-query "$2" && echo 3 3 | kdtree-query "$2" --print payload; } | paste -sd '|')"
    kdtree-query "$2" --self --to npy | cmp - <(kdtree-query --skip-invalid gaps.csv --self --to npy)
    kdtree-query "$2" "$2" | cmp - <(kdtree-query --skip-invalid gaps.csv gaps.csv)
    equal '-1 0 -1 1 0 -1' "$(kmeans 2 "$2" | paste -sd ' ')"
    equal '0 0 b|3 4 d|0 1 e' "$(points-convert --keep all "$2" | paste -sd '|')"
}
for layout in balanced spatial; do
    for file in tree tree.kdt; do on_devices "a $layout $file remembers its skipped rows" tree_remembers $layout $file; done
done
for stored in "$ROOT"/tests/stored/skipped/*; do
    prints "the stored $(basename "$stored") opens" '3 1' "echo 3 3 | kdtree-query '$stored'"
done

# With this k, a batch is a few hundred queries. A far point in the place of each gap changes no other line.
gaps_fall_across_batches() {
    points-gen uniform 1500 | awk 'NR % 7 < 2 { $1 = "nan" } 1' > holed
    sed 's/^nan/1e6/' holed | kdtree-query --self -k 100000 -r 0.2 --print count | awk 'NR % 7 < 2 { $1 = -1 } 1' > expected
    kdtree-query --skip-invalid holed --self -k 100000 -r 0.2 --print count | cmp - expected
}
on_devices 'gaps fall across batches' gaps_fall_across_batches

done_testing
