#!/usr/bin/env bash
# kdtree-query's options and outputs, and its time on ugly data.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

printf '0 0\n3 4\n6 8\n0 1\n' > p
printf '0 0\n50 50\n6 8\n' > q

prints 'a radius is inclusive, and a line may be empty' '0 0 3 1 1 5||2 0 1 5' 'kdtree-query p q -r 5'
prints 'a radius with -k is a cut-off' '0 0 3 1|-1 inf -1 inf|2 0 -1 inf' 'kdtree-query p q -r 4 -k 2'
prints 'a radius of a printed distance reaches it' '1' 'echo 1 1 | kdtree-query <(echo 0 0) -r 1.4142135623730951 --print count'
prints 'rows' '0 3 1||2 1' 'kdtree-query p q -r 5 --print rows'
prints 'distances' '0 1|inf inf|0 inf' 'kdtree-query p q -r 4 -k 2 --print distances'
prints 'points' '0 0 0 1|nan nan nan nan|6 8 nan nan' 'kdtree-build p | kdtree-query - q -r 4 -k 2 --print points'
prints 'count' '3|0|2' 'kdtree-query p q -r 5 --print count'
prints 'count up to k' '2|0|2' 'kdtree-query p q -r 5 -k 2 --print count'
prints 'kth' '5|inf|inf' 'kdtree-query p q -r 5 -k 3 --print kth'
prints 'mean' '2|inf|2.5' 'kdtree-query p q -r 5 --print mean'
prints 'mean-square' '0.5|inf|12.5' 'kdtree-query p q -r 5 -k 2 --print mean-square'
prints 'friends of friends' '0|1|0|0|1|2' "printf '0\n10\n1\n2\n11\n30\n' | kdtree-query --self -r 1 --print group"
prints 'friends round a periodic box' '0|1|0' "printf '0.2\n5\n9.9\n' | kdtree-query --self -r 1 --period 10 --print group"
prints 'a summary' 'count 2|mean 3.5|rms 3.5355339059327378|max 4' "printf '0 -3\n6 12\n' | kdtree-query p --summary"
prints 'a summary as CSV' 'count,mean,rms,max|1,3,3,3' "printf '0 -3\n6 12\n' | kdtree-query p --summary -r 3 --to csv"
prints 'one period for each dimension' '2 1' 'echo 96 9 | kdtree-query p --period 10,0'
prints 'a point on the face of a periodic box' '0 0.5' "echo 0.5 | kdtree-query <(printf '10\n5\n') --period 10"
prints 'a radius as CSV has a record for each pair' 'query,row,distance|0,0,0|0,3,1|2,2,0' 'kdtree-query p q -r 1 --to csv'
prints 'a radius as NPY' "[('query', '<i8'), ('row', '<i8'), ('distance', '<f8')]|200" \
    'kdtree-query p q -r 1 --to npy > n.npy; grep -aEo "\[.*\]" n.npy | head -n 1; echo $(($(wc -c < n.npy) - 64))'
prints '-c is for the queries of a tree' '1 0' "kdtree-build p > t; printf 'b,a\n4,3\n' | kdtree-query t -c a,b"
prints 'ragged lines across threads' '' \
    'seq 200000 | kdtree-query --self -r 2 --print rows -j 3 | awk "{ print NF }" | cmp - <(seq 200000 | kdtree-query --self -r 2 --print count)'

refuses 'a negative radius' 2 '--radius must be' 'kdtree-query p q -r -1'
refuses 'too few periods' 2 '--period has 3 lengths' 'kdtree-query p q --period 1,2,3'
refuses 'a negative period' 2 '--period must be' 'kdtree-query p q --period 1,-2'
refuses 'groups without a radius' 2 'need --self and -r' 'kdtree-query p --self --print group'
refuses 'a summary and a field' 2 'either --summary or --print' 'kdtree-query p q --summary --print rows'
refuses 'no payload' 1 'no payload' 'kdtree-query p q --print payload'
refuses 'stack-free on a spatial tree' 2 'needs a balanced tree' 'kdtree-build --layout spatial p | kdtree-query - q --traversal stack-free'

traversals_agree() {
    ugly lattice 3000 3 > points
    ugly uniform 300 3 > queries
    reference nearest double 5 points queries > expected
    kdtree-build --device cpu --layout "$1" points -o tree.kdt
    for traversal in "${@:2}"; do
        for candidates in list heap; do
            kdtree-query tree.kdt queries -k 5 --traversal "$traversal" --candidates $candidates > found
            reference same double expected found
        done
    done
}
on_devices 'every traversal of a balanced tree' traversals_agree balanced stack stack-free cct
on_devices 'every traversal of a spatial tree' traversals_agree spatial stack cct

