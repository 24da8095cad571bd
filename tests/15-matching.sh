#!/usr/bin/env bash
# The options that settle how a table is read, and how the columns of two inputs are matched.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# ---- Options on reading ----

printf 'site,1,2\nweir,3,4\n' > doubtful.csv
prints '--header makes the first row the names' '3 4' 'points-convert --header doubtful.csv'
prints '--no-header makes it a point' '1 2|3 4' 'points-convert --no-header doubtful.csv'
refuses 'the two contradict each other' 2 'not both' 'points-convert --header --no-header doubtful.csv'
prints '--skip-lines goes past rows too' '5 6' "printf '1 2\n3 4\n5 6\n' | points-convert --skip-lines 2"
prints '--comment names the mark' '1 2|5 6' "printf '1 2\n@3 4\n5 6\n' | points-convert --comment @"
prints '--comment none reads marked rows' '1 2|3 4' "printf '# a,1,2\n# b,3,4\n' | points-convert --comment none"
for mark in '' '//' - 7; do
    refuses "--comment '$mark' is refused" 2 'one character' "points-convert --comment '$mark' doubtful.csv"
done
prints '--exclude leaves a column out' '1 3 4' "printf 'a,b,c,d\n1,2,3,4\n' | points-convert --exclude b"
prints '--exclude narrows -c' '2 4' "printf 'a,b,c,d\n1,2,3,4\n' | points-convert -c 2- --exclude c"
refuses 'a tree has no columns to exclude' 2 'is a tree' 'echo 1 2 | kdtree-build | kmeans 1 --exclude 1'

# ---- Centres ----

printf 'width,mass\n0,10\n1,11\n10,0\n11,1\n' > fitted.csv
printf 'MASS,width\n10,0\n0,10\n' > swapped.csv
prints 'centres in CSV have a header' 'width,mass|5.5,5.5' 'kmeans 1 fitted.csv --centres c.csv -o l; cat c.csv'
prints 'in text, a line of names' '# pointkit-columns "a ""b""" c|1 2' "printf '\"a \"\"b\"\"\",c\n1,2\n' | kmeans 1 --centres - -o l"
prints 'no names are made up for text' '1 2' 'echo 1 2 | kmeans 1 --append --centres - -o l'
for format in txt csv tsv; do
    kmeans 2 fitted.csv --centres c.$format -o l
    for how in '' '--memory 1M' '--append -c 1,2'; do
        prints "$format centres are matched by name $how" '0|1' "kmeans --predict c.$format $how < swapped.csv | awk '{ print \$NF }'"
    done
done
printf 'x,y,mass,width\n0,10,0,10\n' > surveyed.csv
refuses 'a table has the centres'"'"' columns beside x and y' 1 'are x,y, but it also has width,mass, .* -c says' 'kmeans -q --predict c.txt surveyed.csv'
prints 'which -c chooses' 1 'kmeans --predict c.txt surveyed.csv -c width,mass'
refuses 'so may queries' 1 'surveyed.csv are x,y, but it also has width,mass' 'kdtree-query -q fitted.csv surveyed.csv'
refuses 'or the points' 1 'surveyed.csv are x,y, but it also has width,mass' 'kdtree-query -q surveyed.csv fitted.csv'
prints 'centres need no note on their columns' 0 \
    "printf 'a,b,c,d\n1,2,3,4\n' > four.csv; kmeans -q 1 four.csv --centres c4.txt -o l; kmeans --predict c4.txt -c 1-4 four.csv 2>&1"
prints 'a start is matched too' 'MASS,width|10,0|0,10' 'kmeans swapped.csv --init c.txt --centres d.csv -o l; cat d.csv'
prints 'scales follow their columns' '1' \
    "printf '# pointkit-scales 1 1000\n# pointkit-columns a b\n0 0\n3 100\n' > s; printf 'b,a\n0,2\n' | kmeans --predict s"
prints 'a start keeps its scales' '# pointkit-scales 1 1000' 'kmeans fitted.csv --init s --standardize --centres - -o l | grep scales'
prints 'other names go by position' '1' "printf 'p,q\n10,0\n' | kmeans --predict c.csv"
printf 'mass,height\n10,0\n' > partly.csv
refuses 'names that are partly the same' 1 'are mass,height, but those of c.csv are width,mass; -c' 'kmeans --predict c.csv partly.csv'
prints '-c settles that' 0 'kmeans --predict c.csv partly.csv -c height,mass'
printf 'x,y,z\n0,0,9\n9,0,0\n' > made-up.csv
prints 'made-up names go by position' 1 "printf 'z,east,north\n9,0,0\n' | kmeans --predict made-up.csv"
printf 'x1,x2,x3,x4\n0,0,0,9\n9,0,0,0\n' > made-up.csv
refuses 'unless the points have them in another order' 1 'may be made up.* -c' "printf 'x4,x2,x3,x1\n9,0,0,0\n' | kmeans --predict made-up.csv"

