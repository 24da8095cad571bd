#!/usr/bin/env bash
# Runs the four tools on data/ and shows what they found. `make demo` puts them on the PATH.
set -eu -o pipefail
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ln -s "$(cd "$(dirname "$0")/../data" && pwd)" "$work/data"
cd "$work"

# show COMMENT COMMAND
show() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2"
}

show 'Two interlocked rings in four parts: the size and label of each.' \
    'kmeans 4 < data/chainlink.data | sort | uniq -c'
show 'The centres of seven balls.' \
    'kmeans 7 --restarts 10 --centres - -o labels.txt data/hepta.data'
show 'A k-d tree: its header, its root, and the children of that.' \
    'kdtree-build data/tetra.data -o tree && head -n 11 tree'
show 'The two points nearest the origin, as row and distance.' \
    'echo 0 0 0 | kdtree-query tree -k 2'
show 'The rings take flight: x y z vx vy vz of three boids after 200 steps.' \
    'boids-sim --extent 20 --steps 200 data/chainlink.data | sed -n 1,3p'