# At this size, a quadratic search is 9e10 distances; the limit on CPU time is there to end one, not to time anything.
is_not_quadratic() {
    ugly "$1" 300000 3 | kdtree-build --device cpu -o tree.kdt
    ulimit -t 40
    equal 300000 "$(kdtree-query tree.kdt --self "${@:2}" | wc -l)"
}
on_devices 'duplicates' is_not_quadratic identical -k 3 --print kth
on_devices 'counting duplicates' is_not_quadratic identical -r 1 --print count
on_devices 'a mean over duplicates' is_not_quadratic identical -r 1 --print mean
on_devices 'the farthest of duplicates' is_not_quadratic identical -r 1 --print kth
on_devices 'counting duplicates across a period' is_not_quadratic lattice -r 1.1 --period 7 --print count --path spatial
on_devices 'grouping a lattice' is_not_quadratic lattice -r 1 --print group
on_devices 'islands far apart' is_not_quadratic islands -k 3 --print kth
check 'points many periods apart' is_not_quadratic uniform --period 0.003 --print kth --device cpu

# Points beyond the cut-off leave the answers alone, so with enough of those every place on a line is really searched.
printf '%s\n' 'a,b,c,d,red' 0,0,0,0,7 nan,0,0,0,8 1,0,0,0,9 > near.csv
{ cat near.csv && seq -f '%g,0,0,0,1' 1000 4000; } > near-and-far.csv
filled_out_as_if_searched() {
    local format points
    for format in txt csv npy ply; do
        for points in near near-and-far; do
            kdtree-query $points.csv near.csv -c 1-4 --skip-invalid -q -k 2500 -r 5 --to $format "$@" > $points.out
        done
        cmp near.out near-and-far.out
    done
}
on_devices 'a k beyond the points: pairs' filled_out_as_if_searched
on_devices 'a k beyond the points: in parts of lines' filled_out_as_if_searched --memory 2M -j 3
for printed in rows distances points payload count kth mean mean-square; do
    check "a k beyond the points: $printed" filled_out_as_if_searched --print $printed
done

# A radius alone is answered without lists, and with a k that no query reaches, from them.
as_from_lists() {
    kdtree-query spread.txt -q --skip-invalid --precision single --self -r 0.1 -k 500 "$@" > listed.out
    kdtree-query spread.txt -q --skip-invalid --precision single --self -r 0.1 "$@" | cmp - listed.out
}
{ points-gen uniform 2000 && echo nan 0 0 && echo 5 5 5; } > spread.txt
for printed in mean mean-square; do on_devices "$printed without lists" as_from_lists --print $printed; done
prints 'the farthest within a radius' '5|inf|5' 'kdtree-query p q -r 5 --print kth'

# takes_path NAME ARGUMENTS...: naming the path changes the report, and not the answers.
takes_path() {
    kdtree-query cloud.npy --self -k 5 "${@:2}" > chosen.out
    kdtree-query cloud.npy --self -k 5 "${@:2}" --path "$1" --report path.json | cmp - chosen.out
    equal "\"$1\"" "$(field path.json path)"
}
points-gen clustered 3000 -o cloud.npy
for path in all-pairs balanced spatial-tuned spatial scan; do
    on_devices "the path $path" takes_path $path
    on_devices "the path $path, in parts" takes_path $path --memory 120K
done

# as_by_scan ARGUMENTS...: the CPU's own choice of path gives what comparing every pair gives.
as_by_scan() {
    kdtree-query cloud.npy some.npy --device cpu --path scan "$@" > scanned.out
    kdtree-query cloud.npy some.npy --device cpu --report path.json "$@" | cmp - scanned.out
    equal '"spatial-tuned"' "$(field path.json path)"
}
points-gen clustered 40 --seed 2 -o some.npy
check 'lists too long for the pools that a cap allows' as_by_scan -k 2000 --memory 2M
check 'and those within a radius' as_by_scan -r 0.7 --memory 2M
check 'many periods under a cap' as_by_scan -k 9 --period 0.1 --memory 2M
check 'many periods, with no room for a second tree' as_by_scan -k 9 --period 0.1 --memory 300K

refuses 'a path that cannot serve' 2 "'spatial-tuned' cannot serve this search; choose from: spatial, scan" \
    'kdtree-query cloud.npy --self --period 1 --candidates heap --path spatial-tuned'
refuses 'a path that does not exist' 2 "'quick' does not exist; choose from: all-pairs" 'kdtree-query cloud.npy --self --path quick'

done_testing
