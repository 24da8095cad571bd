#!/usr/bin/env bash
# boids-sim against the reference.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# start N SPREAD [SPEED]: boids in flight.
start() {
    points-gen uniform "$1" --dims 6 | awk -v spread="$2" -v speed="${3:-1}" '{ for (i = 1; i <= 6; i++) $i = (2 * $i - 1) * (i <= 3 ? spread : speed); print }'
}

# matches_reference N SPREAD OPTIONS SETTINGS: one step, the same thing said to the tool and to the reference.
matches_reference() {
    start "$1" "$2" > boids
    local options settings
    read -ra options <<< "$3" && read -ra settings <<< "$4"
    boids-sim --steps 1 "${options[@]}" boids > found
    reference flock single boids "${settings[@]}" > expected
    reference same double expected found 1e-5
}

for count in 0 1 2 31 32 33 127 129 3000; do
    on_devices "$count boids" matches_reference $count 11.3 '--extent 11.3' extent=11.3
done
on_devices 'a box smaller than a radius' matches_reference 100 1 '--extent 1' extent=1
on_devices 'a small flock in a vast box' matches_reference 3000 20 '--extent 1e9' extent=1e9
on_devices 'a flock wider than its grid' matches_reference 3000 60 '' ''
on_devices 'a clump that overflows 32-bit sums' matches_reference 4000 2 '--separation 3,0.0001' ws=0.0001
on_devices 'three different radii' matches_reference 2000 15 '--cohesion 6,0.02 --separation 2,0.3 --alignment 4.3,0.2 --max-speed 2 --dt 0.5' \
    'rc=6 wc=0.02 rs=2 ws=0.3 ra=4.3 wa=0.2 speed=2 dt=0.5'
on_devices 'separation alone' matches_reference 500 10 '--cohesion 5,0 --alignment 0,0.1' 'wc=0 wa=0'
on_devices 'relative alignment' matches_reference 2000 15 '--align relative' relative=1
on_devices 'a blind angle' matches_reference 700 10 '--fov 250' fov=250
on_devices 'a narrow view' matches_reference 700 10 '--fov 70' fov=70
on_devices 'a torus' matches_reference 2000 11.3 '--extent 11.3 --boundary periodic' 'extent=11.3 boundary=1'
on_devices 'a torus two radii wide' matches_reference 200 5 '--extent 5 --boundary periodic' 'extent=5 boundary=1'
on_devices 'walls' matches_reference 2000 11.3 '--extent 11.3 --boundary reflect --dt 2' 'extent=11.3 boundary=2 dt=2'
on_devices 'steps longer than the box' matches_reference 50 0.1 '--extent 0.1 --boundary reflect --dt 1' 'extent=0.1 boundary=2 dt=1'

# Every coordinate is within 4 of a face, where float32 has steps of 0.001.
corners_of_a_vast_torus() {
    start 500 4 | awk -v OFMT=%.9g -v CONVFMT=%.9g '{ for (i = 1; i <= 3; i++) $i += $i < 0 ? 10000 : -10000; print }' > boids
    boids-sim --steps 1 --extent 10000 --boundary periodic boids | cut -d ' ' -f 4- > found
    reference flock single boids extent=10000 boundary=1 | cut -d ' ' -f 4- > expected
    reference same double expected found 1e-5
}
on_devices 'the corners of a vast torus' corners_of_a_vast_torus

# A power of two changes no digit, so the flock must be the same one, scaled.
works_in_units() {
    local by=$1 scaled
    start 800 12 | boids-sim --steps 0 > boids
    boids-sim --steps 20 --extent 12 --boundary "$2" boids > expected
    scale() { awk -v by="$1" -v OFMT=%.17g -v CONVFMT=%.17g '{ for (i = 1; i <= NF; i++) $i *= by; print }'; }
    read -ra scaled <<< "$(echo 12 5 3 1 | scale "$by")"
    scale "$by" < boids | boids-sim --steps 20 --boundary "$2" --extent "${scaled[0]}" --cohesion "${scaled[1]},0.01" \
        --alignment "${scaled[1]},0.1" --separation "${scaled[2]},0.1" --max-speed "${scaled[3]}" | scale "$(awk "BEGIN { printf \"%.17g\", 1 / $by }")" > found
    reference same double expected found 1e-6
}
on_devices 'in units a billion times smaller' works_in_units 1073741824 wrap
on_devices 'in units a billion times larger' works_in_units 9.31322574615478515625e-10 periodic

