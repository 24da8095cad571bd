#!/usr/bin/env bash
# demo.sh FOLDER: runs the four tools on data/, shows what they found, and draws it in FOLDER if Python can.
# `make demo` puts the tools on the PATH.
set -eu -o pipefail
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$(cd "$(dirname "$0")/.." && pwd) pictures=$1
ln -s "$root/data" "$work/data"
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
show 'The rings take flight: x y z vx vy vz of three boids after 1,000 steps.' \
    'boids-sim --extent 20 --boundary periodic --alignment 5,0.5 --steps 1000 --log log.csv data/chainlink.data | sed -n 1,3p'
show 'They have become a flock: a polarisation of 1 means that all fly alike.' \
    'cut -d , -f 1,4 log.csv | sed -n "1p; 2p; 101p; 1001p"'

for python in "${PYTHON:-python3}" "$root/build/python/bin/python" ''; do
    if "$python" -c 'import matplotlib' 2> /dev/null; then break; fi
done
if [ -z "$python" ]; then
    printf '\n# For pictures too: python3 -m pip install numpy matplotlib\n'
    exit
fi
mkdir -p "$pictures"
draw() { "$python" "$root/scripts/visualize.py" "${@:2}" --size 5 -o "$pictures/$1"; }
kmeans 4 data/chainlink.data > labels.txt
draw clusters.png data/chainlink.data labels.txt
points-gen mixture 3000 --dims 2 --blobs 9 | kdtree-build > tree
draw tree.png tree
boids-sim -n 1500 --dims 2 --extent 45 --boundary periodic --cohesion 5,0.05 --separation 2,0.1 --alignment 5,0.3 --steps 1500 > flock
draw flock.png flock
printf '\n# Pictures of clusters, a tree and a flock are in %s\n' "$pictures"
