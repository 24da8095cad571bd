#!/usr/bin/env bash
# The rules for reading tables: each is read rightly, or refused with the option that settles the doubt.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

# labels NAME EXPECTED PRINTF-FORMAT [OPTIONS]: for two clusters, past invalid rows.
labels() { prints "$1" "$2" "printf -- '$3' | kmeans 2 -q --skip-invalid ${4:-}"; }

# ---- Rows ----

reads 'a line break in a quoted cell' '1 2 "a|3,4,b"|5 6 c' '1,2,"a\n3,4,b"\n5,6,c\n' '--keep 3'
reads 'and in a name' 'x,y,"the place"|1,2,a' 'x,y,"the\nplace"\n1,2,a\n' '--keep all --to csv'
reads 'a cell that ends like a comment' '1 2|3 4' 'x,y,n\n1,2,a\n3,4,"b\n# c"\n'
rejects 'lines are counted past such a cell' ":5: 'oops'" 'n,x,y\n"a\n\nb",1,2\nc,oops,3\n'
rejects 'a quote that is never closed' ':2: .*not closed' 'n,x,y\n"a,1,2\nb,3,4\nc,5,6\n'
rejects 'two stray quotes' ':2: .*not closed' 'n,x,y\n"6 pipe,1,2\n"7 pipe,3,4\nc,5,6\n'
reads 'a quote within a cell' '1 2|3 4' 'n,x,y\n6" pipe,1,2\n7" pipe,3,4\n'

# Most line ends here lie within cells, whose lines look like rows, so threads often begin in the wrong place.
long_cells() {
    seq 40000 | awk '{ printf "%d,\"7,x,8\n9,\"\"y\"\",10\n\n\",%d.5\n", $1, $1 }' > cells.csv
    seq 40000 | awk '{ print $1, $1 ".5" }' > expected
    for options in '-j 1' '-j 5' '--memory 1M'; do
        # shellcheck disable=SC2086 # the options are two words
        points-convert -c 1,3 $options cells.csv | cmp - expected
    done
    points-convert -c 1,3 --keep 2 --to csv -j 5 < cells.csv | points-convert -c 1,2 | cmp - expected
}
check 'quoted line breaks across threads and blocks' long_cells

reads 'a row that begins with a colour code' '1 2|3 4' 'colour,x,y\n#ff0000,1,2\nblue,3,4\n'
reads 'or with a numbered name' '3 4|5 6' 'name,x,y\nb,3,4\n#3,5,6\n'
reads 'a row that is commented out' '1 2|7 8' '1 2\n#3 4\n# 5 6\n7 8\n'
reads 'remarks that do not have the shape of a row' '1 2|3 4' '#made by hand\n####################\n1,2\n#moved\n3,4\n'
rejects 'one that has' ":2: '#moved' .*--comment" '1 2\n#moved tripod\n3 4\n'
reads 'a named mark settles that' '1 2|3 4' '1 2\n#moved tripod\n3 4\n' "--comment '#'"
reads 'another mark' '1 2|3 4' '! by hand\n1 2\n!5 6\n3 4\n' "--comment '!'"
rejects 'a table of nothing but such lines' ':1: .*--comment none' '#ff0000,1,2\n#00ff00,3,4\n'
reads 'no comments' '1 2|3 4' '#ff0000,1,2\n#00ff00,3,4\n' '--comment none'
rejects 'a spill error' ":3: '#SPILL!'" 'x,y\n0,0\n#SPILL!,2\n'
labels "a spreadsheet's errors and words can be skipped" '0|-1|-1|-1|-1|1' 'x,y\n0,0\n#REF!,2\n####,1\n1,#DIV/0!\nunknown,1\n9,9\n'
labels 'an empty row keeps its line between rows only' '0|-1|-1|1' 'x,y\n\n0,0\n,\n\n9,9\n,\n\n'
reads 'no-break spaces and a second mark of byte order' '1 2|3 4' '\xef\xbb\xbf\xef\xbb\xbf1\xc2\xa02\n\xef\xbb\xbf3 4\xc2\xa0\n'
reads 'and around commas' '1 2 à' 'x,y,n\n\xc2\xa01,2\xa0,\xc3\xa0\n' '--keep n'
reads "DOS's end mark" '1 2' '1 2\r\n\x1a'
for rows in 5 1001 300001; do
    prints "zeros after $rows rows" $rows "{ seq $rows; head -c 70000 /dev/zero; } | points-convert --memory 1M | tail -n 1"
