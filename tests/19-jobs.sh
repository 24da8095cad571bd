#!/usr/bin/env bash
# Jobs on neighbours: fields, joins, metrics, groups, catalogues and counts of pairs.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

points-gen scan 40000 -o scan.npy
points-gen mixture 20000 --dims 2 -o places.npy
FIGURES=count,kth,mean,mean-square,normal,curvature,linearity,planarity,verticality,plane-distance,mean:3,idw:1,mode:3
same_everywhere 'figures of the nearest' kdtree-query scan.npy --self -k 9 --print $FIGURES --to csv
same_everywhere 'figures within a radius' kdtree-query scan.npy --self -r 1 --print group,$FIGURES --min-points 5
same_everywhere 'the globe' kdtree-query places.npy --self -k 3 --metric great-circle
same_everywhere 'cosines' kdtree-query scan.npy --self -r 1e-4 --metric cosine --print count,mean
same_everywhere 'pairs' kdtree-query scan.npy --self --pairs 0:3:7 --period 50
same_everywhere 'pairs at more radii than one walk takes' kdtree-query scan.npy --self --pairs 0:3:700
same_everywhere 'pairs at radii of all sizes' kdtree-query scan.npy --self --pairs 1e-9:1e3:90:log --precision double
same_everywhere 'pairs at crowded radii' kdtree-query scan.npy --self --pairs 1e-6,2,2,2.0001,2.0002,2.0003,2.001,1e30

# A figure is tallied, reduced on the device, or worked out from printed lists, as the other fields allow.
figures_agree() {
    kdtree-query scan.npy --self "$@" --print count,kth,mean,mean-square > alone
    kdtree-query scan.npy --self "$@" --print count,kth,mean,mean-square,curvature | cut -d ' ' -f 1-4 | cmp - alone
    kdtree-query scan.npy --self "$@" --print count,kth,mean,mean-square,rows | cut -d ' ' -f 1-4 > listed
    # Within a radius, a query without neighbours has an empty line.
    paste alone listed | awk -F '\t' '$1 != $2 && !($1 ~ /^0 / && $2 == "") { exit 1 }'
}
on_devices 'figures of the nearest do not depend on the other fields' figures_agree -k 5 -r 1
on_devices 'nor do those within a radius' figures_agree -r 1

# ---- Joins ----
printf '%s\n' name,x,y well,0,0 '"old, mill",10,0' > places.csv
printf '%s\n' who,y,x,name fox,4.0,7,=a ,,, owl,2,0,007 > seen.csv
join() { kdtree-query -q places.csv seen.csv --skip-invalid --append --to csv "$@"; }
export -f join
prints 'rows stay as they were' "who,y,x,name,row,distance|fox,4.0,7,\"'=a\",1,5|,,,,-1,inf|owl,2,0,007,0,2" join
prints 'a name that is taken' 'who,y,x,name,name_2,x_2,y_2' 'join --print payload,points | sed -n 1p'
prints 'columns for each neighbour' 'who,y,x,name,count,row_1,row_2,row_3|,,,,-1,-1,-1,-1|owl,2,0,007,2,0,1,-1' \
    'join -k 3 --print count,rows | sed 2d'
prints 'a line for each pair' 'count,row|2,1|2,0|-1,-1|1,0' 'join -r 9 --print count,rows | cut -d , -f 5-'
prints 'a figure alone has a line for each query' '1|-1|1' 'join -r 5 --print count | tail -n +2 | cut -d , -f 5'
prints 'one field after another' '1 2 1 4|0 2 1 3|1 0 3 4' "printf '0\n1\n4\n' | kdtree-query - --self -k 2 --print rows,distances"
prints 'but within a radius by neighbour' '1 1|0 2 2 2|1 1' "printf '0\n1\n4\n' | kdtree-query - --self -r 3 --print rows,count"
prints 'the points themselves, with a payload' 'well,0,0,"old, mill",10' \
    'kdtree-query -q places.csv --self --append --print payload,mean:x --to csv | sed -n 2p'
prints 'the rows of a tree' 'x,y,name,mode_name,mean_x|0,0,well,"old, mill",10' \
    'kdtree-build places.csv --keep all | kdtree-query - --self --append --print mode:name,mean:x --to csv | sed 2q'
