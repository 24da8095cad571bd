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
points-gen mixture 9000 --blobs 5 | awk '{ print $0, NR % 9 }' > heavy.txt
on_devices 'breathing on a sample that does not fit either' same_when_split 'kmeans 3 heavy.txt -c 1-3' '' '--memory 400K -j 2'
cat heavy.txt heavy.txt > heavier.txt
on_devices 'and with weights' same_when_split 'kmeans 3 heavier.txt --weights 4' '' '--memory 400K -j 2'
on_devices 'a cap that all fits under' same_when_split 'kmeans 5 blobs.npy --restarts 1' '' '--memory 1G'
on_devices 'appended rows' same_when_split 'kmeans 3 blobs.npy --init first --append' '' '--memory 1M'
check 'conversion' same_when_split 'points-convert large.npy --to csv' '' '--memory 100K'
prints 'a pipe is spooled, and leaves nothing' '' \
    'mkdir spool; cat blobs.npy | TMPDIR=spool kmeans 3 --init first --memory 100K | cmp - <(kmeans 3 --init first blobs.npy); ls -A spool'

# The smallest of these caps needs a forest, and the others hold one tree, imported or built, with batches of all sizes.
same_under_caps() {
    local cap
    for cap in 280K 400K 700K 3M; do same_when_split "$1" '' "--memory $cap -j 2"; done
}
kdtree-build blobs.npy -o balanced.kdt
kdtree-build blobs.npy --layout spatial -o spatial.kdt
kdtree-build weighted.txt -c 1-3 --skip-invalid -q -o skipping.kdt
for job in 'blobs.npy --self -k 7' 'balanced.kdt blobs.npy -r 0.5 --to csv' 'balanced.kdt --self -k 3 --traversal stack-free' \
    'spatial.kdt --self -r 0.5 --print count' 'spatial.kdt lattice.txt -k 2 --to npy' 'balanced.kdt lattice.txt -k 2 --traversal cct' 'skipping.kdt --self -r 0.3'; do
    on_devices "in one tree or in parts: $job" same_under_caps "kdtree-query $job"
done
on_devices 'points are printed in slices' same_when_split 'kdtree-query balanced.kdt --self -k 5 --print points' '' '--memory 400K'

# searches_by TREES ARGUMENTS...: how the report says that the points were held.
searches_by() {
    kdtree-query "${@:2}" --report held.json -o /dev/null
    equal "\"$1\"" "$(field held.json tree)"
}
points-gen uniform 270000 --dims 2 -o even.npy
kdtree-build even.npy -o even-balanced.kdt
kdtree-build even.npy --layout spatial -o even-spatial.kdt
points-convert even.npy -o even.csv
points-gen uniform 100 --dims 2 --seed 1 -o few.npy
check '66 bytes a point hold one tree' searches_by built even.npy few.npy --memory 17M
check 'so do 90 for text, in double precision' searches_by built even.csv few.npy --memory 23M
check 'a spatial tree file is used as it is' searches_by imported even-spatial.kdt few.npy --memory 18M
check 'so is a balanced one, with room to spare' searches_by imported even-balanced.kdt few.npy --memory 50M
check 'otherwise its points make a new tree' searches_by built even-balanced.kdt few.npy --memory 20M
points-convert few.npy -o few.txt
check 'a float tree is widened for double queries' searches_by imported even-spatial.kdt few.txt --memory 20M
check 'so is a balanced one that is walked' searches_by imported even-balanced.kdt few.txt --traversal cct --memory 14M
check 'and a forest needs no wider copy of it' searches_by forest even-balanced.kdt few.txt --memory 13M
check 'less memory takes a forest' searches_by forest even.npy few.npy --memory 12M

# stays_under COMMAND...: with a cap of a fifth of the file, it takes little more than a run on nothing does.
stays_under() {
    "$1" --report idle.json "${@:3}" three.txt -o /dev/null
    "$1" --report busy.json "${@:3}" "$2" -o /dev/null --memory 6M
    test $(($(field busy.json resident) - $(field idle.json resident))) -lt $((7 << 20))
}