done
reads 'several scans, each with its count' '1 2|3 4|5 6' '2\n1 2\n3 4\n1\n5 6\n'
rejects 'a short first row is no title' ':1: 2 columns.*--skip-lines' 'oak,1\nelm,2,3\nash,4,5\n'
rejects 'nor is a line with the shape of a row' ":1: 'Plot' .*--skip-lines" 'Plot 4\n1 2\n3 4\n'
reads 'lines can be skipped' '1 2|3 4' 'Plot 4\n7 8\n1 2\n3 4\n' '--skip-lines 2'
reads 'numbers within names do not decide the separator' '1.5 2.5|3.5 4.5' 'Flat 1 2 3;1,5;2,5\nFlat 4 5 6;3,5;4,5\n'

# ---- The header ----

reads 'the first of several header rows' '20 1.5' 'mast 7,hourly\nstamp,wind,warmth\nTS,m/s,degC\n,Avg,Max\nnoon,1.5,20\n' '-c warmth,wind'
for units in 'm,kg' 'mmHg,dBA' '-,m/s' 'Metres,degrees_north' '[length],(weight)' '---,---'; do
    reads "$units is more of the header" '2 1' "a,b\n$units\n1,2\n" '-c b,a'
done
for row in 'oak,unknown,n.d.' 'oak,NA,unknown' 'oak,x,x' 'oak,tall,thin'; do
    rejects "$row is no row of units" ':2: .*--skip-invalid' "tree,a,b\n$row\nelm,1,2\nash,30,40\n"
    labels 'and keeps its line' '-1|0|1' "tree,a,b\n$row\nelm,1,2\nash,30,40\n"
done
labels 'under spaces too' '-1|0|1' 'a b\nmissing missing\n1 2\n30 40\n'
rejects 'a short row of words below the header' ':2: 1 column' 'tree,a,b\noak\nelm,1,2\n'
rejects 'other words below the header' ':2: .*--header' 'a,b\nOstwert,Nordwert\n1,2\n'
reads 'a count below a declared header' '1 2' 'a,b\n1\n1,2\n' --header
reads 'may be declared more of it' '2 1' 'a,b\nOstwert,Nordwert\n1,2\n' '--header -c b,a'
reads 'under spaces, the last' '2 1' 'Field survey\nfirst second\n1 2\n' '-c second,first'
reads 'a title with a number above a header' '1.5 2.5' 'Survey of 2024\nid a b\n1 1.5 2.5\n2 1.5 2.5\n' '| uniq'
labels 'a first row of marks' '-1|0|1' 'tree,girth,height\noak,NA,NA\nelm,1,2\nash,30,40\n'
labels 'a first row with only a name' '-1|0|1' 'tree,girth,height\noak,,\nelm,1,2\nash,30,40\n'
reads 'names that look like marks' '1 3' 'NA,Na,EU\n1,2,3\n' '-c NA,EU'
reads 'a header that begins like a comment' '2 1' '#b,a\n1,2\n' '-c a,b'
for table in 'region,2019,2020\nnorth,1.5,2.5\n' 'region,2019,2020\nnorth,15,25\n' '0,1\n1.5,2.5\n' '0 1 2\n0.5 1.5 2.5\n'; do
    rejects "a header or a row: $table" ':1: .*--header or --no-header' "$table"
done
reads 'it is a header' '2.5' 'region,2019,2020\nnorth,1.5,2.5\n' '--header -c 2020'
reads 'it is a row' '0 1|1.5 2.5' '0,1\n1.5,2.5\n' --no-header
reads 'a typed point is no header' '1 2 3|0.5 1.5 2.5' '1 2 3\n0.5 1.5 2.5\n'
rejects 'one name above what may be one column' ':2: .*--decimal-comma' 'depth\n1,5\n2,25\n'

for remark in '# no units' '# sorted by id' '# x and y'; do
    for row in '1 2' '1 2 3'; do reads "'$remark' names no columns of '$row'" "$row" "$remark\n$row\n$row\n" '| uniq'; done
