#!/usr/bin/env bash
# kmeans' starts, weights, scales and outputs.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# 64 tight blobs on a grid, whose best error is known to be that of the grid itself.
points-gen uniform 6400 --dims 2 | awk '{ print $1 + 2.5 * (NR % 8), $2 + 2.5 * (int(NR / 8) % 8) }' > grid
breathing_finds_every_blob() {
    kmeans 64 --restarts 1 --report report grid > labels
    equal 100 "$(sort labels | uniq -c | awk '{ print $1 }' | sort -u)"
}
on_devices 'breathing finds every blob' breathing_finds_every_blob

finds_a_small_far_cluster() {
    (points-gen uniform 300000 --dims 2 && printf '900 900\n901 900\n') | kmeans 5 --centres centres > /dev/null
    grep -qx '900.5 900' centres
}
on_devices 'a sample does not miss a small, far cluster' finds_a_small_far_cluster

# Twelve pairs lie far from a sample's worth of other points, on a circle. Each must get a centre of its own.
points-gen mixture 60000 --dims 2 --blobs 6 > near
awk 'BEGIN { for (i = 0; i < 24; i++) print 2000 * cos(int(i / 2) * 0.52) + i % 2, 2000 * sin(int(i / 2) * 0.52) }' > far
finds_every_far_cluster() {
    for seed in 0 1 2 3; do
        cat near far | awk '{ print $0, 1 + NR % 3 }' | kmeans 18 --seed "$seed" "$@" | tail -n 24 > labels
        equal 12 "$(uniq labels | wc -l)"
        equal 12 "$(sort -u labels | wc -l)"
    done
}
on_devices 'breathing finds many far clusters, whatever the seed' finds_every_far_cluster -c 1,2
on_devices 'and with weights' finds_every_far_cluster --weights 3

a_heavy_point_gets_a_centre() {
    (awk '{ print $0, 1 }' near && echo 30 30 1e9) | kmeans 3 --weights 3 --centres centres > /dev/null
    awk '$1 > 29.99 && $2 > 29.99' centres | grep -q .
}
on_devices 'a sample does not miss a heavy point' a_heavy_point_gets_a_centre

# Two heavy points take a centre each. The other 18 should divide the light points evenly, which bounds the error.
light_points_are_clustered_too() {
    awk 'BEGIN { print "0 1"; print "1 1"; for (i = 1; i < 3000; i++) print i / 3000, 1e-40 }' > light
    kmeans -q 20 light --weights 2 --max-iter 2 --report report > /dev/null
    awk -v sse="$(field report sse)" 'BEGIN { exit !(sse < 3000 * 1e-40 / (12 * 18 ^ 2)) }'
}
on_devices 'points that weigh next to nothing are clustered too' light_points_are_clustered_too

no_cluster_is_empty() {
    points-gen uniform 60 --dims 40 > few
    for limit in 0 1 300; do equal 60 "$(kmeans -q 60 few --max-iter $limit | sort -u | wc -l)"; done
}
on_devices 'no cluster is empty, however few the iterations' no_cluster_is_empty

# Directions that are nearly all at right angles, some of them repeated. Mergers that ignore the sphere heap them up.
broad_clusters_on_a_sphere() {
    points-gen uniform 150 --dims 130 | awk '{ for (i = 1; i <= NF; i++) $i -= 0.5; for (i = 0; i <= NR % 3; i++) print }' > rays
    kmeans 100 rays --cosine --report breathed > /dev/null
    kmeans 100 rays --cosine --init kmeans++ --restarts 10 --report seeded > /dev/null
    awk -v breathed="$(field breathed sse)" -v seeded="$(field seeded sse)" 'BEGIN { exit !(breathed < seeded) }'
}
on_devices 'breathing beats k-means++ among broad clusters on a sphere' broad_clusters_on_a_sphere

# Without room for a tree of the centres, their neighbours are found another way. A lattice is full of ties.
same_without_a_tree() {
    ugly lattice 1500 3 > ties
    kmeans -q 400 ties > expected
    kmeans -q 400 ties --memory 1M -j 1 | cmp - expected
}
check 'many clusters are the same under a small cap' same_without_a_tree

