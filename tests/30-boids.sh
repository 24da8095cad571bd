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

same_everywhere 'a dense flock' boids-sim -n 4000 --extent 16 --steps 40
same_everywhere 'a sparse flock' boids-sim -n 3000 --steps 200 --seed 3 --alignment 4,0.1

can_be_continued() {
    start 1500 15 3 > boids
    boids-sim --extent 15 --steps 50 boids > whole
    boids-sim --extent 15 --steps 30 --to npy boids | boids-sim --extent 15 --steps 15 | boids-sim --extent 15 --steps 5 | cmp - whole
}
on_devices 'a run can be continued' can_be_continued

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
refuses 'some velocities but not all' 1 "no column is named 'z'" "printf 'x,y,vx\n1,2,3\n' | boids-sim"

done_testing
