# shellcheck shell=bash
# Sourced by the tests of --memory and of ranks: files, and commands whose output must not depend on how work is split.

points-gen mixture 3000 --blobs 12 -o blobs.npy
points-gen mixture 700 --dims 24 --blobs 9 --precision double -o wide.npy
points-gen clustered 270000 --dims 2 --blobs 8 -o large.npy
points-gen mixture 300 --blobs 12 --seed 1 -o queries.npy
ugly lattice 2500 3 > lattice.txt
ugly outlier 2000 2 > outlier.txt
points-gen mixture 2500 --blobs 5 | awk '{ print (NR % 50 < 2 ? "nan" : $1), $2, $3, NR % 7 }' > weighted.txt
printf '1 1\n1 1\n4 5\n' > three.txt
printf '0 0 0\n900 900 900\n-900 0 0\n1 1 1\n' > far-centres.txt

# shellcheck disable=SC2034
KMEANS_JOBS=(
    'kmeans 5 blobs.npy --restarts 1 --centres /dev/stdout --one-line'
    'kmeans 40 wide.npy --init kmeans++ --restarts 2 --to npy'
    'kmeans 30 lattice.txt --init first'
    'kmeans 3 outlier.txt --init random --seed 3 --max-iter 2 --to csv'
    'kmeans --init far-centres.txt blobs.npy --update reduce'
    'kmeans 4 weighted.txt --weights 4 --skip-invalid --standardize --init kmeans++'
    'kmeans 6 wide.npy --cosine --init random'
    'kmeans --sweep 2:4 blobs.npy --init kmeans++'
    'kmeans --predict far-centres.txt weighted.txt -c 1-3 --skip-invalid'
    'kmeans 3 three.txt'
    'kmeans 4 weighted.txt --weights 4 --skip-invalid --standardize --init first --append --print distance,label --catalogue /dev/stdout'
    'kmeans 3 blobs.npy -c 1-2 --metric great-circle --init first --centres /dev/stdout --print distance'
    'kmeans --predict far-centres.txt blobs.npy --catalogue /dev/stdout --to ply'
)
# shellcheck disable=SC2034
QUERY_JOBS=(
    'kdtree-query blobs.npy queries.npy -k 9 --to npy'
    'kdtree-query lattice.txt --self -k 20'
    'kdtree-query lattice.txt queries.npy -r 2'
    'kdtree-query blobs.npy --self -r 0.5 --period 3,0,20'
    'kdtree-query outlier.txt --self -r 0.05 --print count'
    'kdtree-query weighted.txt -c 1-3 --skip-invalid --self -k 3 -r 0.4 --traversal stack-free'
    'kdtree-query wide.npy --self --summary'
    'kdtree-query three.txt --self -k 4'
    'kdtree-query /dev/null queries.npy'
    'kdtree-query outlier.txt --self -r 1e10 --print mean'
    'kdtree-query wide.npy --self -r 7 --print mean-square'
    'kdtree-query weighted.txt -c 1-3 --skip-invalid --self -r 0.4 --period 3 --print kth'
    'kdtree-query blobs.npy --self -r 0.5 --period 3,0,20 --print group --catalogue /dev/stdout'
    'kdtree-query lattice.txt --self -r 1 --min-points 70 --min-size 200'
    'kdtree-query weighted.txt -c 1-3 --skip-invalid --self -r 0.6 --min-points 5 --print count,group,mean --append'
    'kdtree-query blobs.npy queries.npy -k 3 --print mean,rows --append --to csv'
    'kdtree-query blobs.npy --self -c 1-2 --metric great-circle -r 2e4 --print group,mean'
    'kdtree-query wide.npy --self --metric cosine -k 3'
    'kdtree-query blobs.npy --self --pairs 0.1:9:4'
)

# same_when_split JOB LAUNCHER [OPTIONS]: the launcher and the options are lists of words.
# shellcheck disable=SC2086
same_when_split() {
    local expected
    expected=.expected-$(cksum <<< "$1" | cut -d ' ' -f 1)
    [ -e "$expected" ] || $1 -q --device cpu -o "$expected" > "$expected.side"
    $2 $1 -q ${3:-} -o .actual > .side
    test -s "$expected"
    cmp "$expected" .actual && cmp "$expected.side" .side
}
