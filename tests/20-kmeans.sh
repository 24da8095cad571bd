#!/usr/bin/env bash
# kmeans against the reference.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# matches_reference PRECISION K KIND N DIMS
matches_reference() {
    ugly "$3" "$4" "$5" > points
    kmeans -q "$2" --precision "$1" --init first --tol 0 --max-iter 12 --centres centres --report report points > found
    cat centres >> found
    grep -Eo '"sse": [^,]+' report | cut -d ' ' -f 2 >> found
    reference lloyd "$1" "$2" 12 points > expected
    reference same "$1" expected found
}

on_devices '1 point' matches_reference single 1 uniform 1 3
# Around a warp, a tile and a group of tiles.
for count in 2 31 33 255 256 257 4095 4096 4097 20000; do
    on_devices "$count points" matches_reference single $((count < 9 ? 2 : 9)) uniform $count 3
done
on_devices 'more contenders than a warp has lanes' matches_reference single 300 uniform 2000 3
on_devices 'as many clusters as points' matches_reference single 40 uniform 40 3
for dims in 1 2 3 7 40; do on_devices "$dims dimensions in double precision" matches_reference double 6 uniform 5000 $dims; done
on_devices 'screened centres' matches_reference single 70 uniform 1000 128
on_devices 'screened centres beside an outlier' matches_reference single 40 outlier 1000 150
for kind in $UGLY_KINDS; do on_devices "$kind points" matches_reference double 30 "$kind" 5000 2; done

points-gen mixture 30000 -o mixture.npy
ugly lattice 3000 5 > lattice
same_everywhere 'k-means++ with restarts' kmeans 20 --init kmeans++ --restarts 3 --seed 7 --centres - mixture.npy
same_everywhere 'k-means++ among ties' kmeans -q 12 --init kmeans++ --centres - lattice

prints 'labels are numbered by first appearance' '0|1|0|2|1' "printf '50\n0\n51\n99\n1\n' | kmeans"
prints 'a start from the first points keeps its order' '0|1|1|0' "printf '9\n1\n0\n8\n' | kmeans -k 2 --init first"
prints 'an empty cluster restarts' '5|10' "printf '5\n5\n9\n11\n' | kmeans 2 --init first --centres - -o labels"
prints 'the mean of equal values is that value' '0.1' "printf '0.1\n0.1\n0.1\n' | kmeans 1 --centres - -o labels"
prints 'an outlier leaves the other centres their digits' '0.0015|1e+15' "printf '0.001\n0.002\n1e15\n' | kmeans 2 --centres - -o labels"
prints 'fewer distinct points than clusters is a note' 'kmeans: only 2 distinct points for 3 clusters, so some are empty|0|0|1|1' \
    "printf '1\n1\n2\n2\n' | kmeans 3 2>&1 -o labels; cat labels"
prints 'not converging is a note' 'kmeans: not converged after 1 iteration; --max-iter allows more' 'kmeans 9 --init first --max-iter 1 mixture.npy 2>&1 -o labels'

tolerance_stops_early() {
    kmeans 9 --init first --tol 0 --report full mixture.npy > labels
    kmeans 9 --init first --tol 0.01 --report early mixture.npy > labels
    test "$(field early iterations)" -lt "$(field full iterations)"
    equal true "$(field early converged)"
}
on_devices 'a tolerance stops early' tolerance_stops_early

finds_seven_blobs() {
    kmeans 7 --init kmeans++ --restarts 10 --report report "$ROOT/data/hepta.data" | uniq > labels
    equal '0 1 2 3 4 5 6' "$(paste -sd ' ' labels)"
}
on_devices 'restarts find the seven blobs' finds_seven_blobs

refuses 'fewer points than clusters' 1 'cannot make 3 clusters from 2 points' "printf '1\n2\n' | kmeans"
refuses 'no points' 1 'from 0 points' 'kmeans 1 < /dev/null'
refuses 'no clusters' 2 'K must be' 'kmeans 0 lattice'
refuses 'two different K' 2 'K is given twice' 'kmeans -k 2 3 lattice'

prints 'the default run reports its iterations' 1 \
    "kmeans 4 '$ROOT/data/tetra.data' --report r.json > /dev/null; grep -c '\"iterations\": *[1-9]' r.json"

# A GPU keeps the means of so many long clusters itself, and sorts the points to cut the second set's.
points-gen mixture 3000 --dims 70 --blobs 90 -o long.npy
points-gen mixture 1500 --dims 700 --blobs 50 -o longer.npy
same_everywhere 'the default start with long means' kmeans -q 300 long.npy
same_everywhere 'and with longer ones' kmeans -q 400 longer.npy --precision double
same_everywhere 'and on a sphere' kmeans -q 300 long.npy --cosine

done_testing