done
reads 'nor does a title that another separator cuts to fit' '1 2' '; remark 1\n1 2\n1 2\n' '| uniq'
reads "a spreadsheet's padded title" '1 2 3' 'Survey,2024,\nx,y,z\n1,2,3\n'
rejects 'a title with the shape of a row' ':1: .*--skip-lines 1' 'Serial,12345\nDate,temp\nmonday,20.5\n'
rejects 'a long first row is no title' ':2: ' 'name,x,y\nSmith, J,1,2\nJones,5,6\nLee,3,4\n'
rejects 'nor is one with another separator' ':1: ' '1.5,2.5\n3.5 4.5\n5.5 6.5\n7 8\n'
rejects "nor MATLAB's factor" ':1: ' '1.0e+03 *\n1 2 3\n4 5 6\n'
for table in '"a" "b"\n"5" 1.5 2.5\n"2" 3.5 4.5\n' 'a\tb\n5\t1.5\t2.5\n7\t3.5\t4.5\n' '  a b\n0 1.5 2.5\n1 3.5 4.5\n'; do
    for option in '' --header; do reads "an unnamed index: $table $option" '1.5 2.5|3.5 4.5' "$table" "$option"; done
done
reads 'a series' '1.5|3.5' ',0\n0,1.5\n1,3.5\n'
for table in 'a,b\n1,5,2,5\n' 'item,amount\nA,1,200\n' 'time,temp\n0,20,5\n1,21,5\n'; do
    rejects "a header that is too narrow: $table" ':1: this header does not have a name for each' "$table"
done
for table in 'land,2021,2020\nu,1.5,2.5\n' 'land,2020\nu,1.5\n' 'sample,400.5,401.0,401.5\nu,0.15,0.25,0.3\n'; do
    rejects "a header or a row: $table" ':1: .*--header or --no-header' "$table"
done
rejects 'lines that are quoted whole' ':1: each line is one quoted cell' '"x,y"\n"1,2"\n'
rejects 'JSON' ':1: found words' '{"a":1}'

# ---- Coordinates ----

for name in id Key FID source_id CustomerID 'Plot No' PatientNo Sr.No. OBJECTID_1 SK_ID_CURR 'Unnamed: 0' ''; do
    reads "'$name' is an identifier" '1.5 2|3.5 4' "a,$name,b\n1.5,7,2\n3.5,8,4\n"
done
reads 'these are measurements' '1 2 3 4.5 5' 'acid,heat_index,NO,key,LIPID\n1,2,3,4.5,5\n'
reads 'and so are these' '1 2 3' 'NO2,no2,NO_1\n1,2,3\n'
for blank in '' NA; do
    { echo a,b,c && seq -f "%g,$blank,1" 500 && echo 1,2.5,3; } > late.csv
    refuses "a number after 500 cells of '$blank'" 1 ":502: '2.5' in column 2 .*--exclude" 'points-convert late.csv -o out'
    prints 'which an option settles' '1 3|1 2.5 3' "points-convert -q --exclude b late.csv | tail -n 1
        points-convert -q -c a,b,c --skip-invalid late.csv"
done
prints 'a late remark is no number' '1 3' "{ echo a,b,c; seq -f %g,,1 500; echo 1,windy,3; } | points-convert -q | tail -n 1"
rejects 'a column that is mostly below its limit' ":2: '<0.1'" 'lead,zinc\n<0.1,2\n<0.1,4\n5,5\n'
rejects 'words among the first three of a scan' ': column 2 holds words' '1 Ar 0.5 0 0\n2 Ar 1 0 0\n' '--from xyz'
reads 'an identifier can be chosen' '7' 'a,id\n1.5,7\n' '-c id'
reads 'open ranges, and a name with a comma' '3 4 1' '"a,1",b,c,d\n1,2,3,4\n' "-c '3-,\"a,1\"'"
reads 'excluded columns are still kept' '1 3 2' 'a,b,c\n1,2,3\n' '--exclude b --keep all'
rejects 'two columns named x' ': more than one column is named x' 'X,Y,x,y\n5,6,1,2\n'
reads 'a lone X beside x and y' '1.5 2.5' '"X","x","y"\n1,1.5,2.5\n'
for cell in 52.5N 15%% \$1.50; do rejects "a column such as $cell is not passed over" ':2: .*--exclude' "a,b\n$cell,30\n"; done
rejects "QGIS's WKT" ': column 1 holds WKT' 'wkt_geom\th\nPoint (1.5 2)\t5\n'
rejects "PostGIS's WKT" ': column 1 holds WKT' 'geom,h\nSRID=4326;POINT(1 2),2\n'
rejects 'WKT' ': column 1 holds WKT' 'WKT,height,girth\n"POINT (1 2)",30,2\n'
SHOPS='shop,sold,back\nnorth,10,2\nsouth,30,4\n'
reads 'a last row of totals' '10 2|30 4' "$SHOPS\nGrand Total,40,6\n\n"
reads 'the total of one row' '10 2' 'shop,sold,back\nnorth,10,2\nTotal,10,2\n'
reads 'totals of zero' '1 2|-1 -2' 'shop,a,b\nnorth,1,2\nsouth,-1,-2\nTotal,0,0\n'
reads 'a shop of that name' '10 2|30 4|5 1' "${SHOPS}Total,5,1\n"
reads 'one that is not last' '10 2|30 4|40 6|1 1' "${SHOPS}Total,40,6\neast,1,1\n"
rejects 'a total of some columns' ':4: .*called a total' "${SHOPS}Total,40,3\n"
prints 'a total stays in an appended table' 'Total,40,6,-1' "printf '${SHOPS}Total,40,6\n' | kmeans 2 -q --append --to csv | tail -n 1"
prints 'a total below many blocks' 30000 \
    "{ seq -f 'shop,%g,1' 30000; echo Sum,450015000,30000; } | points-convert -q --memory 1M | wc -l"

