#!/usr/bin/env bash
# run.sh FUZZER SECONDS PARSER: fuzzes one parser from its sample files. What it learns and finds stays beside FUZZER.
set -eu
fuzzer=$1 seconds=$2 parser=$3
tests=$(dirname "$0")/..
case $parser in
text) format=txt seeds=(samples/sheet.csv samples/scan.pts samples/shops.table) ;;
frames) format='' seeds=(samples/frames.txt) ;;
xyz) format=xyz seeds=(samples/frames.xyz) ;;
tree) format='' seeds=('stored/*.tree' 'stored/*/*.tree') ;;
kdt) format=kdt seeds=('stored/*.kdt' 'stored/*/*.kdt') ;;
packed) format='' seeds=('samples/packed.*') ;;
floats) format=kitti seeds=(samples/scan.kitti) ;;
*) format=$parser seeds=("samples/*.$parser") ;;
esac
export LSAN_OPTIONS=suppressions=$tests/leaks.supp:print_suppressions=0
work=$(dirname "$fuzzer")/$parser
mkdir -p "$work/corpus"
for pattern in "${seeds[@]}"; do compgen -G "$tests/$pattern" | xargs cp --backup=numbered -t "$work/corpus"; done
if FORMAT=$format "$fuzzer" -max_total_time="$seconds" -max_len=4096 -timeout=5 -malloc_limit_mb=256 -artifact_prefix="$work/" \
    "$work/corpus" > "$work/log" 2>&1; then
    echo "$parser: $(tail -n 1 "$work/log")"
else
    tail -n 40 "$work/log"
    exit 1
fi