points-gen uniform 100000 -o even.npy
ends_by_itself() {
    kmeans 64 even.npy --max-iter 100 --report report > /dev/null
    equal true "$(field report converged)"
    kmeans 64 even.npy --max-iter 2 -q --report report > /dev/null
    equal 'false 2' "$(field report converged) $(field report iterations)"
}
on_devices 'the default run ends by itself on even data, or at --max-iter' ends_by_itself

meets_a_tolerance() {
    kmeans 20 even.npy --tol 0 --max-iter 1000 --centres centres > /dev/null
    kmeans --init centres even.npy --tol 0 --report report > /dev/null
    equal 0 "$(field report iterations)"
}
check 'with --tol 0 it reaches a fixed point' meets_a_tolerance

points-gen mixture 270000 --blobs 20 -o large.npy
points-gen mixture 9000 --dims 40 --blobs 30 -o wide.npy
points-gen mixture 3000 --dims 6 --precision double | awk '{ print $0, NR % 4 * 0.3 }' > weighted
same_everywhere 'breathing' kmeans 20 --centres - grid
same_everywhere 'breathing on a sample' kmeans 8 --centres - large.npy
same_everywhere 'breathing in many dimensions' kmeans 16 --centres - wide.npy
same_everywhere 'breathing with many clusters' kmeans 500 --centres - grid
same_everywhere 'weights, scales and cosines' kmeans -q 7 --weights 7 --standardize --cosine --centres - weighted
same_everywhere 'a sweep' kmeans --sweep 2:4 --init random grid

# sweep_matches_single_runs OPTION...
sweep_matches_single_runs() {
    kmeans -q --sweep 3:9 "$@" > swept
    for k in 3 4 5 6 7 8 9; do kmeans -q --sweep $k:$k "$@"; done | cmp - swept
    kmeans -q 5 --report report "$@" > /dev/null
    equal "$(grep -Eo '"sse": [^,]+' report | cut -d ' ' -f 2)" "$(awk '$1 == 5 { print $2 }' swept)"
}
on_devices 'a sweep gives what each K gives alone' sweep_matches_single_runs wide.npy
on_devices 'also with weights and scales' sweep_matches_single_runs weighted --weights 7 --standardize

updates_agree() {
    kmeans -q --init kmeans++ --centres - "$@" > expected
    for update in scatter gather reduce; do kmeans -q --init kmeans++ --centres - --update $update "$@" | cmp - expected; done
}
on_devices 'every update gives the same bytes' updates_agree 40 grid
on_devices 'every update gives the same bytes with weights' updates_agree 5 --weights 7 weighted
prints 'an update gets a note on the CPU' 'kmeans: --update chooses a GPU kernel, but this run uses the CPU; --device gpu asks for a GPU' \
    'seq 9 | kmeans --update gather 2>&1 > /dev/null'
prints 'but not auto, and not under -q' '' '{ seq 9 | kmeans --update auto; seq 9 | kmeans --update gather -q; } 2>&1 > /dev/null'

centres_give_the_labels_again() {
    kmeans -q 6 -c 1-6 --centres "$1" "${@:2}" weighted > fitted
    kmeans -q -c 1-6 --predict "$1" weighted | cmp - fitted
}
on_devices 'saved centres' centres_give_the_labels_again centres.npy
on_devices 'saved centres remember their scales and metric' centres_give_the_labels_again centres.csv --standardize --cosine