# labels_again HEADER FORMAT: centres under these names give their labels again, with the columns in another order.
labels_again() {
    printf '%s\n0,5,1\n1,6,1\n9,0,8\n8,1,8\n' "$1" > t.csv
    kmeans 2 t.csv --header -c 1-3 --centres "c.$2" > labels
    kmeans --predict "c.$2" t.csv --header -c 3,1,2 | cmp - labels
}
for format in txt csv; do
    for names in x,y,depth id,a,b 2019,2020,2021 mass,2020,NA '#,a b,c;d'; do
        check "$format centres named $names" labels_again "$names" $format
    done
done
prints 'centres of a cosine as NPY' '0|1' "printf '9 1\n1 30\n' > p; kmeans 2 p --cosine --centres c.npy -o l; kmeans --predict c.npy p"

# ---- Queries ----

printf 'east,north,up\n10,50,0\n50,10,0\n0,10,50\n' > places.csv
printf 'up,east,north\n0,50,10\n50,0,10\n' > visits.csv
kdtree-build places.csv > places.tree
kdtree-build places.csv -o places.kdt
kdtree-build visits.csv > visits.tree
for points in places.csv places.tree places.kdt; do
    prints "queries are matched to $points by name" '1 0|2 0' "cat visits.csv | kdtree-query $points"
done
prints 'neighbours keep the names of their coordinates' 'east,north,up|50,10,0|0,10,50' 'kdtree-query places.kdt visits.csv --print points --to csv'
prints 'a tree of queries is matched too' '1 0|2 0' 'kdtree-query places.csv visits.tree -c east,north,up'

# many_queries_match [RUNNER...]: in parts and in many batches, the order of the queries' columns does not matter.
many_queries_match() {
    points-gen uniform 30000 | sed '1i a b c' > many
    points-gen uniform 30000 --seed 2 | sed '1i a b c' > straight
    awk '{ print $3, $1, $2 }' straight > turned
    kdtree-query many straight > expected
    "$@" kdtree-query many turned --memory 2M | cmp - expected
    kmeans 5 many --standardize --centres five -o l
    "$@" kmeans --predict five turned | cmp - <(kmeans --predict five straight)
}
check 'batches under a cap' many_queries_match
if [ "${MPI:-}" = 1 ]; then check 'and on ranks' many_queries_match on_ranks 2; else skip 'and on ranks' 'no MPI'; fi

printf 'north,east,depth\n10,50,0\n' > partly.csv
refuses 'queries with only some of the names' 1 'query-columns' 'kdtree-query places.kdt partly.csv'
prints '--query-columns settles that' '1 0' 'kdtree-query places.csv partly.csv --query-columns east,north,depth'
prints 'it replaces -c and --exclude' '1 0' 'echo 7 50 10 | kdtree-query places.csv --exclude up --query-columns 2-'
prints '--query-from' '1 0' "printf '0\n4\n' > line; printf '\0\0\x80\x40' | kdtree-query line --query-from f32:1"
refuses '--self has no queries of its own' 2 'points are the queries' 'kdtree-query places.csv --self --query-columns 1'
refuses 'a tree of queries has no columns to choose' 2 'is a tree' 'kdtree-query places.csv visits.tree --query-columns 1'
for tree in places.tree places.kdt; do
    prints "options on reading leave $tree alone" '1 0' \
        "printf 'title\n1 2 3 4\n7 50 10 0\n' | kdtree-query $tree --skip-lines 1 --header --comment none --exclude 1 --from txt"
done

# ---- Results with their queries ----

printf 'x,y\n0,0\n4,0\n' > two.csv
printf 'tag,x,y,row\n7,1,0,5\n8,NA,0,5\n9,4,0,6\n' > asked.csv
as_table() { kdtree-query "${@:2}" -q --to "$1" | points-convert -q --keep all --skip-invalid --to csv; }
export -f as_table
prints 'PLY has the query, its columns and the results' 'x,y,tag,row,row_2,distance|1,0,7,5,0,1|4,0,9,6,1,0' \
    'as_table ply two.csv asked.csv --skip-invalid'
