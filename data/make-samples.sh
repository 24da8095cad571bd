#!/usr/bin/env bash
# make-samples.sh [FOLDER]: makes the samples, a count line and then x y z rows. points-gen must be on the PATH.
# The shapes follow the chainlink, hepta and tetra problems of Ultsch's Fundamental Clustering Problems Suite.
set -eu -o pipefail
export LC_ALL=C
folder=${1:-$(dirname "$0")}

# sample NAME COUNT AWK-STATEMENTS: the statements set x, y and z from the uniform numbers $1 to $4 of row NR.
sample() {
    points-gen uniform "$2" --dims 4 | awk -v count="$2" '
        function in_ball(radius, cx, cy, cz) {
            r = radius * $1 ^ (1 / 3); up = 2 * $2 - 1; around = sqrt(1 - up * up)
            x = cx + r * around * cos(turn * $3); y = cy + r * around * sin(turn * $3); z = cz + r * up
        }
        BEGIN { turn = 8 * atan2(1, 1); print count }
        { '"$3"'; printf "%.5f\t%.5f\t%.5f\n", x, y, z }' > "$folder/$1.data"
}

# Two rings, each through the middle of the other.
# shellcheck disable=SC2016 # awk's own field
sample chainlink 1000 'c = cos(turn * $4); s = sin(turn * $4); if (NR <= 500) in_ball(0.12, c, s, 0); else in_ball(0.12, 1 + c, 0, s)'
# A tight ball, and six wide ones around it.
sample hepta 210 'b = int((NR - 1) / 30); far = b % 2 ? 3 : -3; axis = int((b + 1) / 2)
    in_ball(b ? 0.9 : 0.2, far * (axis == 1), far * (axis == 2), far * (axis == 3))'
# Four balls that nearly touch, at the corners of a tetrahedron.
sample tetra 400 'b = int((NR - 1) / 100); u = b % 2 ? 1 : -1; v = b < 2 ? 1 : -1; in_ball(1.35, u, v, u * v)'