printf '0\n1\n8\n9\n' > four
prints 'a weight counts as that many points' '1|12' "printf '0 3\n4 1\n' | kmeans 1 --weights 2 --centres - --report r -o l; grep -Eo 'sse\": [0-9.]+' r | cut -d ' ' -f 2"
prints 'a point of no weight is labelled, but no centre' '# pointkit-columns x|0|4|0|1|1' "printf 'x,w\n0,1\n4,1\n1000,0\n' | kmeans 2 --weights w --centres -"
prints 'the weighted mean of equal values is that value' '0.1' "printf '0.1 0.3\n0.1 0.7\n0.1 3\n' | kmeans 1 --precision single --weights 2 --centres - -o l"
prints 'standardizing weighs columns alike' '0 1 0 1 0 1' "printf '0 0\n1 900\n0 1000\n1 100\n0 450\n1 550\n' | kmeans 2 --standardize --one-line"
prints 'a constant column keeps its scale' '# pointkit-scales 2 1|2 0.1' "printf '0 0.1\n4 0.1\n' | kmeans 1 --standardize --centres - -o l"
prints 'cosine clusters directions' '# pointkit-metric cosine|1 0|0 1|0|1|0|1' "printf '1 0\n0 2\n90 0\n0 70\n' | kmeans 2 --cosine --centres -"
prints 'opposite directions leave a centre where it was' '1 0' "printf '1 0\n-1 0\n' | kmeans 1 --cosine --init first --centres - -o l | tail -n 1"
prints 'a warm start keeps its order, and gives K' '1|1|0|0' "printf '7\n3\n' > c; kmeans --init c four"
prints 'starts that no point wants' '0' "printf '40\n0\n10\n' > c; printf '10\n20\n30\n' | kmeans --init c -v 2>&1 | sed -n 's/^sse *//p'"
prints 'random starts are different rows' '4' 'kmeans 4 --init random --max-iter 0 -q four | sort -u | wc -l'
prints 'predicting fewer points than centres' '2' 'echo 8.2 | kmeans --predict four'
prints 'predicting nothing' '' 'kmeans --predict four < /dev/null'
prints 'a sweep' '1 65 0|2 1 0.8745098039215686' 'kmeans --sweep 1:2 four'
prints 'one line' '0 0 1 1' 'kmeans 2 --one-line four'
prints 'appending keeps each row as it was' "name,x,y,label|\"a, b\",0.50,0,0|\"'=c\",9,,-1|d,9,9,1" \
    "printf 'name,x,y\n\"a, b\",0.50,0\n=c,9,\nd,9,9\n' | kmeans 2 --append --skip-invalid --to csv"
prints 'skipped rows keep their lines, and count as rows' '-1|0|-1|0|1|-1' "printf '6\nNA 1\n0 0\ninf 0\n1 0\n9 0\nnan 0\n' | kmeans 2 --skip-invalid"
prints 'skipped rows of NPY' '0|-1|1' "printf '0\n5\n9\n' > c; 
    printf '0\n7\n9.5\n' | kdtree-query c -k 1 -r 1 --print distances --to npy | kmeans 2 --skip-invalid"

prints 'a word is skipped' '0|-1|0' "printf '1\noops\n2\n' | kmeans 1 --skip-invalid"
refuses 'a negative weight, after a skipped row' 1 ':3: the weight is negative' "printf '0 1\nnan 1\n4 -1\n' | kmeans 1 --weights 2 --skip-invalid"
refuses 'too few points with weight' 1 'from 1 point of positive weight' "printf '0 1\n4 0\n' | kmeans 2 --weights 2"
refuses 'several columns of weights' 2 'one is wanted' 'kmeans -q --weights 1-2 weighted'
refuses 'a zero vector under cosine' 1 ':2: .*no direction' "printf '1 0\n0 0\n' | kmeans 1 --cosine"
refuses 'centres of another dimension' 1 'four: the centres have 1 dimensions, but the points have 2' 'kmeans --predict four grid'
refuses "another K than the centres'" 2 'K is 3, but four has 4' 'kmeans 3 --init four four'
refuses 'an unknown start' 2 "no file 'kmeans\+'" 'kmeans --init kmeans+ four'
refuses 'scales as NPY' 2 'c.npy cannot record' 'kmeans --standardize --centres c.npy four'
refuses 'damaged scales' 1 'needs 1 positive number' "printf '# pointkit-scales 0\n1\n' > c; kmeans --predict c four"
refuses 'a falling sweep' 2 '--sweep must be' 'kmeans --sweep 5:2 four'
refuses 'a sweep past the points' 1 'cannot make 9 clusters' 'kmeans --sweep 2:9 four'

same_everywhere 'more centres than tiles can list' bash -c 'points-gen uniform 20000 | kmeans 17000 --init first --max-iter 2 -q "$@"' -
refuses 'recorded scales cannot go on into NPY' 2 'cannot record the scales' \
    "printf '# pointkit-scales 2\n1\n' > start; echo 3 | kmeans --init start --centres c.npy"

done_testing