# search_takes_at_most MEGABYTES ARGUMENTS...: beyond what a search of nothing takes.
search_takes_at_most() {
    kdtree-query three.txt --self --report idle.json -o /dev/null
    kdtree-query "${@:2}" -j 2 --report busy.json -o /dev/null
    test $(($(field busy.json resident) - $(field idle.json resident))) -le $(($1 << 20))
}
if is_sanitized; then
    skip 'resident memory' 'a sanitizer keeps what is freed'
else
    points-gen mixture 2500000 -o big.npy
    points-gen mixture 200000 -o medium.csv
    check 'kmeans stays under the cap' stays_under kmeans big.npy 2 --init first --max-iter 2 -q -j 2
    check 'kdtree-query stays under the cap' stays_under kdtree-query medium.csv --self -j 2
    check 'points-convert stays under the cap' stays_under points-convert big.npy -j 2
    for job in 'even.npy --self -k 16' 'even.csv --self -r 0.004' 'even-balanced.kdt even.npy -r 0.004 --print count' \
        'even-spatial.kdt even.npy -k 4 --print points'; do
        # shellcheck disable=SC2086 # a job is a list of words
        check "one tree stays under the cap: $job" search_takes_at_most 24 $job --memory 24M
    done
    points-gen uniform 300000 --dims 2 --seed 2 -o many.txt
    check 'a widened tree stays under the cap' search_takes_at_most 22 even-spatial.kdt many.txt -k 4 --memory 22M
    echo 1 1 > one.txt
    for options in '--print count' '--to txt' '--to npy --print points'; do
        # shellcheck disable=SC2086
        check "a k beyond the points takes no memory: $options" search_takes_at_most 12 three.txt one.txt -k 3000000 $options
    done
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
prints 'the largest k fits under a cap' '2|2|2' 'kdtree-query three.txt --self -k 2147483647 --print count --memory 100K'
refuses 'too little for the centres' 3 'needs at least [0-9.]+ MB more than --memory' 'kmeans 500 wide.npy --memory 100K'
refuses 'too little for one answer' 3 'one query needs about' 'kdtree-query large.npy --self -k 100000 --memory 1M'
refuses 'too little for the rows of a named pipe' 3 'needs at least.*a named pipe cannot be read twice' \
    'mkfifo pipe; cat large.npy > pipe 2> /dev/null & kmeans 2 pipe --append --memory 4M'
refuses 'too little for groups' 3 'a label for each point needs about --memory' \
    'kdtree-query large.npy --self -r 1 --print group --memory 1M'
refuses 'too little for normals' 3 'the whole tree, for --print normal, needs' 'kdtree-query blobs.npy --self -k 5 --print normal --memory 100K'
for job in 'kmeans 3 --init first' 'kdtree-query --self -r 0.01 --print group,count'; do
    prints "appending to a pipe: $job" '' "cat large.npy | $job --append --memory 4M | cmp - <($job --append large.npy)"
    prints "and to a substitution: $job" '' "$job --append --memory 200K <(cat lattice.txt) | cmp - <($job --append lattice.txt)"
done
prints 'a table gets its labels in place' 'x,y,label|1,1,0' \
    "(echo x,y; tr ' ' , < three.txt) > own.csv; kmeans 2 own.csv --append -o own.csv --memory 1M; sed 2q own.csv"
refuses 'a size without a number' 2 '--memory must be a size' 'kmeans --memory lots three.txt'
refuses 'a fault in a later part' 1 'row 2999: the point is all zeros' \
    '{ points-convert blobs.npy | head -n 2999; echo 0 0 0; } | kmeans --cosine --memory 100K'
refuses 'no room for the spool' 1 'temporary file in absent: .*TMPDIR' 'TMPDIR=absent kmeans --memory 1M lattice.txt'

done_testing