methods_agree() {
    boids-sim "$@" --method naive --device cpu > expected
    test -s expected
    for choice in 'naive --block 96' scattered 'scattered --block 1024' 'coherent --block 32' 'coherent --block 1024' auto; do
        # shellcheck disable=SC2086 # the choice is several words
        boids-sim "$@" --method $choice | cmp - expected
    done
}
# Long runs and flocks above 16,384 are for a GPU's sake. A sanitized build would need many minutes for them.
if is_sanitized; then long=10 large=2000; else long=130 large=17000; fi
for boundary in wrap periodic reflect; do
    on_devices "methods agree: $boundary" methods_agree -n 700 --extent 11.3 --steps $long --boundary $boundary
    on_devices "methods agree in a plane, with noise and a blind angle: $boundary" methods_agree -n 900 --extent 31 --steps $long \
        --boundary $boundary --dims 2 --noise 0.2 --fov 200 --align relative
done
on_devices 'methods agree on a large flock' methods_agree -n $large --extent 25 --steps 2
on_devices 'methods agree on a large torus' methods_agree -n $large --extent 60 --steps 2 --boundary periodic --fov 300
on_devices 'methods agree in a tiny torus' methods_agree -n 600 --extent 5 --steps 20 --boundary periodic
on_devices 'methods agree on a flock wider than its grid' methods_agree -n 2000 --extent 400 --steps 20 --boundary periodic --cohesion 30,0.01

prints 'a block size gets a note on the CPU' 1 "boids-sim -n 5 --block 64 2>&1 > /dev/null | grep -c -e '--block .* CPU'"

plane_is_a_flat_space() {
    start 800 20 | awk '{ print $1, $2, 0, $4, $5, 0 }' > solid
    boids-sim --steps 30 solid | cut -d ' ' -f 1,2,4,5 > expected
    cut -d ' ' -f 1,2,4,5 solid | boids-sim --steps 30 --dims 2 | cmp - expected
    boids-sim --steps 30 --dims 2 solid | cmp - expected
}
on_devices 'a plane is a flat space' plane_is_a_flat_space

# Uniform in a ball of radius 1/2: a mean of 0, and a mean square of D / (D + 2) / 4.
noise_fills_a_ball() {
    boids-sim -n 20000 --dims "$1" --cohesion 0,0 --separation 0,0 --alignment 0,0 --steps 1 --noise 0.5 | awk -v dims="$1" '
        { square = 0; for (i = dims + 1; i <= NF; i++) { square += $i ^ 2; sum[i] += $i }; squares += square; if (square > 0.25) exit 1 }
        END { for (i in sum) if ((sum[i] / NR) ^ 2 > 1e-4) exit 1; if ((squares / NR - dims / (dims + 2) / 4) ^ 2 > 4e-6) exit 1 }'
}
on_devices 'noise fills a ball' noise_fills_a_ball 3
on_devices 'noise fills a disc' noise_fills_a_ball 2

noise_can_be_continued() {
    start 500 15 > boids
    boids-sim --noise 0.1 --seed 4 --steps 200 boids > whole
    boids-sim --noise 0.1 --seed 4 --steps 131 boids > part
    boids-sim --noise 0.1 --seed 4 --steps 69 --first-step 131 part | cmp - whole
    if boids-sim --noise 0.1 --seed 4 --steps 69 part | cmp -s - whole; then false; fi
    if boids-sim --noise 0.1 --seed 5 --steps 200 boids | cmp -s - whole; then false; fi
}
on_devices 'noise follows the seed and the step' noise_can_be_continued

same_everywhere 'a crowd on a large grid' boids-sim -n $((large + 3000)) --extent 30 --steps $long --noise 0.01
same_everywhere 'a dense flock' boids-sim -n 4000 --extent 16 --steps $((long / 3))
same_everywhere 'a sparse flock' boids-sim -n 3000 --steps $((2 * long)) --seed 3 --alignment 4,0.1

