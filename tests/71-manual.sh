#!/usr/bin/env bash
# Runs every command that the README and the recipes show, and checks what the recipes find.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
unset DISPLAY WAYLAND_DISPLAY
ln -s "$ROOT/data" "$ROOT/scripts" .

# commands FILE [HEADING]: the indented lines, under a heading if one is given.
commands() { awk -v wanted="## ${2:-}" '/^## / { heading = $0 } /^    / && (wanted == "## " || heading == wanted) { print substr($0, 5) }' "$ROOT/$1"; }

# 72-install.sh runs make on a copy; here its targets need only be there.
make() { command make -C "$ROOT" -pq 2> /dev/null | grep "^$(printf '%s\n' "$@" all | grep -Ev -m 1 '^-|='):" > /dev/null || [ "${PIPESTATUS[1]}" = 0 ]; }
skip "running the README's make commands" 'only their targets are checked here; 72-install.sh builds and installs'

# Without these modules the commands that draw are left out, and the checks of their pictures are skipped by name.
export PYTHON ROOT DRAWING='numpy, matplotlib'
python3() { if command "$PYTHON" -c "import $DRAWING" 2> /dev/null; then command "$PYTHON" "$@"; fi; }
export -f make python3

readme_runs() {
    commands README.md > readme.sh
    bash -e -o pipefail readme.sh
    equal 1000 "$(wc -l < labels.txt)"
    tail -n 1 log.csv | awk -F , '{ exit !($4 > 0.95) }'
}
check 'the README' readme_runs
with_python "the README's picture" "$DRAWING" test -s clusters.png

# recipe HEADING CHECK: runs the recipe, with its output in `printed`, and then the function that checks its values.
tested=()
recipe() {
    tested+=("$1")
    check "$1" recipe_passes "$@"
}

recipe_passes() {
    commands docs/recipes.md "$1" > recipe.sh
    bash -e -o pipefail recipe.sh > printed
    "$2"
}

# rerun_on FILE NAME: the last recipe again, with the file in the place of the input NAME that its first line makes.
rerun_on() { sed "1d; s/$2/$1/g" recipe.sh | bash -e -o pipefail > printed; }

# with_holes: x y z rows as an organised PCD file, with a skipped row before every third, as a scanner leaves them.
with_holes() {
    awk 'NR % 3 == 1 { print "nan nan nan" } { print }' > rows
    printf 'VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 1\nHEIGHT %d\nPOINTS %d\nDATA ascii\n' "$(wc -l < rows)" "$(wc -l < rows)"
    cat rows
}

# is_near EXPECTED TOLERANCE ACTUAL
is_near() {
    echo "expected $1 to within $2, got $3"
    [[ $3 =~ ^-?[0-9] ]]
    awk -v expected="$1" -v tolerance="$2" -v actual="$3" 'BEGIN { exit (actual - expected) ^ 2 > tolerance ^ 2 }'
}

outliers_are_removed() {
    points-gen uniform 10000 | reference same single clean.txt /dev/stdin

    # Without a far outlier the limit lies among the points, so each of them tests it.
    points-gen uniform 900 > small.txt
    reference nearest single 8 small.txt | awk '{ sum = 0; for (i = 2; i <= NF; i += 2) sum += $i; print sum / 8 }' > means
    limit=$(awk '{ sum += $1; squares += $1 ^ 2 } END { print sum / NR + 2 * sqrt(squares / NR - (sum / NR) ^ 2) }' means)
    paste means small.txt | awk -F '\t' -v limit="$limit" '$1 <= limit { print $2 }' > expected
    is_near 865 25 "$(wc -l < expected)"
    with_holes < small.txt > holes.pcd
    for input in small.txt holes.pcd; do
        rerun_on $input noisy.txt
        reference same single expected clean.txt
    done
}
recipe 'Removing outliers' outliers_are_removed

summary_of() { awk -v name="$1" '$1 == name { print $2 }' printed; }

distances_are_the_nearest() {
    points-convert before.ply > before.txt
    points-convert after.ply | awk 'NR % 50 == 0' > sample
    reference nearest double 1 before.txt sample | cut -d ' ' -f 2 > expected
    awk 'NR % 50 == 0' change.txt | reference same double expected /dev/stdin 1e-5
    equal '20000 20000' "$(summary_of count) $(wc -l < change.txt)"
    is_near "$(awk -v OFMT=%.12g '{ sum += $1 } END { print sum / NR }' change.txt)" 1e-7 "$(summary_of mean)"
    is_near "$(awk -v OFMT=%.12g '{ sum += $1 ^ 2 } END { print sqrt(sum / NR) }' change.txt)" 1e-7 "$(summary_of rms)"
    is_near "$(sort -g change.txt | tail -n 1)" 1e-5 "$(summary_of max)"
    # Both scans are of the same scene, so most points lie far nearer to the other's surface than to any of its points.
    paste change.txt <(points-convert -q change.ply -c plane_distance) | awk '{ nearer += 4 * $2 ^ 2 < $1 ^ 2 } END { exit nearer < NR / 2 }'
}
recipe 'Distance between two clouds' distances_are_the_nearest

normals_face_the_scanner() {
    points-convert -q normals.ply -c x,y,z,nx,ny,nz | awk '
        { wrong += ($4 ^ 2 + $5 ^ 2 + $6 ^ 2 - 1) ^ 2 > 1e-12 || -$1 * $4 - $2 * $5 + (2 - $3) * $6 < -1e-4 }
        END { exit wrong || NR != 20000 }'
}
recipe 'Normals' normals_face_the_scanner

