#!/usr/bin/env bash
# Runs the walk-throughs. Each must print what its page shows, and find what was put into its input.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
unset DISPLAY WAYLAND_DISPLAY
ln -s "$ROOT/scripts" .

# Without these modules the commands that draw are left out, and the checks of their pictures are skipped by name.
export PYTHON DRAWING='numpy, matplotlib'
python3() { if command "$PYTHON" -c "import $DRAWING" 2> /dev/null; then command "$PYTHON" "$@"; fi; }
export -f python3

# Turns a transcript into a script that shows each command and then runs it. A line that ends in '|' is continued.
as_script() {
    awk '/^\$ / || continued {
        command = continued ? command "\n" $0 : $0
        continued = /\|$/
        if (!continued) print "cat << \"END\"\n" command "\nEND\n" substr(command, 3)
    }'
}

prints_what_it_shows() {
    sed -n 's/^    //p' "$ROOT/docs/walk-throughs/$1.md" > shown
    test -s shown
    as_script < shown > steps.sh
    bash -e -o pipefail steps.sh 2>&1 | diff shown -
}

# walk_through PAGE PICTURE
tested=()
walk_through() {
    tested+=("$1.md")
    check "$1: the page shows the real output" prints_what_it_shows "$1"
    with_python "$1: the picture" "$DRAWING" test -s "$2"
}

# cells FILE: the rows of a CSV file without its header, with spaces between the cells.
cells() { tail -n +2 "$1" | tr , ' '; }

# ---- The table ----

walk_through table seeds.png

# Both kinds of points give a row the same blob, and those of `clustered` are tight enough to tell by their distance alone.
labels_are_the_kinds() {
    points-gen clustered 600 --dims 4 --blobs 4 | awk '{
        for (kind = 0; kind < kinds; kind++)
            if (($1 - x[kind]) ^ 2 + ($2 - y[kind]) ^ 2 < 0.1 ^ 2) break
        if (kind == kinds) {
            x[kind] = $1
            y[kind] = $2
            kinds++
        }
        print kind + 0
    }' > kinds
    cells labelled.csv | cut -d ' ' -f 6 | cmp - kinds
}
check 'table: the labels are the kinds that were drawn' labels_are_the_kinds

catalogue_has_the_means() {
    cells labelled.csv | awk -v OFMT=%.12g '
        { size[$6]++; for (i = 2; i <= 5; i++) sum[$6, i] += $i }
        END { for (c = 0; c < 4; c++) print c, size[c], sum[c, 2] / size[c], sum[c, 3] / size[c], sum[c, 4] / size[c], sum[c, 5] / size[c] }' > means
    cells clusters.csv | cut -d ' ' -f 1-6 | reference same double means /dev/stdin 1e-8
}
check 'table: the catalogue has their sizes and means' catalogue_has_the_means

# ---- The scans ----

walk_through scans heap.png

only_strays_are_dropped() {
    for scan in before after; do
        points-convert $scan.ply > clean
        head -n 20000 $scan.xyz | reference same double clean /dev/stdin
    done
}
check 'scans: the strays are dropped, and nothing else' only_strays_are_dropped

# The distance is measured across the slope, which is tilted by up to 13 degrees, so it falls a little short of the height.
change_is_the_heap() {
    points-convert -q change.ply -c x,y,plane_distance | awk '
        { wrong += ($3 - exp(-(($1 - 28) ^ 2 + ($2 - 18) ^ 2) / 20)) ^ 2 > 0.05 ^ 2 }
        END { exit wrong || NR != 20000 }'
}
check "scans: every point's change is the heap's height there" change_is_the_heap

# ---- The particles ----

walk_through particles groups.png

# The first 5,000 rows are the clumps. Their means are taken before they are wrapped into the box.
groups_are_the_clumps() {
    equal 5 "$(cells halos.csv | wc -l)"
    paste -d ' ' <(points-gen mixture 5000 --blobs 5) <(cells groups.csv | head -n 5000) | awk '
        $7 >= 0 { size[$7]++; for (i = 1; i <= 3; i++) sum[$7, i] += $i }
        function wrapped(group, axis) { return (sum[group, axis] / size[group] + 40) % 40 }
        END { for (group = 0; group < 5; group++) print wrapped(group, 1), wrapped(group, 2), wrapped(group, 3) }' > means
    cells halos.csv | cut -d ' ' -f 3-5 | reference same double means /dev/stdin 0.02
    test "$(tail -n 3000 groups.csv | grep -c ',-1$')" -gt 2970
}
check 'particles: the groups are the clumps, also across the faces' groups_are_the_clumps

# By brute force, for every eighth particle and its nearest neighbours. The first of those is the particle itself.
friends_share_a_group() {
    cells groups.csv | cut -d ' ' -f 4 > labels
    reference nearest double 4 box.txt <(awk 'NR % 8 == 1' box.txt) | awk '
        NR == FNR { group[NR - 1] = $1; next }
        { for (i = 3; i < NF; i += 2) if ($(i + 1) <= 0.4) { friends++; wrong += group[$i] != group[$1] } }
        END { exit wrong || friends < 1000 }' labels -
}
check 'particles: friends share a group' friends_share_a_group

check 'every walk-through is tested' equal "$(ls "$ROOT/docs/walk-throughs")" "$(printf '%s\n' "${tested[@]}" | sort)"

done_testing