can_be_continued() {
    start 1500 15 3 > boids
    boids-sim --extent 15 --steps 50 boids > whole
    boids-sim --extent 15 --steps 30 --to npy boids | boids-sim --extent 15 --steps 15 | boids-sim --extent 15 --steps 5 | cmp - whole
}
on_devices 'a run can be continued' can_be_continued

# ---- What float32 cannot compute ----

# refuses_flock NAME PATTERN ROWS OPTIONS: the rows are separated by '|'.
refuses_flock() { on_devices "$1" script_refuses 1 "$2" "echo '$3' | tr '|' '\n' | boids-sim $4"; }
refuses_flock 'a boid far from the origin' 'step 0 .*float32.*a move of 0.2;' '5000000 0 0 1 0 0' '--extent 1e7'
refuses_flock 'far down another axis, in a plane' 'step 7 .*float32' '0 -40000 0 1' '--extent 1e5 --dims 2 --first-step 7'
refuses_flock 'far boids that start at rest' 'step 1 .*float32' '100000 0 0|100004 0 0' '--extent 1e6'
refuses_flock 'a tiny time step' 'float32.*larger time step' '50 0 0 1 0 0' '--dt 1e-6'
refuses_flock 'a tiny maximum speed' 'float32.*a move of 2e-07' '50 0 0 1 0 0' '--max-speed 1e-6'
refuses_flock 'a frozen boid far below the maximum speed' 'step 32 .*float32' '5000000 0 0 1 0 0' '--extent 1e7 --max-speed 1000'
refuses_flock 'a radius that positions cannot resolve' 'float32.*a radius of 5' '0 0 0 1000 0 0|5000000 0 0 1 0 0' '--extent 1e7 --max-speed 1000'
refuses_flock 'a boid that drifts too far' 'step 1024 .*float32' '32700 0 0 1 0 0' '--extent 1e9 --steps 5000'
refuses_flock 'at the same step, however the steps are divided' 'step 1024 .*float32' '32700 0 0 1 0 0' '--extent 1e9 --steps 5000 --every 333'
refuses_flock 'one slow boid among fast ones' 'step 32 .* 20000 from .*its move of 0.0008' '0 0 0 1 0 0|20000 0 0 0.004 0 0' '--extent 1e5'
refuses_flock 'frozen along only one axis' 'its move' '0 0 0 1 0 0|0 -20000 0 0.004 0.004 0' '--extent 1e5'
refuses_flock 'a slow pair that flies together' 'its move' '0 0 0 1 0 0|9000 0 0 0.001 0 0|9000 4 0 0.002 0 0' \
    '--extent 1e5 --align relative --cohesion 0,0'
prints 'a slow boid that others speed up' 3 \
    "printf '0 0 0 1 0 0\n9000 0 0 0.001 0 0\n9000 4 0 1 0 0\n' | boids-sim --extent 1e5 | wc -l"
prints 'a wide flock can be continued' 3000 'boids-sim -n 3000 --extent 600 --steps 50 | boids-sim --extent 600 --steps 200 | wc -l'
refuses 'a sparse flock in a vast box' 1 'float32' 'boids-sim -n 400000 --steps 2 --extent 1e10'

slow_pair='0 0 0 0.3 0 0|1 0 0 0.1 0.2 0'
refuses_flock 'one fast boid at the start' 'speed of 1e\+07.*starting speeds at most 256' "$slow_pair|90 90 90 1e7 0 0" '--steps 1'
refuses_flock 'one that the maximum speed allows' 'step 0 .*the maximum speed at most' "$slow_pair|90 90 90 0 -1e7 0" '--max-speed 1e8'
refuses_flock 'a pair that speeds itself up' 'step [1-9].* speed of' '0 0 0 0 0 0|50 0 0 0 0 0|0 9 0 0 0 1|0 13 0 0 0 1' \
    '--max-speed 1e8 --cohesion 5,0 --boundary periodic --steps 200'

