#!/usr/bin/env bash
# scripts/visualize.py. picture_checks.py checks what is drawn, and this script the command and its refusals.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
unset DISPLAY WAYLAND_DISPLAY
export PYTHON VISUALIZE=$ROOT/scripts/visualize.py
visualize() { "$PYTHON" "$VISUALIZE" --size 4 "$@"; }
export -f visualize

if ! "$PYTHON" -c 'import numpy, matplotlib' 2> /dev/null; then
    skip 'pictures' 'Python lacks numpy or matplotlib'
    done_testing
    exit
fi
refuses 'a missing package' 3 'is missing; install it with' "\$PYTHON -I -S \$VISUALIZE x"

cp "$ROOT/data/chainlink.data" .
kmeans 4 chainlink.data > labels.txt
kmeans 4 chainlink.data --one-line > one-line.txt
kmeans 4 chainlink.data -o labels.npy

kmeans 12 <(points-gen mixture 3000 --dims 9) --init first -q > wide-labels
kdtree-build chainlink.data > tree
boids-sim -n 60 --extent 10 --steps 5 --log log.csv > /dev/null

# Python starts slowly, so one process draws all the pictures. It leaves a file for each check, which is empty if that passed.
mkdir verdicts
check 'the checks of pictures run' "$PYTHON" "$ROOT/tests/picture_checks.py" verdicts
passed() { cat "$1" && test ! -s "$1"; }
for verdict in verdicts/*; do check "${verdict#*/}" passed "$verdict"; done

without_a_display() {
    visualize chainlink.data labels.txt 2> said
    grep -q 'picture is in chainlink.png' said
    visualize - <(cat one-line.txt) -o piped.svg < chainlink.data
    grep -q 'stdin: 1,000 points in 4 clusters' piped.svg
}
check 'the command, without a display and through pipes' without_a_display

# The manual's examples, in a folder of their own.
manual_draws() {
    mkdir manual && cd manual
    ln -s "$ROOT/data" .
    sed -n '/\[options\]/d; s|python3 scripts/visualize.py|visualize|; s/^    //p' "$ROOT/docs/pictures.md" | sed 's/\.png$/.svg/' > examples.sh
    bash -e -o pipefail examples.sh
    grep -q '1,000 points in 4 clusters' clusters.svg
    grep -q change.txt change.svg
    grep -q '1,500 boids' flock.svg
    grep -q noisy.csv logs.svg
    grep -q 'level 7' tree.svg
}
check "the manual's examples" manual_draws

refuses 'labels of another file' 1 'has 3000 labels, but chainlink.data has 1000 points' 'visualize chainlink.data wide-labels'
refuses 'the files the wrong way round' 1 'chainlink.data is not labels' 'visualize labels.txt chainlink.data'
for odd in '1 - 2' 99999999999999999999999; do refuses "the labels $odd" 1 'is not labels' "visualize chainlink.data <(echo $odd)"; done
refuses 'a vast picture' 2 'size from 1 to 100' 'visualize tree --size 1e5'
refuses 'a missing file' 1 'absent: No such file' 'visualize chainlink.data absent'
refuses 'a damaged file' 1 'stdin:2: ' "printf '1 2\n3\n' | visualize -"
refuses 'an unknown kind of picture' 2 'must end in' 'visualize tree -o tree.bmp'
refuses 'an unknown column' 2 'neither a file nor a column; log.csv has step, ms' 'visualize log.csv --colour height'
refuses 'several values a point' 1 'is not one value for each point' 'visualize chainlink.data --color chainlink.data'
refuses 'a view that flat points lack' 2 'needs three coordinates' 'visualize chainlink.data -c 1,2 --view side'
refuses 'a log and a tree' 1 'overlay only files of one kind' 'visualize log.csv tree'

done_testing
