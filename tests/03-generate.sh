#!/usr/bin/env bash
# points-gen, and the samples in data/.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# moments COLUMN DECIMALS: the mean and standard deviation of standard input.
moments() { awk -v c="$1" -v f="%.$2f" '{ sum += $c; squares += $c * $c } END { printf f " " f "\n", sum / NR, sqrt(squares / NR - (sum / NR) ^ 2) }'; }
export -f moments

prints 'uniform fills the unit cube' '0.50 0.29' 'points-gen uniform 100000 | moments 3 2'
prints 'a blob of the mixture has unit width' '1.0' 'points-gen mixture 100000 --blobs 1 | moments 2 1 | cut -d " " -f 2'
prints 'clumps are narrow' '0.0' 'points-gen clustered 1000 --blobs 1 | moments 1 1 | cut -d " " -f 2'
prints 'a scan lies on its ground, within its reach' '0' 'points-gen scan 20000 | awk "{ r = sqrt(\$1 ^ 2 + \$2 ^ 2)
    bad += r < 0.999 || r > 100.001 || (\$3 - 2 * sin(\$1 / 9) * cos(\$2 / 13)) ^ 2 > 0.03 ^ 2 } END { print bad }"'
prints 'dimensions' '7' 'points-gen mixture 1 --dims 7 | wc -w'
prints 'no points' '' 'points-gen uniform 0'
prints 'the seed matters' '2' '(points-gen uniform 1; points-gen uniform 1 --seed 1; points-gen uniform 1 --seed 0) | sort -u | wc -l'
prints 'a longer set begins with the shorter' '' 'points-gen clustered 5 > five; points-gen clustered 50000 | sed -n 1,5p | cmp - five'
check 'any thread count gives the same bytes' same_with '-j 5' points-gen mixture 50000
refuses 'an unknown kind' 2 'uniform\|clustered' 'points-gen spiral 5'
refuses 'a missing count' 2 'N, the number' 'points-gen uniform'
refuses 'a scan in two dimensions' 2 'a scan has 3' 'points-gen scan 5 --dims 2'

samples_are_current() {
    "$ROOT/data/make-samples.sh" .
    for name in chainlink hepta tetra; do cmp $name.data "$ROOT/data/$name.data"; done
}
check 'data/ holds what its script makes' samples_are_current

demo_runs() {
    "$ROOT/scripts/demo.sh" "$SANDBOX/pictures" > shown
    for tool in kmeans kdtree-build kdtree-query boids-sim; do grep -q "^\$ .*$tool" shown; done
}
check 'the demo runs the four tools' demo_runs

done_testing
