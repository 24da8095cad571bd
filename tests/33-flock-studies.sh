#!/usr/bin/env bash
# The Vicsek model, measures of a flock, and ensembles.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

compare() { "$PYTHON" -B "$ROOT/tests/flock_checks.py" "$1"; }
if "$PYTHON" -c 'import numpy' 2> /dev/null; then
    for name in one_step noise random_headings measures a_mill_across_the_faces ensembles; do
        on_devices "$name, against NumPy" compare $name
    done
    if is_sanitized; then
        skip 'order falls with noise' 'too long for a sanitized build'
    else
        on_devices 'order falls with noise' compare order_falls_with_noise
    fi
else
    skip 'flocks against NumPy' 'Python lacks numpy'
fi

# ---- The Vicsek model ----
vicsek() { boids-sim --model vicsek "$@"; }
export -f vicsek

methods_agree() {
    vicsek "$@" --method naive --device cpu > expected
    test -s expected
    for choice in 'naive --block 96' scattered 'coherent --block 32' auto; do
        # shellcheck disable=SC2086 # the choice is several words
        vicsek "$@" --method $choice | cmp - expected
    done
}
for boundary in periodic wrap reflect; do
    on_devices "methods agree in a plane: $boundary" methods_agree -n 500 --dims 2 --extent 6 --noise 2 --steps 40 --boundary $boundary
    on_devices "methods agree in space: $boundary" methods_agree -n 500 --extent 3 --noise 1 --speed 0.2 --steps 40 --boundary $boundary
done
same_everywhere 'a large flock' boids-sim --model vicsek -n 20000 --dims 2 --extent 35 --noise 2 --steps 10

can_be_continued() {
    local flock=(--dims "$1" --extent 4 --noise 1 --seed 3)
    vicsek "${flock[@]}" -n 300 --steps 100 > whole
    vicsek "${flock[@]}" -n 300 --steps 60 | vicsek "${flock[@]}" --steps 40 --first-step 60 | cmp - whole
}
on_devices 'a run in a plane can be continued' can_be_continued 2
on_devices 'and one in space' can_be_continued 3

prints 'a start keeps its heading, and takes the speed' '0 0 0 -2' "echo 0 0 0 -7 | vicsek --dims 2 --speed 2 --steps 0"
prints 'headings that cancel' '0.5 0 0.5 0|-0.5 0.5 -0.5 0' "printf '0 0 1 0\n0 0.5 -1 0\n' | vicsek --dims 2 --speed 0.5 --steps 1"
prints 'the box is periodic' '-4.75 0 0.5 0' "echo 4.75 0 1 0 | vicsek --dims 2 --speed 0.5 --extent 5 --steps 1"
prints 'a wall sends a boid inward, though it has turned already' '0.75 0 -0.5 0' \
    "printf '0.75 0 1 0\n0.5 0 -1 0\n0.5 0.1 -1 0\n' | vicsek --dims 2 --speed 0.5 --extent 1 --boundary reflect --steps 1 | sed -n 1p"
prints 'and if it has not' '0.75 0 -0.5 0' "echo 0.75 0 1 0 | vicsek --dims 2 --speed 0.5 --extent 1 --boundary reflect --steps 1"
for option in '--cohesion 5,0.1' '--separation 3,0.1' '--alignment 5,0.1' '--align relative' '--fov 200' '--max-speed 2' '--dt 1'; do
    refuses "vicsek has no $option" 2 "${option%% *}" "vicsek -n 5 $option"
done
for option in --speed --radius; do refuses "boids have no $option" 2 $option "boids-sim -n 5 $option 1"; done
refuses 'no speed' 2 'speed' 'vicsek -n 5 --speed 0'
refuses 'a radius that sees round the box' 2 'half' 'vicsek -n 5 --extent 2 --radius 3'
refuses 'a move that float32 cannot make' 1 'float32' 'echo 1e6 0 1 0 | vicsek --dims 2 --extent 1e7'