# ---- Numbers ----

reads 'the typographic minus' '-1.5 2' '\xe2\x88\x921.5 2\n'
rejects 'thousands beside decimal points' ":2: '45,000' .*thousands" 'rate;income\n1.5;45,000\n2.5;999\n'
rejects 'semicolons are no evidence' ":1: '1,234' .*--decimal-comma" '1,234;5,678\n'
rejects 'a comma among decimal points' ":2: '3,5' .*decimal points" '1.5;2\n3,5;4\n'
rejects 'a doubt is not skipped' ":2: '12,345' " '1;2\n12,345;4\n' --skip-invalid
reads "a date's points are none" '1.5 2.5' 'day;a;b\n01.02.2024;1,5;2,5\n'
reads 'a list is no fraction' 'x,y,rooms|1,2,"7,10"' 'x,y,rooms\n1,2,"7,10"\n' '--keep all --to csv'

# ---- Text that passes through ----

cells_survive() {
    printf '%s\n' 'x,y,=name' '1,2,-12:49:22.3' '1,2,=1+1' "1,2,'=1" '1,2,007' $'1,2,a\xc2\xa0b' '1,2,"a ""b"", c"' > cells.csv
    points-convert --keep all cells.csv > expected
    points-convert --keep all cells.csv --to "$1" | points-convert -c 1,2 --keep 3 | cmp - expected
}
for format in txt csv tsv; do check "cells survive $format" cells_survive $format; done
for format in ply las; do
    refuses "a code is no number in $format" 1 "'agent' holds '007'" "printf 'x,y,agent\n1,2,007\n' | points-convert --keep all -o out.$format"
    prints "but a padded colour is" '1 2 7' "printf 'x,y,red\n01,02,007\n' | kmeans 1 --to $format | points-convert -c x,y,red"
done
for column in 'NA|none' '9007199254740993|NA'; do
    reads "$column stays text in NPY" "$column" "x,y,n\n1,2,${column%|*}\n3,4,${column#*|}\n" \
        "--keep n --to npy | points-convert --keep n | cut -d ' ' -f 3"
done
prints 'padded coordinates stay numbers in NPY' '1 2' "printf 'x,y\n01,02\n' | kmeans 1 --append --to npy | points-convert"

# Quotes send every row the careful way, so the quick way must agree with that.
both_ways_agree() {
    local cells=(oak 'two words' 'padded  ' '  indented' $'tab\t' $'wide\xc2\xa0' é '' "'=1" 'in"side' 007)
    for quote in '' '"'; do
        for _ in $(seq 30); do printf "%s,1.50,-2e1,${quote}last$quote\r\n" "${cells[@]}"; done > cells.csv
        points-convert -c 2 --keep 1,3 cells.csv > "kept$quote"
    done
    cmp kept 'kept"'
}
check 'kept cells are the same, read quickly or carefully' both_ways_agree
reads 'TSV has tabs and a header' $'x\ty\tn|1\t2\t' 'x,y,n\n1,2,\n' '--keep all --to tsv'
prints 'long cells stream under a cap' 20000 \
    "seq -f \"%g 2 \$(printf 'w%.0s' \$(seq 300))\" 20000 | points-convert -q --keep all --memory 8M | wc -l"

done_testing
