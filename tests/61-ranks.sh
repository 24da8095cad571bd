#!/usr/bin/env bash
# Several ranks under MPI: the same bytes as one, and one end for all. `make test MPI=1` runs these.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
if [ "${MPI:-}" != 1 ]; then
    refuses 'a build without MPI does not run as a rank' 2 'MPI=1' 'OMPI_COMM_WORLD_SIZE=2 boids-sim -n 1'
    skip 'several ranks' 'built without MPI=1'
    done_testing
    exit
fi
# shellcheck source=tests/split-work.sh
. "$ROOT/tests/split-work.sh"
boids-sim -n 400 --extent 15 --steps 5 -o flock.npy
boids-sim -n 400 --extent 15 --steps 5 -o flock.txt
kdtree-build blobs.npy -o blobs.kdt

BOIDS_JOBS=(
    'boids-sim -n 3000 --extent 30 --steps 60'
    'boids-sim flock.npy --extent 15 --steps 80 --boundary periodic --noise 0.1 --every 20 --to xyz'
    'boids-sim flock.txt --extent 1e6 --steps 30 --method scattered --every 10 --to npy'
    'boids-sim -n 300 --extent 5 --steps 20 --boundary periodic --dims 2 --method naive --to csv'
    'boids-sim -n 500 --extent 40 --steps 10 --dt 50 --boundary reflect --fov 200 --to ply'
    'boids-sim -n 2 --extent 3 --steps 30 --every 15'
    'boids-sim -n 0 --every 50'
    'boids-sim --model vicsek -n 900 --dims 2 --extent 9 --noise 2 --speed 0.3 --steps 40'
    'boids-sim --model vicsek flock.txt --extent 15 --radius 4 --noise 1 --steps 20'
    'boids-sim -n 80 --extent 12 --steps 20 --runs 2 --vary noise=0,0.5 --measure groups'
)

# The CPU has every job on 2, 3 and 5 ranks. A GPU takes longer to start, so it has them in turn.
turn=0
counts=(2 3 5)
for job in "${KMEANS_JOBS[@]}" "${QUERY_JOBS[@]}" "${BOIDS_JOBS[@]}" 'kmeans 4 large.npy' 'kdtree-query blobs.kdt queries.npy'; do
    for ranks in "${counts[@]}"; do check "$ranks ranks: $job" same_when_split "$job" "on_ranks $ranks"; done
    ranks=${counts[turn++ % 3]}
    if has_gpu; then
        check "$ranks ranks on a GPU: $job" same_when_split "$job" "on_ranks $ranks" '--device gpu'
    else
        skip "$ranks ranks on a GPU: $job" 'no GPU'
    fi
done
for job in "${KMEANS_JOBS[0]}" "${QUERY_JOBS[0]}" "${BOIDS_JOBS[0]}"; do
    check "one rank: $job" same_when_split "$job" 'on_ranks 1'
done
for job in "${KMEANS_JOBS[5]}" "${QUERY_JOBS[1]}" "${QUERY_JOBS[3]}"; do
    on_devices "ranks, in parts: $job" same_when_split "$job" 'on_ranks 3' '--memory 120K'
done
prints 'standard input and output' '' 'on_ranks 3 kmeans 4 --init first < lattice.txt | cmp - <(kmeans 4 --init first lattice.txt)'
prints 'the log' '' 'flock=(-n 900 --extent 30 --boundary periodic --steps 9 --measure milling,groups,nearest -o /dev/null)
    boids-sim "${flock[@]}" --log one.csv
    on_ranks 3 boids-sim "${flock[@]}" --log three.csv
    cmp <(cut -d , -f 1,4- one.csv) <(cut -d , -f 1,4- three.csv)'
refuses 'the first run of an ensemble that fails' 1 'run 2: ' 'on_ranks 3 boids-sim --model vicsek -n 50 --extent 3 --vary speed=1,1e-8,1,1e-9'
prints 'a file for each frame' 'f0.ply|f4.ply' 'on_ranks 2 boids-sim -n 9 --steps 4 --every 4 -o f%d.ply; boids-sim -n 9 --steps 4 --to ply | cmp - f4.ply; ls f?.ply'

report_is_of_all() {
    on_ranks 3 kmeans 3 blobs.npy --init first --report three.json -o /dev/null
    kmeans 3 blobs.npy --init first --report one.json -o /dev/null
    equal 3 "$(field three.json ranks)"
    for key in points sse sizes iterations; do equal "$(field one.json $key)" "$(field three.json $key)"; done
}
check 'the report' report_is_of_all
prints 'one version' 1 'on_ranks 2 kmeans --version | wc -l'
prints 'one note' 1 'on_ranks 3 kmeans 3 three.txt 2>&1 > /dev/null | wc -l'
prints 'ranks that are told to work alone' '0|0' 'echo 1 > one; POINTKIT_MPI=0 on_ranks 2 kmeans 1 one'

# The last value of the file is NaN, which only the last rank reads.
perl -0777 -pe 'substr($_, -4) = pack "f<", "nan"' blobs.npy > spoilt.npy
mkdir out && echo old > out/old
for tool in 'kmeans 3' 'kdtree-query --self' boids-sim; do
    refuses "$tool: a failure on the last rank ends all" 1 'row 2999: .*nan' "on_ranks 3 $tool spoilt.npy -o out/old --report out/report"
done
prints 'and leaves nothing' 'old|old' 'ls -A out; cat out/old'
refuses 'a failure on the first' 1 'No space left' 'on_ranks 3 kdtree-query blobs.npy --self -o /dev/full'
refuses 'a missing file' 1 'absent: No such file' 'on_ranks 3 kmeans absent'
refuses 'bad usage' 2 frobnicate 'on_ranks 3 kmeans --frobnicate'
for refused in 'kdtree-query blobs.npy --self -k 5 --print normal' 'kdtree-query blobs.npy --self --print points' 'boids-sim -n 5 --to vtk'; do
    refuses "${refused##* } is refused by name" 2 "${refused##* } has no form" "on_ranks 2 $refused"
done
refuses 'so is a tool' 2 'kdtree-build: this tool has no form' 'on_ranks 2 kdtree-build'

done_testing