# steps_rightly ROWS OPTIONS SETTINGS: just inside what is refused, a step's velocities are the reference's.
steps_rightly() {
    local options settings
    read -ra options <<< "$2" && read -ra settings <<< "$3"
    tr '|' '\n' <<< "$1" > boids
    boids-sim --steps 1 "${options[@]}" boids | cut -d ' ' -f 4- > found
    reference flock single boids "${settings[@]}" | cut -d ' ' -f 4- > expected
    reference same double expected found 2e-5
}
on_devices 'the fastest boid that is allowed' steps_rightly "$slow_pair|90 90 90 256 0 0" '' ''
on_devices 'any speed without alignment' steps_rightly "$slow_pair|90 90 90 1e7 0 0" '--alignment 5,0' wa=0
on_devices 'boids that are all fast' steps_rightly '0 0 0 3e6 0 0|1 0 0 1e6 2e6 0|90 90 90 1e7 0 0' '' ''

# flies FROM DISTANCE OPTIONS...: a boid of speed 1 covers the distance, to 1%.
flies() {
    echo "$1 0 0 1 0 0" | boids-sim "${@:3}" > found
    awk -v from="$1" -v distance="$2" '{ error = ($1 - from) / distance - 1 } END { exit !(NR == 1 && error ^ 2 < 1e-4) }' found
}
on_devices 'a boid flies as far out as is allowed' flies 32000 20 --extent 1e9
on_devices 'a short time step' flies 90 0.1 --dt 0.001
on_devices 'a tiny time step at the origin' flies 0 1e-7 --dt 1e-9
on_devices 'a maximum speed that is never reached' flies 50 20 --max-speed 1e9

box_changes_nothing() {
    start 200 10 > boids
    boids-sim --steps 1100 --extent 1000 boids > expected
    boids-sim --steps 1100 --extent 1e8 boids | cmp - expected
}
on_devices 'a small flock flies the same in a vast box' box_changes_nothing
prints 'far boids at rest have no move to lose' '1000000 0 0 0 0 0|0 0 0 0 0 0' "printf '1e6 0 0\n0 0 0\n' | boids-sim --extent 1e7 | awk '{ \$1 += 0; print }'"
prints 'a flock may come to rest' '52.000|52.000' \
    "printf '50 0 0\n54 0 0\n' | boids-sim --separation 0,0 --align relative --steps 5000 | awk '{ printf \"%.3f\n\", \$1 }'"

# Only one rank holds the boid at fault, and each slow boid must be counted once.
ranks_agree() {
    printf '0 0 0 0 0 0\n1 0 0 1e7 0 0\n2 0 0 0 1e7 0\n' > one-slow
    on_ranks 3 boids-sim one-slow --steps 1 | cmp - <(boids-sim one-slow --steps 1)
    printf -- '-50 0 0 0 0 0\n0 0 0 0 0 0\n50 0 0 1e7 0 0\n' > two-slow
    script_refuses 1 'step 0 .*speed of' 'on_ranks 3 boids-sim two-slow'
    printf '0 0 0 1 0 0\n20000 0 0 0.004 0 0\n' > frozen
    script_refuses 1 'step 32 .*its move' 'on_ranks 2 boids-sim frozen --extent 1e5'
    printf '0 0 0 0 0 0\n32700 0 0 1 0 0\n' > drifting
    script_refuses 1 'step 1024 .*float32' 'on_ranks 2 boids-sim drifting --extent 1e9 --steps 2000'
}
if [ "${MPI:-}" = 1 ]; then check 'ranks refuse what one process does' ranks_agree; else skip 'ranks refuse what one process does' 'built without MPI'; fi

# ---- Small cases and bad usage ----

