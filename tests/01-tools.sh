#!/usr/bin/env bash
# Options, messages, exit statuses and output files, which all tools share.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

help_is_complete() {
    "$1" --help > help
    grep -q "^Usage: $1 " help
    grep -q -- '--device' help
    tail -n 1 help | grep -q "^  $1 "
    test "$(wc -l < help)" -le 90
    "$1" --version | grep -Eq "^$1 \(pointkit\) [0-9]+\.[0-9]+\.[0-9]+$"
}
for tool in kdtree-build kdtree-query kmeans boids-sim points-convert points-filter points-gen; do
    check "$tool has help and a version" help_is_complete $tool
    refuses "$tool refuses an unknown option" 2 "^$tool: unknown option '--frobnicate'" "$tool --frobnicate"
done

into_closed_pipe() { perl -e 'pipe my $reader, my $writer; close $reader; open STDOUT, ">&", $writer; exec @ARGV' "$@"; }
check 'help into a closed pipe is no failure' into_closed_pipe kmeans --help

# Starting MPI in such a shell would fail, or wait for the other task.
prints 'help and the version do not start MPI' 'kmeans|Usage:' \
    'export SLURM_JOBID=1 SLURM_JOB_ID=1 SLURM_STEPID=0 SLURM_STEP_ID=0 SLURM_NODELIST=localhost SLURM_STEP_NUM_TASKS=2
    kmeans --version | sed -n "1s/ .*//p"; kmeans --help | sed -n "1s/ .*//p"'

printf '0\n1\n8\n9\n' > four
refuses 'an unknown letter' 2 "unknown option '-Z'" 'kmeans -Z four'
refuses 'an abbreviation' 2 'did you mean --restarts' 'kmeans --rest 2 four'
refuses 'a missing value' 2 '--seed needs a value' 'kmeans four --seed'
refuses 'a value for a flag' 2 '--self takes no value' 'kdtree-query --self=1 four'
refuses 'a number out of range' 2 "--threads must be a whole number from 1 to 1024, not '0'" 'kmeans -j 0 four'
refuses 'a fraction for a count' 2 "-k must be a whole number" 'kdtree-query -k 1.5 four four'
refuses 'a negative seed' 2 '--seed must be' 'kmeans --seed -1 four'
refuses 'an unknown choice' 2 'single\|double' 'kmeans --precision half four'
refuses 'an unknown format' 2 "'docx'.*npy" 'kmeans --to docx four'
refuses 'an unknown device in the environment' 2 POINTKIT_DEVICE 'POINTKIT_DEVICE=tpu kmeans four'
refuses 'too many operands' 2 "'extra'" 'kdtree-build four extra'
refuses 'two outputs of one name' 2 'two outputs' 'kmeans 2 four -o both --centres both'
refuses 'a missing file' 1 '^kmeans: absent: No such file' 'kmeans absent'
refuses 'a folder as input' 1 'Is a directory' 'kmeans .'
refuses 'a GPU that is not there is no fallback' 3 'no GPU' 'kmeans --device gpu:999 four'
refuses 'a hidden GPU, asked for by the environment' 3 'no GPU' 'CUDA_VISIBLE_DEVICES= POINTKIT_DEVICE=gpu kmeans four'
prints 'the option overrides the environment' '0|0|1|1' 'POINTKIT_DEVICE=gpu:999 kmeans 2 --device cpu four'
prints 'auto does small work on the CPU' 'device       cpu' 'kmeans 2 --device auto -v four 2>&1 | grep ^device'

report_is_complete() {
    kmeans 2 four --report r.json > /dev/null
    equal '"kmeans" "cpu" 1 4 1 2 1 true [2,2]' \
        "$(for key in tool device ranks points dims k sse converged sizes; do field r.json $key; done | paste -sd ' ')"
    field r.json ms | grep -q '"cluster":'
}
check 'the report' report_is_complete

# path_can_be_forced COMMAND...: the report names the path that ran, and naming that path gives the same results.
path_can_be_forced() {
    local path
    "$@" --report chosen.json > expected
    path=$(field chosen.json path | tr -d '"')
    test -n "$path"
    "$@" --path "$path" --report forced.json | cmp - expected
    equal "\"$path\"" "$(field forced.json path)"
    script_refuses 2 'garden' "$* --path garden"
}
check 'kdtree-query reports its path and takes one' path_can_be_forced kdtree-query four --self
check 'kmeans reports its path and takes one' path_can_be_forced kmeans 2 four
prints '-q silences notes' '' 'echo 1 2 3 4 | kmeans 1 -q 2>&1 > /dev/null'