prints 'a column for each place' 'x,y,row_1,row_2,row_3|3,0,1,0,-1' 'echo 3 0 | as_table ply two.csv -k 3 --print rows'
prints 'places beyond the points' '3,0,1,0,-1,-1,-1' 'echo 3 0 | as_table ply two.csv -k 5 --print rows | tail -n 1'
prints 'a record for each pair' 'x,y,row,distance|3,0,1,1|3,0,0,3' "printf '50 0\n3 0\n' | as_table ply two.csv -r 3"
prints 'the points themselves, from a tree' 'x,y,group|0,0,0|4,0,1' 'kdtree-build two.csv | as_table ply - --self -r 1 --print group'
prints 'LAS drops a query that has no position' '1 0 7 1|4 0 9 0' \
    'kdtree-query two.csv asked.csv -q --skip-invalid --print kth --to las | points-convert -c x,y,tag,kth'

survey_is_kept() {
    local survey=$ROOT/tests/samples/las1.4-7.las
    kdtree-query "$survey" --self --print kth -o near.las
    points-convert near.las --keep all --to csv | sed 's/,[^,]*$//' | cmp - <(points-convert "$survey" --keep all --to csv)
    points-convert near.las -c kth | cmp - <(kdtree-query "$survey" --self --print kth)
}
check 'a survey keeps its columns' survey_is_kept

batches_keep_their_queries() {
    points-gen uniform 60000 --precision double | awk '{ print $0, NR }' > numbered
    kdtree-query places.csv numbered --query-columns 1-3 --print rows > rows
    kdtree-query places.csv numbered --query-columns 1-3 --print rows --memory 1M --to ply | points-convert --keep all > joined
    paste -d ' ' numbered rows | points-convert -q | cmp - <(points-convert -q joined)
}
check 'each batch keeps its own queries' batches_keep_their_queries

# ---- Periodic boxes ----

# cell LATTICE [KEYS]: two atoms near opposite faces along x.
cell() { printf '2\nLattice="%s" %s Properties=species:S:1:pos:R:3\nCu 0.5 1 1\nCu 9.5 1 1\n' "$1" "${2:-}"; }
cell '10 0 0 0 20 0 0 0 30' > brick.xyz
cell '10 0 0 0 10 0 0 0 10' > cube.xyz
cell '10 0 0 0 10 0 0 0 10' 'pbc="F T T"' > slab.xyz
cell '10 0 0 5 8 0 0 0 10' > sheared.xyz
prints "a file's box is the period" '1|1' 'kdtree-query brick.xyz --self --print kth'
prints 'along the columns that are chosen' '1|1' 'kdtree-query brick.xyz --self --print kth -c z,x'
prints 'an open axis stays open' '9|9' 'kdtree-query slab.xyz --self --print kth'
prints '--period 0 turns it off' '9|9' 'kdtree-query sheared.xyz --self --print kth --period 0'
prints '--period replaces it' '3|3' 'kdtree-query brick.xyz --self --print kth --period 12'
prints "the queries' box serves points without one" '0|1' "printf 'z,x\n1,0.5\n' | kdtree-query - brick.xyz -c z,x --print kth"
refuses 'two different boxes' 1 'different periodic boxes' 'kdtree-query brick.xyz cube.xyz'
refuses 'a sheared box' 1 'sheared' 'kdtree-query sheared.xyz --self --period 10,8,10'
for tree in t t.kdt; do
    prints "a tree keeps its box in $tree" '1|1|9|9' "kdtree-build brick.xyz -c z,x -o $tree; kdtree-query $tree --self --print kth
        kdtree-query $tree --self --print kth --period 0"
    prints 'and hands it on to another' '1|1' "kdtree-build $tree --layout spatial | kdtree-query --self --print kth"
    prints 'an open axis stays open there' '9|9' "kdtree-build slab.xyz --keep all -o $tree; kdtree-query $tree --self --print kth"
    refuses 'a sheared one is refused at the search' 1 'sheared' "kdtree-build sheared.xyz -o $tree; kdtree-query $tree --self"