prints 'exactly one radius away is out of sight' '0 0 0 0 0 0|5 0 0 0 0 0' "printf '0 0 0\n5 0 0\n' | boids-sim --steps 1"
prints 'two boids in one place stay there' '1 1 1 0 0 0|1 1 1 0 0 0' "printf '1 1 1\n1 1 1\n' | boids-sim --steps 3"
prints 'a boid that leaves enters opposite' '-100 0 0 1 0 0' 'echo 99.9 0 0 1 0 0 | boids-sim --steps 1'
prints 'named columns' '1 2 3 4 5 6' "printf 'vz,vy,vx,id,z,y,x\n6,5,4,0,3,2,1\n' | boids-sim -q --steps 0"
refuses 'a start outside the box' 1 'stdin:3: 250 is outside.*--extent' "printf '0 0 0\n\n250 0 0\n' | boids-sim"
refuses 'four columns' 1 'not 4 numbers' 'echo 1 2 3 4 | boids-sim'
refuses 'double precision' 2 'float32' 'boids-sim -n 5 --precision double'
refuses 'both -n and a file' 2 'either -n or' 'boids-sim -n 5 boids'
refuses 'a rule without its weight' 2 '--cohesion must be' 'boids-sim -n 5 --cohesion 5'
refuses 'a negative radius' 2 'separation radius' 'boids-sim -n 5 --separation -1,1'
refuses 'a weight that is not a number' 2 'alignment weight' 'boids-sim -n 5 --alignment 1,nan'
refuses 'no box' 2 '--extent must be' 'boids-sim -n 5 --extent 0'
prints 'a radius that takes in everyone' 0.013 "printf '1 2 3\n2.3 2 3\n' | boids-sim --steps 1 --separation 0,0 --cohesion 1e9,0.01 | awk 'NR == 1 { printf \"%.3f\", \$4 }'"
prints 'a wall turns a boid back' '99.5 0 0 -1 0 0' 'echo 99.5 0 0 1 0 0 | boids-sim --steps 1 --dt 1 --boundary reflect'
prints 'a torus keeps the overshoot' '-99.5 0 0 1 0 0' 'echo 99.5 0 0 1 0 0 | boids-sim --steps 1 --dt 1 --boundary periodic'
prints 'half a torus away is out of sight' '0 0|0 0' "printf -- '-2.5 0\n2.5 0\n' | boids-sim --steps 1 --dims 2 --extent 5 --boundary periodic | cut -d ' ' -f 3-"
prints 'named columns in a plane' '1 2 3 4' "printf 'vy,vx,y,x\n4,3,2,1\n' | boids-sim --dims 2 --steps 0"
refuses 'a radius over half a torus' 2 'cohesion radius is over half' 'boids-sim -n 5 --extent 4 --boundary periodic'
refuses 'an odd block' 2 'multiple of 32' 'boids-sim -n 5 --block 100'
refuses 'no view' 2 '--fov must be' 'boids-sim -n 5 --fov 0'
refuses 'negative noise' 2 '--noise must be' 'boids-sim -n 5 --noise -1'
refuses 'a z in a plane' 1 'these have a z' 'echo 1 2 3 | boids-sim --dims 2'
refuses 'some velocities but not all' 1 "no column is named 'vy'" "printf 'x,y,vx\n1,2,3\n' | boids-sim"

# A card with fast doubles steps a large, dense flock by tiles. On the lattice, many pairs are exactly a radius apart.
awk 'BEGIN { for (i = 0; i < 70000; i++) print i % 41 - 20, int(i / 41) % 41 - 20, int(i / 1681) - 21 }' > dense-lattice
points-gen uniform 70001 -o dense-clump.npy
for boundary in wrap periodic reflect; do
    same_on_gpu "a dense flock, $boundary" boids-sim -n 70003 --extent 31.5 --steps 12 --boundary $boundary --noise 0.1 --to npy
done
same_on_gpu 'a dense lattice' boids-sim dense-lattice --extent 22 --boundary periodic --steps 2 --to npy
same_on_gpu 'a clump in a box that is dense on average' boids-sim dense-clump.npy --extent 40 --steps 1 --to npy
same_on_gpu 'a dense flock without separation' boids-sim -n 70000 --extent 40 --separation 0,0 --steps 60 --to npy
same_on_gpu 'and with a wide one' boids-sim -n 70000 --extent 50 --separation 6,0.1 --steps 3 --to npy
dense_log() { boids-sim -n 70000 --extent 40 --steps 3 --log - -o /dev/null "$@" | cut -d , -f 1,4-; }
same_on_gpu "a dense flock's log" dense_log

done_testing
