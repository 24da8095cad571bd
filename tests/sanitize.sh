#!/usr/bin/env bash
# sanitize.sh [PATTERN]: runs small jobs on a GPU under compute-sanitizer's memcheck and racecheck, and prints each job
# that is not clean. Together the jobs reach every family of kernels. PATTERN picks some; `make sanitize` runs this.
set -eu -o pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

for dims in 3 5 12 40; do points-gen mixture 1500 --dims $dims --blobs 9 -o $dims.npy; done
points-gen uniform 1500 -o cube.npy
points-gen uniform 1500 --dims 6 -o cube6.npy
points-gen uniform 1500 --dims 40 -o cube40.npy
points-gen clustered 3000 --dims 70 --blobs 6 -o clumps.npy

list_jobs() {
    local search='kdtree-query --self --path spatial-tuned' precision space print
    for precision in single double; do
        for space in cube.npy 'cube.npy --period 1' 'cube.npy --period 0.3'; do
            echo "$search $space --precision $precision -k 16"
            echo "$search $space --precision $precision -k 200"
            for print in count mean rows group; do echo "$search $space --precision $precision -r 0.08 --print $print"; done
        done
    done
    echo "$search 3.npy -k 1"
    echo "$search 3.npy -k 50"
    echo "$search 5.npy -k 16"
    echo "$search 40.npy -k 16"
    for print in count rows group; do echo "$search 12.npy -r 4 --print $print"; done
    for space in '' '--period 1' '--period 0.3'; do echo "kdtree-query --self --path all-pairs cube40.npy -k 5 $space"; done
    echo 'kdtree-query --self --path screen 40.npy -k 5'
    for print in count mean group; do echo "kdtree-query --self --path screen 40.npy -r 7 --print $print"; done

    for precision in single double; do
        for reach in '-k 9' '-r 0.2 --period 1'; do
            echo "kdtree-query --self cube.npy --precision $precision $reach --print mean,normal,idw:1,mode:2"
        done
        echo "kdtree-query --self 3.npy --precision $precision -r 1 --min-points 5 --min-size 9"
    done
    echo 'kdtree-query --self cube.npy --pairs 0:0.2:3'
    echo 'kdtree-query --self 12.npy --metric cosine -k 3 --print mean'
    echo 'kdtree-query --self 3.npy -c 1-2 --metric great-circle -r 1e5 --print group'

    local lloyd='kmeans -q --init first --max-iter 4'
    for precision in single double; do
        for points in 3.npy 5.npy; do echo "$lloyd 50 $points --path tiles --precision $precision"; done
        for points in 12.npy 40.npy; do echo "$lloyd 300 $points --path screen --precision $precision"; done
    done
    for path in tiles screen all-pairs; do echo "$lloyd 9 cube6.npy --path $path --weights 6 --cosine"; done
    echo 'points-filter -q 3.npy --outliers 8,1 --isolated 1,2 --voxel 1 --centroids'
    echo "$lloyd 40 clumps.npy --path screen"
    for init in kmeans++ breathing; do echo "kmeans -q 20 40.npy --init $init --restarts 1 --max-iter 4"; done

    for method in naive scattered coherent; do
        for model in 'boids --fov 270' 'vicsek --dims 2' vicsek; do
            echo "boids-sim -n 700 --extent 11 --boundary periodic --noise 1 --steps 3 --method $method --model $model"
        done
    done
    echo 'boids-sim -n 17000 --extent 40 --steps 1 --boundary periodic'
    echo 'boids-sim -n 65601 --extent 50 --steps 1 --boundary periodic' # by tiles
    echo 'boids-sim -n 300 --extent 11 --steps 4 --runs 2 --to csv'
    echo 'boids-sim --model vicsek --dims 2 --extent 9 --steps 4 --runs 2 --vary n=90,2000 --to csv'
    echo 'boids-sim -n 20001 --extent 50 --steps 1 --runs 1 --measure milling,groups,nearest --to csv'
}

# A job that ends with an error is not clean either.
# shellcheck disable=SC2317 # xargs calls it
run_job() {
    local tool=$1 job=$2 output
    # shellcheck disable=SC2086 # a job is a list of words
    output=$(compute-sanitizer --tool "$tool" --error-exitcode 1 $job --device gpu -j 1 -o /dev/null 2>&1) && return
    printf '%s: %s\n%s\n' "$tool" "$job" "$(head -n 12 <<< "$output")"
    return 1
}
export -f run_job

list_jobs | grep -E "${1:-.}" > chosen
status=0
for tool in memcheck racecheck; do
    # shellcheck disable=SC2016 # the inner shell expands these
    xargs -a chosen -d '\n' -n 1 -P "$(nproc)" bash -c 'run_job "$0" "$1"' $tool || status=1
done
[ $status = 1 ] || echo "$(wc -l < chosen) jobs are clean"
exit $status