done
for stored in "$ROOT"/tests/stored/boxed/*; do
    prints "the stored boxed $(basename "$stored") opens whole" '1|1' "kdtree-query '$stored' --self --print kth"
done
refuses 'a damaged box in a tree' 1 ':10: .*box is cut' "kdtree-build cube.xyz | sed 's/ rectangular//' | kdtree-query --self"

# flock_continues DIMS [RUNNER...]
flock_continues() {
    local box=(-n 50 --extent 10 --boundary periodic --dims "$1")
    boids-sim "${box[@]}" --steps 10 -o start.xyz
    "${@:2}" boids-sim start.xyz --dims "$1" --steps 300 -o end.xyz
    boids-sim "${box[@]}" --steps 310 --to xyz | sed 's/ step=.*//' | cmp - <(sed 's/ step=.*//' end.xyz)
}
for dims in 3 2; do check "a flock stays in its box in $dims dimensions" flock_continues $dims; done
refuses "a plane's box in space" 1 'only some axes .*--dims 2' 'boids-sim start.xyz'
refuses 'a sheared start' 1 'sheared' 'boids-sim sheared.xyz'

# dump BOUNDS...: a periodic box around the rows of standard input.
dump() {
    cat > rows
    printf 'ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n%d\nITEM: BOX BOUNDS pp pp pp\n' "$(wc -l < rows)"
    printf '%s\n' "$@" 'ITEM: ATOMS x y z vx vy vz'
    cat rows
}
echo '19.5 0.25 34.5 1 -1 0.5' | dump '0 20' '0 10' '5 35' > leaving.dump
FREE='--steps 1 --dt 1 --max-speed 2'
prints 'a box may lie anywhere, and need not be a cube' '0.5 9.25 35 1 -1 0.5' "boids-sim leaving.dump $FREE"
prints 'walls in such a box' '19.5 0.75 35 -1 1 0.5' "boids-sim leaving.dump $FREE --boundary reflect"
prints 'its frames record it' 'Lattice="20 0 0 0 10 0 0 0 30" Origin="0 0 5"' "boids-sim leaving.dump --to xyz | grep -o '^.* 5\"'"
echo '-0.5 31 7 0 0 0' | dump '0 20' '0 10' '5 35' > unwrapped.dump
prints 'atoms outside it are brought in' '19.5 1 7 0 0 0' 'boids-sim unwrapped.dump'
refuses 'a radius over half its shortest side' 2 'at most 5' 'boids-sim leaving.dump --cohesion 6,0.1'

# Boids on a lattice of eighths, which no shift rounds. The reference has only centred cubes, so it is given the cube
# that copies of the box fill.
brick_is_a_torus() {
    points-gen uniform 300 --dims 6 | awk '{ print int($1 * 96) / 8, int($2 * 192) / 8, int($3 * 96) / 8, $4 - .5, $5 - .5, $6 - .5 }' > boids
    for shift in '0 0' '0 12' '12 0' '12 12'; do
        awk -v x="${shift% *}" -v z="${shift#* }" '{ print $1 + x - 12, $2 - 12, $3 + z - 12, $4, $5, $6 }' boids
    done > copies
    reference flock single copies extent=12 boundary=1 | awk 'NR <= 300 { print $4, $5, $6 }' > expected
    awk '{ $2 += 100; $3 -= 50; print }' boids | dump '0 12' '100 124' '-50 -38' > brick.dump
    boids-sim brick.dump --steps 1 | cut -d ' ' -f 4- > found
    reference same double expected found 1e-5
    boids-sim brick.dump --steps 40 --method naive --device cpu > whole
    boids-sim brick.dump --steps 25 --to xyz | "$@" boids-sim --steps 15 | cmp - whole
}
on_devices 'boids see across the faces of any box' brick_is_a_torus
refuses 'an open box is not overwritten with the default' 2 'lose its box' \
    'boids-sim -n 5 --extent 10 -o open.xyz; boids-sim open.xyz -o open.xyz'
prints 'unless it is given' 5 'boids-sim open.xyz --extent 10 -o open.xyz; head -n 1 open.xyz'
prints 'both options override the box' 2 'boids-sim sheared.xyz --extent 20 --boundary wrap | wc -l'
if [ "${MPI:-}" = 1 ]; then
    check 'ranks share the box of a flock' flock_continues 3 on_ranks 2
    check 'wherever that lies' brick_is_a_torus on_ranks 3
    prints 'and of a search' '1|1' 'on_ranks 2 kdtree-query brick.xyz --self --print kth'
else
    skip 'ranks share a box' 'no MPI'
fi

done_testing