# ---- Measures ----
figures() { boids-sim "$@" --measure milling,groups,nearest --log - -o /dev/null | cut -d , -f 1,4-; }
export -f figures
same_everywhere 'measures' figures -n 20000 --extent 70 --boundary periodic --steps 3
prints 'measures of a lone boid' '0,1,nan' 'figures -n 1 --steps 1 | tail -n 1 | cut -d , -f 5-'
refuses 'measures that nothing would show' 2 '--log' 'boids-sim -n 5 --measure groups'
refuses 'an unknown measure' 2 'milling' 'boids-sim -n 5 --measure spin --log log.csv'

# ---- Ensembles ----
same_everywhere 'an ensemble' boids-sim --model vicsek -n 100 --dims 2 --extent 3 --steps 30 --runs 3 --vary noise=0:5:4 --measure nearest
# Without measures, a GPU steps the small runs all at once.
for dims in 2 3; do
    same_on_gpu "a batch of all sizes in $dims-D" boids-sim --model vicsek --dims $dims --extent 4 --noise 2 --steps 21 --runs 2 \
        --vary n=1,33,400,2500,9000
    same_everywhere "a batch of boids from rest in $dims-D" boids-sim -n 300 --dims $dims --extent 14 --boundary periodic --noise 0.1 \
        --steps 30 --runs 2 --vary fov=100,360
done
same_everywhere 'a batch in small boxes' boids-sim -n 200 --cohesion 7,0.01 --steps 9 --runs 2 --vary extent=1,9,60
points-gen mixture 200 --blobs 2 | awk '{ print $1 + 5000, $2 - 900, $3 }' > far-clumps
same_everywhere 'a batch in a vast box' boids-sim far-clumps --extent 1e4 --noise 0.1 --steps 9 --runs 3
points-gen mixture 20001 > large-clumps
same_on_gpu 'large runs that the host must watch' boids-sim large-clumps --extent 1e5 --separation 0.5,0.1 --cohesion 1,0.01 \
    --alignment 1,0.1 --noise 0.1 --steps 4 --runs 34
same_everywhere 'a batch of several launches' boids-sim --model vicsek --dims 2 -n 20 --extent 1 --noise 1 --steps 9000 --runs 3
prints 'the columns' 'seed,polarisation,polarisation_sd,groups,groups_sd' 'boids-sim -n 9 --runs 1 --measure groups | sed -n 1p'
prints 'the runs of a value are adjacent' 'fov,seed|90,7|90,8|360,7|360,8' 'boids-sim -n 9 --seed 7 --runs 2 --vary fov=90,360 | cut -d , -f 1,2'
prints 'a row does not depend on the others' '' 'vicsek -n 50 --extent 2 --runs 3 --vary noise=1,2 | tail -n 1 > last
    vicsek -n 50 --extent 2 --seed 2 --vary noise=2 | tail -n 1 | cmp - last'
prints 'a count is an integer' 'n|100000' 'boids-sim --vary n=1e5 --steps 0 | cut -d , -f 1'
prints "a varied extent replaces the start's box" '' 'vicsek -n 200 --extent 3 --steps 0 -o box.xyz
    vicsek box.xyz --vary extent=4 | cut -d , -f 2- | cmp - <(vicsek box.xyz --extent 4 --runs 1)'
refuses 'a step in the place of a count' 2 'how many values' 'boids-sim -n 5 --vary noise=0:6:0.5'
refuses 'an option that cannot vary' 2 'one of noise' 'boids-sim -n 5 --vary colour=1,2'
refuses "the other model's option" 2 'no fov to vary' 'vicsek -n 5 --vary fov=90,180'
refuses 'two options' 2 'only one' 'boids-sim -n 5 --vary noise=1,2 --vary fov=90,180'
refuses 'a bad value, before any run' 2 'half' 'vicsek -n 5 --steps 1000000000 --extent 4 --vary radius=1,9'
refuses 'frames of an ensemble' 2 '--every' 'boids-sim -n 5 --runs 2 --every 5'
refuses 'a log of an ensemble' 2 '--log' 'boids-sim -n 5 --runs 2 --log log.csv'
refuses 'figures are no cloud' 2 'table' 'boids-sim -n 5 --runs 2 -o runs.ply'
refuses 'too many runs' 2 'at most' 'boids-sim -n 5 --runs 9000000 --vary noise=1,2'
refuses 'the first run that fails is named' 1 'run 3: .*float32' 'boids-sim -n 50 --extent 9 --runs 2 --vary dt=0.2,1e-9,1e-10'

done_testing