prints 'no queries leave the header' 'x,y,z,nx,ny,nz' 'echo x,y,z | kdtree-query scan.npy - -k 4 --append --print normal --to csv'
prints 'no points have no values' '0 nan nan ""' 'echo 1 2 3 | kdtree-query /dev/null - -k 4 --print count,curvature,mean:a,mode:a'
prints 'long whole numbers are told apart' 9007199254740993 \
    "printf '%s\n' x,id 0,9007199254740992 1,9007199254740993 2,9007199254740993 > ids.csv; echo 0 | kdtree-query -q ids.csv - -k 3 --print mode:id"
prints 'decimal commas in values' 2 "printf '%s\n' 'x;y;t' '0;0;1,5' '1;0;2,5' > commas.csv; echo 0 0 | kdtree-query -q commas.csv - -k 2 --print mean:t"

prints 'values that the queries lack' 2 "printf '%s\n' east,north,depth 0,0,1 2,0,3 > wells.csv; printf 'east,north\n1,0\n' | kdtree-query -q wells.csv - -k 2 --exclude depth --print idw:depth"
prints 'values that are coordinates by default' 1 "kdtree-query wells.csv --self --print idw:depth 2>&1 | grep -c \"'depth' is also a coordinate\""

# ---- Shapes ----
prints 'a wall at survey coordinates faces one way' '-0.7071 0.7071 0' \
    "for i in 1 2 3 4 5; do for z in 1 2 3 4 5; do echo 500000.\$i 5400000.\$i 7.\$z; done; done | kdtree-query - --self -k 7 --print normal |
     awk '{ printf \"%.4f %.4f %s\n\", \$1, \$2, \$3 }' | sort -u"
prints 'a wall faces along its last axis' '0 0.7071068 0' \
    "printf '%s\n' '0.1 0.1 0' '0.3 0.3 0.1' '0.7 0.7 0.9' '0.2 0.2 0.5' | kdtree-query - --self -k 3 --print normal,verticality |
     awk 'NR == 1 { printf \"%g %.7f %g\n\", \$3, \$2, 1 - \$4 }'"
prints 'a line at survey coordinates has no normal' 'nan nan nan' \
    "for i in 1 2 3 4 5; do echo 500000.00\$i 5400000.00\$i 7.00\$i; done | kdtree-query - --self -k 4 --print normal | sort -u"
prints 'nor have duplicates' 'nan nan nan nan' "printf '1 2 3\n%.0s' 1 2 3 4 | kdtree-query - --self -k 3 --print normal,curvature | sort -u"

# ---- Metrics ----
printf '%s\n' 'name,Latitude (deg),height,Longitude (deg)' a,0,5,179.5 b,0,9,-170 > stations.csv
prints 'degrees are found by name' 'a 1' "printf 'lng,lat\n-179.5,0\n' | kdtree-query stations.csv - --metric great-circle --sphere 57.29577951308232 --print payload,distances --keep name | xargs printf '%s %g\n'"
prints 'whatever their order in -c' '1|0' 'kdtree-query stations.csv --self -c 2,4 --metric great-circle --print rows'
prints 'even after a prefix' '1 13950|0 13950' \
    "printf '%s\n' start_lat,startLng,flat 40.7,-74,1 40.8,-73.9,2 | kdtree-query - --self --metric great-circle | cut -d . -f 1"
prints 'centres remember their sphere' '1|1' \
    "printf '0 0\n2 0\n' > ends; kmeans 1 ends --metric great-circle --sphere 57.29577951308232 --centres c.txt > /dev/null
     kmeans --predict c.txt ends --print distance | xargs printf '%g\n'"
prints 'one place has many longitudes' '1 0|0 0|3 0|2 0' "printf '%s\n' '190 1' '-170 1' '5 90' '77 90' | kdtree-query - --self --metric great-circle"
prints 'multiples have one direction' '1 0|0 0' "printf '1 2 3\n3 6 9\n' | kdtree-query - --self --metric cosine -r 0"
prints 'a tree file serves any metric' '1 0' "printf '9 0\n0 9\n' | kdtree-build > corner.tree; echo 0 1 | kdtree-query corner.tree - --metric cosine"
prints 'centres remember that degrees were meant' 0 \
    "printf 'lon,lat\n1,2\n' > one.csv; kmeans 1 one.csv --metric euclidean --centres c.csv > /dev/null; kmeans --predict c.csv one.csv"
prints 'a centre across the date line' '# pointkit-metric great-circle|lon,lat|180,0' \
    "printf 'lat,lon\n0,179\n0,-179\n' | kmeans 1 --metric great-circle --centres c.csv > /dev/null; cat c.csv"
