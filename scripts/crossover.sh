#!/usr/bin/env bash
# Times each tool on the CPU and the GPU around the size where they draw level, and shows what --device auto chooses.
set -eu -o pipefail
PATH=${BIN:-$(cd "$(dirname "$0")/.." && pwd)/bin}:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
TIMEFORMAT=%R

compare() {
    local device seconds=()
    for device in cpu gpu auto; do seconds+=("$({ time "$2" --to npy "${@:3}" -q --device $device -o /dev/null --report report; } 2>&1)"); done
    printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$2" "$1" "${seconds[@]}" "$(grep -q '"device": "cpu"' report && echo cpu || echo gpu)"
}

printf 'tool\tpoints\tcpu\tgpu\tauto\tchoice\n'
for count in ${COUNTS:-3e5 1e6 3e6 1e7}; do
    points-gen mixture "$count" -o points.npy
    compare "$count" kdtree-build points.npy --to kdt
    compare "$count" kdtree-query points.npy --self -k 8
    compare "$count" kmeans 64 points.npy
    boids=$(awk "BEGIN { print $count / 10 }")
    compare "$boids" boids-sim -n "$boids"
done