# Away from the faces of the unit cube, the mean is the number of points. Dividing 16 by the volume would give 21,300.
density_is_unbiased() {
    points-convert cloud.npy > cloud.txt
    is_near 20000 400 "$(paste -d ' ' cloud.txt density.txt | awk '
        { for (i = 1; i <= 3; i++) if ($i < 0.1 || $i > 0.9) next; sum += $4; inner++ }
        END { print sum / inner }')"

    mv density.txt expected
    with_holes < cloud.txt > holes.pcd
    rerun_on holes.pcd cloud.npy
    equal "$(grep -n nan rows | cut -d : -f 1)" "$(grep -n nan density.txt | cut -d : -f 1)"
    grep -v nan density.txt | reference same double expected /dev/stdin 1
}
recipe 'Point density' density_is_unbiased

# Floods each group in turn, comparing a particle with all that have no group yet.
groups_by_all_pairs() {
    awk '{ x[NR] = $1; y[NR] = $2; z[NR] = $3; left[NR] }
        function gap2(d) { d = d < 0 ? -d : d; d -= int(d + 0.5); return d * d }
        function flood(first, label,    queue, head, tail, a, b) {
            queue[tail = 1] = first
            delete left[first]
            for (head = 1; head <= tail; head++) {
                a = queue[head]
                group[a] = label
                for (b in left)
                    if (gap2(x[a] - x[b]) + gap2(y[a] - y[b]) + gap2(z[a] - z[b]) <= 0.0001) {
                        queue[++tail] = b
                        delete left[b]
                    }
            }
        }
        END { for (i = 1; i <= NR; i++) { if (i in left) flood(i, groups++); print group[i] } }' "$1"
}

groups_are_the_linked() {
    points-convert particles.npy > particles.txt
    groups_by_all_pairs particles.txt > all
    awk 'NR == FNR { size[$1]++; next } size[$1] >= 20 && !($1 in number) { number[$1] = groups++ } { print ($1 in number ? number[$1] : -1) }' \
        all all | cmp - groups.txt
    grep -vx -- -1 groups.txt | sort -n | uniq -c | awk '{ print $2 "," $1 }' > expected
    test -s expected
    tail -n +2 halos.csv | cut -d , -f 1,2 | cmp - expected

    with_holes < particles.txt > holes.pcd
    rerun_on holes.pcd particles.npy
    tail -n +2 halos.csv | cut -d , -f 1,2 | cmp - expected
}
recipe 'Friends of friends' groups_are_the_linked

# The first town lies across the date line from its airport. The distance is by the haversine formula.
airports_are_the_nearest() {
    equal 'airport NAN TBU' "$(cut -d , -f 4 printed | xargs)"
    is_near "$(perl -MMath::Trig -e 'print 2 * 6371008.8 * asin sqrt sin(deg2rad 0.22) ** 2 + cos(deg2rad 18.2) * cos(deg2rad 17.76) * sin(deg2rad 1.88) ** 2')" \
        1e-3 "$(sed -n 2p printed | cut -d , -f 5)"
}
recipe 'The nearest place' airports_are_the_nearest

# Hepta is seven separate clusters.
best_k_is_seven() {
    equal 7 "$(cat printed)"
    equal "$(seq 2 12)" "$(grep -v '^#' sweep.txt | cut -d ' ' -f 1)"
}
recipe 'Choosing K' best_k_is_seven
with_python "the sweep's picture" "$DRAWING" test -s sweep.png

# The colours fill a square of side 256. Cutting it into 4 by 4 leaves a mean squared error of 2 * 64^2 / 12.
colours_are_close() {
    equal "$(head -n 3 picture.ppm)" "$(head -n 3 small.ppm)"
    equal "$(wc -l < picture.ppm)" "$(wc -l < small.ppm)"
    equal 16 "$(tail -n +4 small.ppm | sort -u | wc -l)"
    is_near 683 20 "$(paste -d ' ' picture.ppm small.ppm | awk '
        NR > 3 { for (i = 1; i <= 3; i++) sum += ($i - $(i + 3)) ^ 2 }
        END { print sum / (NR - 3) }')"
}
recipe 'Colour quantisation' colours_are_close

# Without noise a flock aligns. With the most, its N headings are nearly random, and their mean is sqrt(pi / 4N) long.
order_falls_to_chance() {
    for count in 40 100 400; do
        equal 27 "$(wc -l < $count-boids.csv)"
        is_near 1 0.01 "$(sed -n 2p $count-boids.csv | cut -d , -f 3)"
        is_near 1 0.1 "$(tail -n 1 $count-boids.csv | awk -F , -v count=$count '{ print $3 / sqrt(3.1416 / 4 / count) }')"
    done
}
recipe 'Order against noise' order_falls_to_chance
with_python 'its picture' "$DRAWING" test -s order.png
check 'every recipe is tested' equal "$(sed -n 's/^## //p' "$ROOT/docs/recipes.md")" "$(printf '%s\n' "${tested[@]}")"

# A link's text, if it is the name of a function, must be in the source file that it leads to.
kernels_are_where_linked() {
    # shellcheck disable=SC2016 # Markdown's own backquotes
    grep -Eo '\[`[a-z_]+`\]\(\.\./[^)]+\)' "$ROOT/docs/learning.md" | tr -d '[`)' | tr '](' '  ' > links
    test -s links
    while read -r name file; do grep -q " $name(" "$ROOT/docs/$file" || { echo "no $name in $file" && false; }; done < links
}
check 'the kernels are where the page for learners says' kernels_are_where_linked

done_testing
