#!/usr/bin/env bash
# kdtree-build against the reference.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# matches_reference SPLIT PRECISION KIND N DIMS
matches_reference() {
    ugly "$3" "$4" "$5" > points
    kdtree-build -q --split "$1" --precision "$2" points > tree
    reference balanced "$2" "$1" points > expected
    reference same "$2" expected tree
}

# Around a warp, a power of two, a subtree in shared memory, and a node that several blocks search.
for count in 0 1 2 3 31 32 33 1023 1024 8191 8192 8193 40000; do
    on_devices "$count points" matches_reference cycle single uniform $count 3
done
for dims in 1 2 5; do
    on_devices "$dims dimensions in double precision" matches_reference cycle double uniform 20000 $dims
done
on_devices 'widest splits' matches_reference widest single line 20000 3
on_devices 'widest splits in many dimensions' matches_reference widest double scales 9000 7
on_devices 'equal coordinates go by row' matches_reference cycle single lattice 40000 3

builders_agree() {
    ugly "$2" 20000 "$3" > points
    reference balanced single "$1" points > expected
    for builder in lean in-place; do
        kdtree-build -q --precision single --split "$1" --builder $builder points > tree
        reference same single expected tree
    done
}
on_devices 'the lean and in-place builders' builders_agree cycle uniform 3
on_devices 'the lean and in-place builders among ties' builders_agree widest lattice 5
prints 'the lean builder gets a note on the CPU' 'kdtree-build: --builder lean chooses a GPU kernel, but this run uses the CPU; --device gpu asks for a GPU' \
    'seq 9 | kdtree-build --builder lean 2>&1 > /dev/null'
prints 'the builders that the CPU has get none' '' '{ seq 9 | kdtree-build --builder fast; seq 9 | kdtree-build --builder in-place; } 2>&1 > /dev/null'

ugly islands 30000 3 > islands
same_everywhere 'the binary form' kdtree-build --layout spatial --to kdt islands
same_everywhere 'the spatial order' kdtree-build --layout spatial islands

prints 'the header and the order' \
    '# pointkit-tree 2|# layout balanced|# split cycle|# count 3|# dims 2|# type double|# low 2 3|# high 9 6|5 4 1|2 3 0|9 6 2' \
    "printf '2 3\n5 4\n9 6\n' | kdtree-build"
prints 'a tree is read as its points, in their rows' '' \
    'kdtree-build islands > direct; kdtree-build --layout spatial islands | kdtree-build | cmp - direct'
refuses 'a split rule for a spatial tree' 2 '--split is for' 'kdtree-build --layout spatial --split widest islands'
refuses 'leaves for a balanced tree' 2 '--leaf is for' 'kdtree-build --leaf 8 islands'
refuses 'a tree as NPY' 2 'npy cannot hold a tree' 'kdtree-build islands -o tree.npy'

done_testing
