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
python3() { if command "$PYTHON" -c 'import matplotlib' 2> /dev/null; then command "$PYTHON" "$@"; fi; }
export PYTHON ROOT
export -f make python3

readme_runs() {
    commands README.md > readme.sh
    bash -e -o pipefail readme.sh
    equal 1000 "$(wc -l < labels.txt)"
}
check 'the README' readme_runs

# recipe HEADING EXPECTED SCRIPT: runs it; the script then prints what was found.
tested=()
recipe() {
    tested+=("$1")
    commands docs/recipes.md "$1" > recipe.sh
    prints "$1" "$2" "bash -e -o pipefail recipe.sh > printed; $3"
}
recipe 'Removing outliers' '0|1' "grep -c '^50 50 50' clean.txt || true; echo \$((\$(wc -l < clean.txt) > 9000))"
recipe 'Distance between two clouds' 'count 20000|max 0.01|20000' "grep count printed; awk '/max/ { printf \"max %.2f\n\", \$2 }' printed; wc -l < change.txt"
recipe 'Point density' 1 "sort -g density.txt | awk 'NR == 10000 { print (\$1 > 17000 && \$1 < 23000) }'"
recipe 'Friends of friends' '5|1' "wc -l < printed; awk '\$1 > 700 { n++ } END { print n == 5 }' printed"
recipe 'Choosing K' 7 'cat printed'
recipe 'Colour quantisation' 'P3|16' 'head -n 1 small.ppm; tail -n +4 small.ppm | sort -u | wc -l'
recipe 'A parameter sweep' '4|1' "wc -l < order.txt; awk 'NR == 1 { first = \$2 } END { print (first > 3 * \$2) }' order.txt"
check 'every recipe is tested' equal "$(sed -n 's/^## //p' "$ROOT/docs/recipes.md")" "$(printf '%s\n' "${tested[@]}")"

done_testing
