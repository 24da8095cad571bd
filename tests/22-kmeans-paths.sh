#!/usr/bin/env bash
# Each path of k-means, forced in turn, against the reference.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# path_matches_reference PATH PRECISION K KIND N DIMS [OPTION...]
path_matches_reference() {
    ugly "$4" "$5" "$6" > points
    kmeans -q "$3" --path "$1" --precision "$2" --init first --tol 0 --max-iter 8 --centres centres --report report \
        "${@:7}" points > found
    equal "\"$1\"" "$(field report path)"
    cat centres >> found
    grep -Eo '"sse": [^,]+' report | cut -d ' ' -f 2 >> found
    reference lloyd "$2" "$3" 8 points > expected
    reference same "$2" expected found
}

# The dimensions are ones that the path serves on both devices.
for path_and_dims in 'tiles 1' 'tiles 3' 'tiles 4' 'tiles 5' 'tiles 8' 'screen 5' 'screen 40' 'all-pairs 2' 'all-pairs 40'; do
    read -r path dims <<< "$path_and_dims"
    name="$path in $dims dimensions"
    on_devices "$name" path_matches_reference "$path" single 70 uniform 4200 "$dims"
    on_devices "$name, with ties and few centres" path_matches_reference "$path" double 3 lattice 700 "$dims"
    on_devices "$name, in parts" path_matches_reference "$path" single 5 uniform 6000 "$dims" --memory 500K -j 1
done
check 'tiles in 12 dimensions (cpu)' path_matches_reference tiles single 20 uniform 1000 12 --device cpu

# The reference has no weights, cosines or random starts, so there the paths are compared with each other.
# paths_agree OPTION...
paths_agree() {
    ugly uniform 1500 7 > points
    kmeans -q 18 --path all-pairs --centres - "$@" points > expected
    test -s expected
    kmeans -q 18 --path screen --centres - "$@" points | cmp - expected
    kmeans -q 18 --path tiles --centres - "$@" points | cmp - expected
}
# The first rows lie ever farther out, so some of the centres do.
screen_allows_for_far_centres() {
    points-gen mixture 4000 --dims 24 --blobs 40 | awk 'NR < 5 { for (i = 1; i <= NF; i++) $i *= 6 ^ NR } { print }' > far
    for path in screen all-pairs; do kmeans 30 far -q --precision single --init first --tol 0 --path $path --centres - > $path; done
    cmp screen all-pairs
}
check "the CPU's screen allows for far centres" screen_allows_for_far_centres

on_devices 'the paths agree when breathing' paths_agree
on_devices 'the paths agree with weights' paths_agree --weights 7 --init kmeans++
on_devices 'the paths agree on a sphere' paths_agree --cosine --init random

# chooses PATH K DIMS
chooses() {
    ugly uniform 200 "$3" | kmeans -q "$2" --init first --report report > labels
    equal "\"$1\"" "$(field report path)"
}
on_devices 'three dimensions take tiles' chooses tiles 20 3
on_devices 'many take the screen' chooses screen 100 64

refuses 'an unknown path' 2 "'fastest' is unknown.*: tiles, all-pairs " 'seq 9 | kmeans --path fastest'
refuses 'a path that cannot serve' 2 "'screen' does not suit.*: tiles, all-pairs " 'seq 9 | kmeans --path screen'

choice_is_right() {
    "$BUILD/tests/unit/kmeans_paths" > choices
    grep -q '^1\.\.[1-9]' choices
    equal '' "$(grep '^not ok' choices)"
}
check 'the choice of a path, for both devices' choice_is_right

done_testing