for tool in 'kdtree-query --self' 'kmeans 1' 'points-filter --isolated 1,1' 'points-filter --voxel 1'; do
    refuses "$tool does not take degrees for lengths" 2 'say --metric great-circle' "printf 'ra,dec\n1,2\n' | $tool"
done
refuses 'nor in the queries' 2 'stdin: the coordinates are a longitude' "printf 'lon,lat\n1,2\n' | kdtree-query places.npy -"
refuses 'a latitude beyond the pole' 1 'stdin:2: the latitude 139 .* -c 2,1' "printf '0 0\n35 139\n' | kdtree-query places.npy - --metric great-circle"
refuses 'three coordinates on a sphere' 1 'has 3 coordinates' 'kdtree-query scan.npy --self --metric great-circle'
refuses 'two latitudes' 1 'both named as a latitude' "printf 'lat,lon,latitude\n1,2,3\n' | kmeans 1 --metric great-circle"
refuses 'a zero vector' 1 'stdin:2: the point is all zeros' "printf '1 0\n0 0\n' | points-filter --isolated 1,1 --metric cosine"
refuses 'a period on a sphere' 2 '--period needs --metric euclidean' 'kdtree-query places.npy --self --metric great-circle --period 1'
refuses 'centres of another metric' 2 'centres for --metric cosine' 'kmeans 2 places.npy --cosine --centres c.txt > /dev/null; kmeans --predict c.txt places.npy --metric euclidean'

# ---- Groups and pairs ----
prints 'a border point goes to the lower of two cores' '0 0 0 0 1 1 1 0' \
    "printf '%s\n' 1 2 2 2 -1 -2 -2 0 | kdtree-query - --self -r 1 --min-points 4 | xargs"
prints 'a catalogue counts skipped rows' 'group,size_2,size,rms,row|0,2,1.5,0.5,2' \
    "printf '%s\n' size 9 nan 1 2 | kdtree-query -q - --self -r 1 --skip-invalid --min-size 2 --catalogue c.csv > /dev/null; cat c.csv"
prints 'an empty cluster' '0 2 1 0 0|1 0 nan nan -1' "printf '1\n1\n' | kmeans -q 2 --catalogue c.txt > /dev/null; cat c.txt"
prints 'radii are as they would be typed' '0.1 0|0.2 0|0.3 1|0.4 1' "printf '0\n0.3\n' | kdtree-query - --self --pairs 0.1:0.4:4"
prints 'a logarithmic range' '1 10 100 1000' "echo 0 | kdtree-query - --self --pairs 1:1000:4:log | cut -d ' ' -f 1 | xargs"
prints 'more pairs than 32 bits hold' '0 4999950000|1 4999950000' "awk 'BEGIN { for (i = 0; i < 1e5; i++) print 1 }' | kdtree-query - --self --pairs 0,1"
prints 'a column that drowns the others' 1 "printf '%s\n' age,income 20,1000 60,90000 40,40000 | kmeans 2 2>&1 | grep -c \"'income' holds 99% .* --standardize\""
prints 'but not a long, thin scan' 0 "printf '%s\n' x,y 20,1000 60,90000 40,40000 | kmeans 2 2>&1 > /dev/null | wc -l"

refuses 'an unknown field' 2 "mode:COLUMN, not 'mode'" 'kdtree-query scan.npy --self --print count,mode'
refuses 'an unknown column' 1 "no column is named 'age'" 'kdtree-query places.csv --self --print mean:age'
refuses 'the mean of words' 1 "places.csv:2: 'well' in the column 'name' is not a number" 'kdtree-query places.csv --self --print mean:name'
refuses 'a normal in a plane' 1 'has 2 coordinates, but --print normal needs 3' 'kdtree-query places.npy --self -k 5 --print normal'
refuses 'a viewpoint without normals' 2 '--viewpoint needs' 'kdtree-query scan.npy --self --viewpoint 1,2,3'
refuses 'DBSCAN without groups' 2 'need --print group' 'kdtree-query scan.npy --self -r 1 --min-points 3 --print count'
refuses 'pairs with a radius' 2 '--pairs has its own radii' 'kdtree-query scan.npy --self -r 1 --pairs 1'
refuses 'a falling range of radii' 2 'the values rise' 'kdtree-query scan.npy --self --pairs 2:1:5'
refuses 'a catalogue over the results' 2 'two outputs' 'kdtree-query scan.npy --self -r 1 --catalogue both -o both'

done_testing
