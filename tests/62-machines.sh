#!/usr/bin/env bash
# Machines other than this one, as mocks: their cards, drivers, launchers, cores and cgroups.
# shellcheck disable=SC2016 # the quoted scripts are expanded by the shells that run them
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
unset OMP_NUM_THREADS OMP_WAIT_POLICY GOMP_SPINCOUNT
MOCKS=$ROOT/tests/mocks
printf '0 0\n0 1\n9 9\n9 8\n' > four

with_mpi() { if [ "${MPI:-}" = 1 ] && ! is_sanitized; then "$@"; else skip "$2" 'needs MPI=1, without a sanitizer'; fi; }
with_preload() { if is_sanitized; then skip "$2" 'a sanitizer allows no LD_PRELOAD'; else "$@"; fi; }

# ---- The architectures of a build ----

mkdir programs
cat > programs/nvcc << 'END'
#!/bin/sh
if [ "$1" = --list-gpu-code ]; then printf 'sm_%s\n' 61 75 80 86 89 90 100; fi
END
cat > programs/nvidia-smi << 'END'
#!/bin/sh
echo "$CARDS" | tr ' ' '\n'
END
chmod +x programs/*

# builds_for EXPECTED CARDS [VARIABLE...]
builds_for() {
    env -u MAKEFLAGS -u MPI -u NVCC -u GENCODE -u CUDA_ARCHS CARDS="$2" PATH="$PWD/programs:$PATH" \
        make -n -C "$ROOT" BUILD="$PWD/plan" "$PWD/plan/cuda-flags" "${@:3}" > commands
    equal "$1" "$(grep -Eo 'code=[a-z_0-9]+' commands | cut -d = -f 2 | sort -u | xargs)"
}
AWAY='compute_75 compute_90 sm_75 sm_80 sm_90'
check 'a build away from any card' builds_for "$AWAY" ''
check 'a build where the driver fails' builds_for "$AWAY" 'NVIDIA-SMI has failed.'
check 'a build beside a new card loads on old ones' builds_for 'compute_75 compute_90 sm_90' '9.0 9.0'
check 'a card that is too old is passed over' builds_for 'compute_75 compute_86 sm_86' '6.1 8.6'
check 'so is one that nvcc does not know' builds_for "$AWAY" '12.0'
check 'the newest card gets PTX' builds_for 'compute_100 compute_75 sm_100 sm_89' '10.0 8.9'
check 'a list from the user is kept to' builds_for 'compute_89 sm_80 sm_89' '9.0' CUDA_ARCHS='80 89'

# ---- Cards and drivers ----

read -ra nvcc <<< "$(sed -n 's/^NVCC ?= //p' "$BUILD/settings.mk")"
with_cards() { if [ ${#nvcc[@]} = 0 ] || is_sanitized; then skip "$2" 'needs nvcc, without a sanitizer'; else "$@"; fi; }

# The program is linked as a shared library, which may name functions that the mock lacks if it never calls them.
build_card_user() {
    local compiler=cc
    if [ "${MPI:-}" = 1 ]; then compiler=mpicc; fi
    "${nvcc[@]}" -x c++ -Xcompiler -fPIC -c "$MOCKS/cards.cu" -o cards.o
    c++ -shared cards.o -Wl,-soname,libcuda.so.1 -o libcuda.so.1
    # An old-style rpath comes before LD_LIBRARY_PATH, where a real driver may be.
    $compiler -shared -fPIC -fopenmp -I"$ROOT/lib" "$MOCKS/card_user.c" "$BUILD/libpointkit.a" libcuda.so.1 -lstdc++ -lm -ldl \
        -Wl,--disable-new-dtags,-rpath,"$PWD",-z,lazy -o card_user.so
    cc "$PWD/card_user.so" -Wl,--allow-shlib-undefined -o card_user
}
with_cards check 'the mock of CUDA builds' build_card_user

export MOCK_CARDS='86 86 86'
with_cards prints 'no card has no name' '[] [no GPU: an error]' 'MOCK_CARDS= ./card_user name -1'
with_cards prints 'an old driver' 1 "MOCK_DRIVER=10020 ./card_user name -1 | grep -c '^.NVIDIA GPU.*driver is for CUDA 10.2; update'"
with_cards prints 'an old card' '[card 0] [GPU 0 (card 0) cannot be used: it is sm_61, and pointkit needs sm_75 or later]' \
    'MOCK_CARDS=61 ./card_user name -1'
with_cards prints 'a card without code' 'CUDA_ARCHS=120' "MOCK_CARDS=120 ./card_user name -1 | grep -o 'CUDA_ARCHS=[0-9]*'"
with_cards prints 'a display card is passed over' '[card 1] []' "MOCK_CARDS='61 86' ./card_user name -1"
with_cards prints "graphs go by the driver's version" '0|1' 'for driver in 12020 12030; do MOCK_DRIVER=$driver ./card_user graphs 0; done'
with_cards prints 'copies are waited for' 42 './card_user copy 0'
with_cards prints "the caller's device is restored" '2 2 2 1 2 2 started 6' './card_user current 1 2'
with_cards prints 'and is not started for that' '0 0 0 1 0 0 started 2' './card_user current 1'
with_cards prints 'memory is that of our card' 16 './card_user memory 1'

# gibibytes NAME EXPECTED RANKS COMMAND
gibibytes() {
    if [ "${MPI:-}" = 1 ]; then with_cards prints "$1" "$2" "on_ranks $3 sh -c '$4' | sort -n"; else skip "$1" 'needs MPI=1'; fi
}
gibibytes 'ranks that share a card divide it' '4|4' 2 './card_user memory 0'
gibibytes 'ranks that are dealt cards' '4|4|16|24' 4 './card_user memory -1'
gibibytes 'ranks that name their own cards' '8|16' 2 './card_user memory $OMPI_COMM_WORLD_RANK'
gibibytes 'ranks that each see one card as card 0' '8|8' 2 'MOCK_CARDS=86 MOCK_FIRST_CARD=$OMPI_COMM_WORLD_RANK ./card_user memory -1'

# ---- Launchers ----

for task in 'PMI_SIZE=2 PMI_RANK=1' 'SLURM_STEP_NUM_TASKS=2 SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_PROCID=1'; do
    refuses "a task that is alone: $task" 2 'all the work.*POINTKIT_MPI=0' "$task kmeans 2 four"
    prints "unless it is meant to be: $task" '0|0|1|1' "POINTKIT_MPI=0 $task kmeans 2 four"
done
prints 'a step of one task' '0|0|1|1' 'SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=8 kmeans 2 four'

messages_stay_apart() {
    ln -s "$BUILD/libpointkit.so" "$(objdump -p "$BUILD/libpointkit.so" | awk '$1 == "SONAME" { print $2 }')"
    mpicc -DPK_WITH_MPI -I"$ROOT/lib" "$MOCKS/mpi_user.c" "$BUILD/libpointkit.so" -Wl,-rpath,"$PWD" -o mpi_user
    equal '111 222' "$(on_ranks 2 ./mpi_user)"
}
with_mpi check "the library's messages and the caller's stay apart" messages_stay_apart

# ---- Spinning ----

# spins NAME EXPECTED [SETTING]: what libgomp itself says that it will do.
spins() {
    env "${@:3}" OMP_DISPLAY_ENV=verbose kmeans 2 four 2> displayed > /dev/null
    if ! grep -q GOMP_SPINCOUNT displayed; then
        skip "$1" "this OpenMP is not GCC's"
        return
    fi
    check "$1" equal "$2" "$(sed -n "s/.*GOMP_SPINCOUNT = '\(.*\)'/\1/p" displayed)"
}
spins 'threads spin briefly' 300
spins "unless the user gives a count" 12345 GOMP_SPINCOUNT=12345
spins 'or a policy' 0 OMP_WAIT_POLICY=passive

# ---- Cores and cgroups ----

is_sanitized || cc -shared -fPIC -D_GNU_SOURCE "$MOCKS/machine.c" -ldl -o machine.so
cat > mocked << END
#!/bin/sh
MOCK_ROOT=$PWD/machine MOCK_CORES=\${MOCK_CORES:-0-7} LD_PRELOAD=$PWD/machine.so exec "\$@"
END
chmod +x mocked

# machine MEMBERSHIPS [FILE=CONTENTS]...: the lines of /proc/self/cgroup, and files under /sys/fs/cgroup.
machine() {
    local setting file
    rm -rf machine
    mkdir -p machine/proc/self machine/dev
    tr ' ' '\n' <<< "$1" > machine/proc/self/cgroup
    for setting in "${@:2}"; do
        file=machine/sys/fs/cgroup/${setting%=*}
        mkdir -p "${file%/*}"
        echo "${setting#*=}" > "$file"
    done
}

# has_threads EXPECTED [LAUNCHER...]
has_threads() {
    "${@:2}" ./mocked kmeans 2 four -o /dev/null --report report.json
    equal "$1" "$(field report.json threads)"
}

machine 0::/job 'job/cpu.max=max 100000'
with_preload check 'no quota' has_threads 8
with_mpi check 'ranks divide the cores that they share' has_threads 4 on_ranks 2
with_mpi check 'and keep those that are their own' has_threads 4 on_ranks 2 \
    bash -c 'MOCK_CORES=$((4 * OMPI_COMM_WORLD_RANK))-$((4 * OMPI_COMM_WORLD_RANK + 3)) exec "$@"' -
with_mpi check 'more ranks than cores' has_threads 1 on_ranks 3 env MOCK_CORES=0-1
machine 0::/job/step 'job/cpu.max=550000 100000' 'job/step/cpu.max=max 100000'
with_preload check "an ancestor's quota, rounded up" has_threads 6
with_preload check 'OMP_NUM_THREADS overrides it' has_threads 7 env OMP_NUM_THREADS=7
with_mpi check 'ranks divide it' has_threads 3 on_ranks 2
machine '3:cpuset:/ 2:cpu,cpuacct:/job 0::/' cpu/job/cpu.cfs_quota_us=100000 cpu/job/cpu.cfs_period_us=50000
with_preload check 'a quota of version 1' has_threads 2
machine 2:cpu:/job cpu/job/cpu.cfs_quota_us=-1 cpu/job/cpu.cfs_period_us=100000
with_preload check 'no quota in version 1' has_threads 8
machine 2:cpu:/docker/abc cpu/cpu.cfs_quota_us=30000 cpu/cpu.cfs_period_us=100000
with_preload check 'a container that sees its group as the root' has_threads 1

points-gen mixture 2500000 -o big.npy
CLUSTER='kmeans 2 --init first --max-iter 2 -q -j 2'
# The limit is less than the file.
stays_under_limit() {
    $CLUSTER four --report idle.json -o /dev/null
    $CLUSTER big.npy -o whole.npy
    bash -c "$1 --report limited.json -o limited.npy"
    cmp whole.npy limited.npy
    test $(($(field limited.json resident) - $(field idle.json resident))) -lt $((16 << 20))
}
machine 0::/job/step job/memory.max=$((16 << 20)) job/step/memory.max=max
with_preload check 'a file beyond the memory limit is taken in parts' stays_under_limit "./mocked $CLUSTER big.npy"
with_preload check 'so is a pipe' stays_under_limit "cat big.npy | ./mocked $CLUSTER"
with_preload refuses 'what has no parts is refused' 3 "needs about.*job's memory limit" './mocked boids-sim -n 1000000 --steps 1'
with_preload refuses 'a larger --memory does not lift the limit' 3 'not enough' './mocked boids-sim -n 1000000 --steps 1 --memory 1G'
with_preload prints 'a small input is not spooled' '0|0|1|1' 'TMPDIR=absent ./mocked kmeans 2 four'
machine 4:memory:/job memory/job/memory.limit_in_bytes=$((16 << 20)) memory/memory.limit_in_bytes=9223372036854771712
with_preload check 'a memory limit of version 1' stays_under_limit "./mocked $CLUSTER big.npy"

# ---- A card that the tools cannot reach ----

machine 0::/
LONG_JOB='points-gen uniform 1e5 | ./mocked kmeans 2 --init first --restarts 1000 --max-iter 100 --tol 1e9 -j 1 --device auto 2>&1 > /dev/null'
if has_gpu; then
    skip 'a card without a driver' 'there is a working GPU'
else
    with_preload prints 'nothing is said where there is no card' '' "$LONG_JOB"
    touch machine/dev/nvidiactl
    with_preload prints 'a card that goes unused is reported without -v' 'kmeans: using the CPU' "$LONG_JOB | cut -d : -f 1,2"
fi

done_testing
