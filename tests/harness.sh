# shellcheck shell=bash
# Sourced by every test script. It moves to an empty folder, puts the tools on the PATH, and prints TAP.

set -u -o pipefail
export LC_ALL=C
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=${BUILD:-$ROOT/build}
PATH=${BIN:-$ROOT/bin}:$PATH
SANDBOX=$(mktemp -d)
cd "$SANDBOX" || exit 1
export POINTKIT_DEVICE=cpu
tests_run=0
trap 'rm -rf "$SANDBOX"' EXIT

done_testing() { echo "1..$tests_run"; }

skip() { echo "ok $((++tests_run)) - $1 # SKIP $2"; }

# check NAME COMMAND...: passes if the command does. It runs in a subshell that ends at the first failure.
check() {
    local name=$1 status
    shift
    (
        set -e
        "$@"
    ) > "$SANDBOX/.log" 2>&1 < /dev/null
    status=$?
    if [ "$status" -eq 0 ]; then
        echo "ok $((++tests_run)) - $name"
    else
        echo "not ok $((++tests_run)) - $name"
        head -n 20 "$SANDBOX/.log" | NAME=${name%%$'\n'*} awk '{ print "# " ENVIRON["NAME"] ": " $0 }' >&2
    fi
}

# equal EXPECTED ACTUAL
equal() {
    [ "$1" = "$2" ] && return
    printf 'expected: %s\n     got: %s\n' "$1" "$2"
    return 1
}

# prints NAME EXPECTED SCRIPT: the script succeeds and prints this, with '|' for each line break.
prints() { check "$1" script_prints "$2" "$3"; }

script_prints() {
    local output
    output=$(bash -e -o pipefail -c "$2" | paste -sd '|')
    equal "$1" "$output"
}

# refuses NAME STATUS PATTERN SCRIPT: the script ends with this status, which no crash has, and says why in one line.
refuses() { check "$1" script_refuses "$2" "$3" "$4"; }

script_refuses() {
    local status=0
    bash -c "$3" > .stdout 2> .stderr || status=$?
    cat .stderr
    equal "status $1" "status $status"
    equal '1 line' "$(wc -l < .stderr) line"
    grep -Eq -- "$2" .stderr
}

# reads NAME EXPECTED PRINTF-FORMAT [OPTIONS]: points-convert makes these points of that input.
reads() { prints "$1" "$2" "printf -- '$3' | points-convert -q ${4:-}"; }

# rejects NAME PATTERN PRINTF-FORMAT [OPTIONS]: it refuses that input; the pattern follows its name.
rejects() { refuses "$1" 1 "^points-convert: stdin$2" "printf -- '$3' | points-convert ${4:-}"; }

# The GPU is skipped only if the tools say that there is none; one that fails to work fails the tests.
has_gpu() {
    [ -e .gpu ] || echo 0 | kmeans 1 --device gpu > /dev/null 2> .gpu
    ! grep -q '^kmeans: no GPU' .gpu
}

# on_devices NAME COMMAND...: a check on the CPU, and one on the GPU.
on_devices() {
    POINTKIT_DEVICE=cpu check "$1 (cpu)" "${@:2}"
    if has_gpu; then POINTKIT_DEVICE=gpu check "$1 (gpu)" "${@:2}"; else skip "$1 (gpu)" 'no GPU'; fi
}

# same_everywhere NAME COMMAND...: the command prints the same bytes with one thread, with five, and on the GPU.
same_everywhere() {
    check "$1 (threads)" same_with '-j 5' "${@:2}"
    same_on_gpu "$@"
}

# same_on_gpu NAME COMMAND...: only the last of those, for a job that is large just to reach some kernel.
same_on_gpu() {
    if has_gpu; then check "$1 (gpu)" same_with '--device gpu' "${@:2}"; else skip "$1 (gpu)" 'no GPU'; fi
}

same_with() {
    "${@:2}" -j 1 > .expected
    # shellcheck disable=SC2086 # the options are two words
    "${@:2}" $1 > .actual
    test -s .expected
    cmp .expected .actual
}

# reference PROGRAM single|double ARGUMENTS...
reference() {
    local type=double
    [ "$2" = double ] || type=float
    "$BUILD/tests/reference/$1-$type" "${@:3}"
}

# field FILE KEY: one value from a report.
field() { perl -MJSON::PP -0ne 'BEGIN { $key = pop } print JSON::PP->new->allow_nonref->encode(decode_json($_)->{$key}), "\n"' "$1" "$2"; }

# ugly KIND N DIMS [SEED]: points of a kind that has tripped other programs.
ugly() {
    points-gen uniform "$2" --dims "$3" --seed "${4:-1}" --precision double | awk -v kind="$1" -v CONVFMT=%.17g -v OFMT=%.17g '{
        first = $1
        for (i = 1; i <= NF; i++) {
            if (kind == "lattice") $i = int($i * 6) - 3
            else if (kind == "identical") $i = 3
            else if (kind == "line") $i = first * i
            else if (kind == "survey") $i = 5000000 + $i * 40
            else if (kind == "outlier") $i = NR == 2 ? 1e9 : $i
            else if (kind == "islands") $i = $i + (NR % 2) * 1e6 + (NR % 3 == 0) * 1e12
            else if (kind == "scales") $i = ($i - 0.5) * 2 ^ (int(first * 1e6) % 70 - 35)
            else if (kind != "uniform") exit 1
        }
        print
    }'
}
# shellcheck disable=SC2034 # for the scripts that source this
UGLY_KINDS='lattice identical line survey outlier islands scales'

# with_python NAME MODULES COMMAND...: a check that needs Python with these modules, which `make test` tries to install.
PYTHON=${PYTHON:-python3}
with_python() {
    if "$PYTHON" -c "import $2" 2> /dev/null; then check "$1" "${@:3}"; else skip "$1" "Python lacks $2"; fi
}

# on_ranks N COMMAND...: under MPI. Several ranks may share a core, so they must not spin.
on_ranks() {
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader \
        OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_odls_base_sigkill_timeout=0 mpirun -q --oversubscribe --bind-to none --timeout 120 -n "$@"
}
export -f on_ranks

# interruptibly COMMAND... &: a shell's background jobs ignore SIGINT, nohup's ignore SIGHUP, and a shell cannot undo
# that. The limits end an endless command that misses its signal.
interruptibly() {
    ulimit -t 30 -f 2000000 -c 0
    exec perl -e '$SIG{$_} = "DEFAULT" for keys %SIG; exec @ARGV' "$@"
}

is_sanitized() { grep -qa __asan_init "$(command -v kmeans)"; }

compare_job() { "$PYTHON" -B "$ROOT/tests/job_checks.py" "$1"; }

# compare_jobs NAME...: those checks of job_checks.py, on each device.
compare_jobs() {
    local name
    for name in "$@"; do
        if "$PYTHON" -c 'import numpy' 2> /dev/null; then
            on_devices "$name, against NumPy" compare_job "$name"
        else
            skip "$name, against NumPy" 'Python lacks numpy'
        fi
    done
}