failure_leaves_the_old_file() {
    mkdir failing && cd failing
    echo old > out
    if printf '1 2\n3 x\n' | kmeans 1 -o out --centres c --report r; then false; fi
    equal 'out old' "$(ls -A) $(cat out)"
}
check 'a failed run leaves the old output and nothing else' failure_leaves_the_old_file

signal_leaves_nothing() {
    mkdir signalled && mkfifo slow
    kmeans 1 -o signalled/out slow &
    exec 3> slow # returns once the tool, whose output is open by then, opens its input
    kill -TERM $!
    wait $! || equal 143 $?
    equal '' "$(ls -A signalled)"
}
check 'a terminated run leaves nothing' signal_leaves_nothing

prints 'a large output replaces an old one, and leaves nothing else' 'out|2000000' \
    'mkdir large; echo old > large/out; points-gen uniform 2e6 -o large/out; ls -A large; wc -l < large/out'

# The tool is stopped once it has written something, however quick it is.
signal_while_writing() {
    mkdir "$1" && echo old > "$1/out"
    interruptibly points-gen uniform 1e12 -o "$1/out" &
    until find "/proc/$!/fd" -lname "*/$1/*" -exec test -s {} ';' -print 2> /dev/null | grep -q .; do
        kill -0 $!
        sleep 0.01
    done
    kill "-$1" $!
    wait $! || equal "$1" "$(kill -l $?)"
    equal 'out old' "$(ls -A "$1") $(cat "$1/out")"
}
for signal in INT TERM; do check "SIG$signal while writing leaves the old output alone" signal_while_writing $signal; done

# on_terminal SCRIPT: what it shows there.
on_terminal() { TERM=xterm script -qec "$1" /dev/null; }
bar_shows_on_a_terminal() {
    on_terminal '(echo 1; sleep 1.5; echo 2) | kmeans 1 -o labels' > shown
    grep -q 'kmeans: read *\[[-#]*\]' shown
    equal $'\r\033[K' "$(tail -c 4 shown)"
    equal '' "$(on_terminal 'kmeans 1 four -o labels')"
}
if command -v script > /dev/null; then
    check 'slow work shows a bar on a terminal, and wipes it' bar_shows_on_a_terminal
    prints 'a tool about to read a terminal prints its usage' 1 "script -qec points-convert /dev/null | grep -c '^Usage' || true"
else
    skip 'terminals' 'no script(1)'
fi
prints 'auto says why it goes without a GPU' 'kmeans: using the CPU: no GPU|device       cpu' \
    "points-gen uniform 1e5 | CUDA_VISIBLE_DEVICES= kmeans 2 --init first --restarts 1000 -j 1 --device auto -v 2>&1 | grep -Eo '^(device.*|.*no GPU)'"

prints 'output goes through a link, and keeps the mode' '0|0|1|1|640' \
    'echo old > real; chmod 640 real; ln -s real link; kmeans 2 four -o link; test -L link; cat real; stat -c %a real'
prints '/dev/stdout is written through' 'before|0|0|1|1' 'echo before > log; kmeans 2 four -o /dev/stdout >> log; cat log'
refuses 'a full disk' 1 'No space left' 'points-gen uniform 10 > /dev/full'
refuses 'a limit on file size' 1 'big: File too large' 'ulimit -f 1; points-gen uniform 1000 -o big'
refuses 'a folder that does not exist' 1 'absent/out: No such file' 'kmeans four -o absent/out'
prints 'a closed pipe ends the tool quietly' '1' 'points-gen uniform 1e9 2> said | head -n 1 | wc -l; cat said'
prints 'a closed pipe does not cost the other outputs' '3|100000' \
    'points-gen uniform 1e5 | kmeans --centres c --report r | head -n 1 > /dev/null; wc -l < c; grep -Eo "\"points\": [0-9]+" r | cut -d " " -f 2'
refuses 'two spellings of one output' 2 'two outputs' 'kmeans 2 four -o both --centres ./both'

done_testing
