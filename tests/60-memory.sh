#!/usr/bin/env bash
# --memory: the same bytes from work done in parts, or a refusal that says what is needed.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
# shellcheck source=tests/split-work.sh
. "$ROOT/tests/split-work.sh"

for job in "${KMEANS_JOBS[@]}" "${QUERY_JOBS[@]}"; do
    cap=200K
    [[ $job != *wide.npy* && $job != *sweep* ]] || cap=800K
    on_devices "in parts: $job" same_when_split "$job" '' "--memory $cap -j 2"
done
on_devices 'breathing on a sample of a stream' same_when_split 'kmeans 4 large.npy' '' '--memory 8M'
on_devices 'a cap that all fits under' same_when_split 'kmeans 5 blobs.npy --restarts 1' '' '--memory 1G'
on_devices 'appended rows' same_when_split 'kmeans 3 blobs.npy --init first --append' '' '--memory 1M'
check 'conversion' same_when_split 'points-convert large.npy --to csv' '' '--memory 100K'
prints 'a pipe is spooled, and leaves nothing' '' \
    'mkdir spool; cat blobs.npy | TMPDIR=spool kmeans 3 --init first --memory 100K | cmp - <(kmeans 3 --init first blobs.npy); ls -A spool'

# stays_under COMMAND...: with a cap of a fifth of the file, it takes little more than a run on nothing does.
stays_under() {
    "$1" --report idle.json "${@:3}" three.txt -o /dev/null
    "$1" --report busy.json "${@:3}" "$2" -o /dev/null --memory 6M
    test $(($(field busy.json resident) - $(field idle.json resident))) -lt $((7 << 20))
}
if is_sanitized; then
    skip 'resident memory' 'a sanitizer keeps what is freed'
else
    points-gen mixture 2500000 -o big.npy
    points-gen mixture 200000 -o medium.csv
    check 'kmeans stays under the cap' stays_under kmeans big.npy 2 --init first --max-iter 2 -q -j 2
    check 'kdtree-query stays under the cap' stays_under kdtree-query medium.csv --self -j 2
    check 'points-convert stays under the cap' stays_under points-convert big.npy -j 2
fi

# The size that a refusal names is enough.
needs_what_it_says() {
    local status=0
    "$@" --memory 100K 2> said > /dev/null || status=$?
    equal 3 $status
    "$@" --memory "$(grep -Eo '[0-9]+[KM]$' said)" > /dev/null
}
on_devices 'a tree says what it needs' needs_what_it_says kdtree-build large.npy
on_devices 'a flock says what it needs' needs_what_it_says boids-sim -n 20000 --steps 2
on_devices 'groups say what they need' needs_what_it_says kdtree-query large.npy --self -r 0.001 --print group
refuses 'too little for the centres' 3 'needs at least [0-9.]+ MB more than --memory' 'kmeans 500 wide.npy --memory 100K'
refuses 'too little for one answer' 3 'one query needs about' 'kdtree-query blobs.npy --self -k 100000 --memory 1M'
refuses 'too little for appended rows' 3 'needs at least.*--append holds the whole' 'kmeans 2 large.npy --append --memory 4M'
refuses 'too little for groups' 3 'or group, needs about --memory' \
    'kdtree-query large.npy --self -r 1 --print group --memory 1M'
refuses 'a size without a number' 2 '--memory must be a size' 'kmeans --memory lots three.txt'
refuses 'a fault in a later part' 1 'point 2999 is all zeros' \
    '{ points-convert blobs.npy | head -n 2999; echo 0 0 0; } | kmeans --cosine --memory 100K'
refuses 'no room for the spool' 1 'temporary file in absent: .*TMPDIR' 'TMPDIR=absent kmeans --memory 1M lattice.txt'

done_testing
