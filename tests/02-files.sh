#!/usr/bin/env bash
# Reading and writing text and NPY.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

reads 'a count line, tabs and long exponents' '0.15 -2|300 4' '2\n1.5e-001\t-2\n3e+002\t4\n'
reads 'one column has no count line' '2|7|9' '2\n7\n9\n'
reads 'a count line above a header' '1 2' '1\nx y\n1 2\n'
reads 'CRLF, blank rows and comments' '1 2|3 4' '# made by hand\r\n1 2\r\n\r\n%% more\r\n// and more\r\n3 4 # last\r\n'
reads 'lone CR' '1 2|3 4' '1 2\r3 4\r'
reads 'no last line end, signs and Fortran exponents' '100 -0.5|2 0.001' '+1.0D+02 -.5\n2. 1E-003'
reads 'commas with spaces' '1 2|3 4' '1, 2\n3, 4\n'
reads 'a trailing separator' '1 2|3 4' '1,2,\n3,4,\n'
reads 'decimal commas between spaces' '1.5 2.5|3 4' '1,5 2,5\n3 4\n'
reads 'decimal commas between tabs' '1.5 2|3 4' '1,5\t2\n3\t4\n'
reads 'a European spreadsheet' '1.5 2.25 3' '\xef\xbb\xbfSurvey of plot 4\r\n\r\nX;Y;Z\r\n1,5;2,25;3\r\n;;\r\n'
reads 'an index and a column of words' '5.1 3.5|4.9 3' ',a,b,species\n0,5.1,3.5,setosa\n1,4.9,3,"setosa, wild"\n'
reads 'a numbered header' '5 6' ',0,1\n0,5,6\n'
reads 'named coordinates in another order' '1 2 3' 'intensity\tZ\tX\tY\n7\t3\t1\t2\n'
reads 'a header in a comment' '2 1' '//Y,X,I\n1 2 3\n'
reads 'columns by number' '3 1 2' '1 2 3 4\n' '-c 3,1-2'
reads 'columns by name' '2 1' '"lat","lon"\n1,2\n' '-c lon,lat'
reads 'double precision keeps every digit' '665187.522077 0.30000000000000004' '665187.522077 0.30000000000000004\n'
reads 'single precision rounds once' '7.038531e-26 16777216|0 0' '7.038531e-26 16777217\n0 0\n' '--precision single'
reads 'too small for the type is zero' '0 0' '1e-60 1e-400\n' '--precision single'
reads 'empty cells outside the coordinates' '1 2|3 4' 'name,kind,zip,x,y\nA,shop,,1,2\nB,shop,75,3,4\n'
reads 'more words than numbers' '1 2|3 4|5 6' 'x,y,a,b,c\n1,2,foo,bar,baz\n3,4,foo,bar,\n5,6,foo,bar,baz\n'
reads 'a number within a name between tabs' '1 2|3 4' 'name\ta\tb\nPoint 1\t1\t2\nPoint 2\t3\t4\n'
reads 'an empty cell between tabs' '1 3|4 6' 'a\tb\tc\n1\t2\t3\n4\t\t6\n' '-c a,c'
reads 'a numbered header between tabs' '1.5 2.5' '\t0\t1\n0\t1.5\t2.5\n'
reads 'a header in a comment with a label' '1 2 3 9' '# columns: x y z\n1 2 3 9\n'
reads "a chemist's XYZ" '1 2 3|3 4 5' '2\nwater\nH 1 2 3\nO 3 4 5\n'
reads 'nothing' '' ''
reads 'empty cells between tabs, without a header' '1 2 3|7 8 9' '1\t2\t3\n4\t\t6\n\t5\t6\n7\t8\t9\n' --skip-invalid
reads 'tabs that align' '1 2|3 4' '1\t\t2\n3\t\t4\n' '-c 1,2'
reads 'a first row with a word where others have a number' '100.5 200.5|101.5 201.5' 'BM1,100.5,200.5,BENCH\n2,101.5,201.5,TREE\n' '-c 2,3'
reads 'commas in a quoted cell between spaces' '1 2|3 4' '1 2 "5,6,7,8"\n3 4 "5,6,7,8"\n'
reads "R's row names" '1.5 2.5|4.5 5.5' '"a" "b"\n"1" 1.5 2.5\n"2" 4.5 5.5\n'
reads 'an index without a name' '1.5 2.5|4.5 5.5' ' x y\n0 1.5 2.5\n1 4.5 5.5\n'
reads 'a title that is one word short is no header' '1 2 3|2 5 6' 'Plot four\n1 2 3\n2 5 6\n'
reads 'a comment under a header in a comment' '1 2' '# id x y\n# in metres UTM\n7 1 2\n'
reads 'an empty last cell in the first row' '1.5 2.5|3.5 4.5' '1.5,2.5,\n3.5,4.5,note\n'
reads 'one column of decimal commas' '1.5|2.5' '1,5\n2,5\n' --decimal-comma
reads 'quoted decimal commas' '1.5 2.5' 'x,y\n"1,5","2,5"\n'
reads 'decimal commas in payload' 'x,y,w|1.5,2,-3.5' 'x;y;w\n1,5;2;-3,5\n' '--keep w --to csv'
reads 'bars' '1 2' 'x|y\n1|2\n'
reads "Fortran's long exponents" '1e-101 2' '0.1-100 2\n'
reads 'lone CR, and a last LF' '1 2|3 4' '1 2\r3 4\r\n'
reads 'frames under a comment' '5 6' '# run A\n# step 0\n1 2\n# step 2\n5 6\n'
reads "a chemist's frames, titled with numbers" '4 5 6' '1\n-76.4\nO 1 2 3\n1\n-76.5\nO 4 5 6\n'
rejects 'a typo in the first row' ":1: '1.5O'" '1.5O 2.5\n3.5 4.5\n5 6\n'
rejects "Windows' NaN in the first row" ":1: '1.#QNAN'" '1.#QNAN 1.#QNAN\n1 2\n4 5\n'
rejects 'degrees' ':1: .*column 1' '1.5\xc2\xb0,2.5\xc2\xb0\n3,4\n'
rejects 'quoted thousands' ':1: .*may be thousands' '"1,234","5,678"\n'
rejects 'a header that does not fit' ':1: this header .* 3 columns' 'id,x,y,note\n7,1,2\n8,3,4\n'
reads 'a header alone' '' 'x,y\n'
reads 'a row of units under the header' '2 1' 'y,x,i\nm,m,dB\n1,2,3\n'
reads 'the first three, by the name of the format' '1 2 3' '1 2 3 4 5 6\n' '--from xyz'
reads 'a doubtful comma beside a sure one' '1.234 4|0.5 6' '1,234 4\n0,5 6\n'
reads 'a doubtful comma, declared' '1.234 4' '1,234 4\n' --decimal-comma
reads "a spreadsheet's error, skipped" '1 2' '1,2\n#DIV/0!,4\n' --skip-invalid
for encoding in UTF-16 UTF-32; do
    prints "$encoding" '1 2 é' "printf 'x;y;name\r\n1;2;é\r\n' | iconv -f UTF-8 -t $encoding | points-convert --keep all"
done
prints 'big-endian UTF-16, longer than a buffer' '' \
    "points-gen uniform 20000 > many; { printf '\xfe\xff'; iconv -t UTF-16BE many; } | points-convert --precision single | cmp - many"
rejects 'UTF-16 cut in a character' ': .*UTF-16.*cut short' '\xff\xfe1\x00\n'
rejects 'thousands between tabs' ":2: '12,345' .*--decimal-comma" 'a\tb\n12,345\t2,000\n4\t5\n'
rejects 'thousands parted by spaces' ':2: .*between its thousands' 'a\tb\n12\xc2\xa0345\t2\xc2\xa0000\n4\t5\n'
rejects 'thousands among decimal commas' ":2: '1.234' .*may be thousands" '1,5;2\n1.234;3\n'
refuses 'thousands far down a file' 1 ":501: '1,234'" '{ points-gen uniform 500 --dims 2; echo 1,234 5; } | points-convert'

rejects 'a word' ":3: 'oops' in column 2 is not a number" '1 2\n3 4\n5 oops\n'
rejects 'a word in the first row' ":1: 'x' in column 3" '1 2 x\n3 4 5\n'
rejects "a spreadsheet's error is no comment" ":2: '#N/A'" '1,2\n#N/A,4\n'
rejects 'a missing value in the first row' ":1: 'NA'" '1,NA\n3,4\n5,6\n'
rejects 'a missing value first of all' ":2: 'NA'" 'x y\nNA 2\n3 4\n'
rejects 'numbers in brackets' ":1: '\(1'" '(1, 2, 3)\n(4, 5, 6)\n'
rejects 'a comment after every row of a CSV' ":1: '2 # c'" '1,2 # c\n3,4 # d\n'
rejects 'an empty cell under a header is no decimal comma' ':2: column 2 is empty' 'x,y\n1,\n3,4\n'
rejects 'an empty coordinate' ':2: column 2 is empty' '1,2,3\n4,,6\n'
rejects 'a short row' ':4: 2 columns' '1 2 3\n\n# gap\n4 5\n'
rejects 'a long row' ':2: 3 columns' '1 2\n3 4 5\n'
rejects 'NaN' ':2: .*not a finite number' '1 2\nNaN 3\n'
rejects 'an overflowing number' ':1: .*not a finite number' '1 1e999\n'
rejects 'a count too high' ':1: the count is 3, but there are 2 rows' '3\n1 2\n3 4\n'
rejects 'a count too low' ':1: the count is 1, but there are 2 rows' '1\n1 2\n3 4\n'
rejects 'only empty cells' ':1: .*only empty cells' '"" '
rejects 'only words' ':1: .*no rows of numbers' 'some\nwords\n'
rejects 'binary rubbish' ': .*neither text' '\x01\x00\x02'
rejects 'a column that is not there' ': no column 3' '1 2\n' '-c 3'
rejects 'a name that is nearly there' ": no column is named 'b-c', but one is named 'B_c'" 'a B_c\n1 2\n' '-c b-c'
rejects 'a name that is not there' ": no column is named 'c'; the columns are a,b" 'a b\n1 2\n' '-c c'
refuses 'too many dimensions' 1 4096 'seq 4097 | paste -sd " " | kdtree-build'
refuses 'a line too long' 1 ':1: .*16 MiB' 'head -c 17000000 /dev/zero | tr "\0" 1 | kdtree-build'
refuses 'a fault deep in a file that threads share' 1 ':300002: ' \
    '(points-gen uniform 300000; echo; echo 1 2 x; points-gen uniform 1000; echo y) 2> /dev/null | kdtree-build -j 3'
prints 'a note names the columns taken' 'kdtree-build: stdin: the coordinates are columns x,y of 3; -c chooses others' \
    "printf 'x y i\n1 2 3\n' | kdtree-build 2>&1 > /dev/null"

# npy DICT PACK-TEMPLATE VALUES...: an NPY file that our writer had no part in.
npy() { perl -e '$dict = shift() . "\n"; print "\x93NUMPY\1\0", pack("v", length $dict), $dict, pack(shift, @ARGV)' -- "$@"; }
# plain TYPE FORTRAN-ORDER SHAPE PACK-TEMPLATE VALUES...
plain() { npy "{'descr': '$1', 'fortran_order': $2, 'shape': ($3), }" "${@:4}"; }
export -f npy plain

prints 'NPY float32 is single' '0.1 2|3 4' 'plain "<f4" False "2, 2" "f<*" 0.1 2 3 4 | points-convert -q'
prints 'NPY big-endian, in Fortran order' '1 3|2 4' 'plain ">f8" True "2, 2" "d>*" 1 2 3 4 | points-convert -q'
prints 'NPY integers' '-7|300' 'plain "<i2" False "2," "s<*" -7 300 | points-convert -q'
prints 'NPY float16' '1.5|-2' 'plain "<f2" False "2," "v*" 15872 49152 | points-convert -q'
prints 'NPY with fields' '2 1' \
    "npy \"{'descr': [('y', '<f8'), ('tag', '|S3'), ('x', '<i4')], 'fortran_order': False, 'shape': (1,), }\" 'd<a3l<' 1 oak 2 | points-convert -q"
prints 'NPY with an array field' '1 2' \
    "npy \"{'descr': [('pos', '<f4', (2,)), ('m', '<f4')], 'fortran_order': False, 'shape': (1,), }\" 'f<*' 1 2 3 | points-convert -q -c pos"
prints 'NPY payload keeps its digits and letters' '2 0 9007199254740993 é' \
    "npy \"{'descr': [('a', '<f8'), ('id', '<i8'), ('s', '<U2')], 'fortran_order': False, 'shape': (1,), }\" 'd<q<V2' 2 9007199254740993 233 0 |
    kdtree-build --keep id,s | tail -n 1"
refuses 'NPY cut short' 1 'promises 2000000000 rows, but it holds 1' 'plain "<f4" False "2000000000, 1" "f<*" 1 | kdtree-build'
refuses 'NPY with more than it promises' 1 'more data' 'plain "<f4" False "1," "f<*" 1 2 | kdtree-build'
refuses 'NPY with NaN' 1 'row 1: -?nan' 'plain "<f4" False "2," "f<*" 1 nan | kdtree-build'
refuses 'NPY of complex numbers' 1 "'<c8'" 'plain "<c8" False "1," "f<*" 1 2 | kdtree-build'
refuses 'NPY with a damaged header' 1 damaged 'npy "{oops" "" | kdtree-build'

formats_agree() {
    points-gen mixture 70000 --precision "$1" > p.txt
    points-gen mixture 70000 --precision "$1" -o p.npy
    points-gen mixture 70000 --precision "$1" -o p.csv
    points-gen mixture 70000 --precision "$1" --to npy | cmp - p.npy
    points-convert -q p.npy | cmp - p.txt
    points-convert -q --precision "$1" -j 3 p.csv | cmp - p.txt
}
check 'text, CSV and NPY keep every digit in single precision' formats_agree single
check 'text, CSV and NPY keep every digit in double precision' formats_agree double

# Prints an NPY file's header without its padding, and then its values.
unpack_npy() {
    perl -0777 -ne 'BEGIN { $template = shift } $length = unpack "x8 v"; ($length + 10) % 64 and die "misaligned";
        print substr($_, 10, $length) =~ s/\s//gr, "\n", join(" ", unpack "x10 x$length $template"), "\n"' "$1"
}
export -f unpack_npy
printf '0\n1\n9\n' > three
prints 'labels as NPY' "{'descr':'<i8','fortran_order':False,'shape':(3,)}|0 0 1" 'kmeans 2 three --to npy | unpack_npy "q<*"'
prints 'neighbours as NPY, through a pipe that must wait for their count' \
    "{'descr':[('row','<i8'),('distance','<f8')],'fortran_order':False,'shape':(1,2,)}|1 1 0 2" \
    'echo 2 | kdtree-query three -k 2 --to npy | unpack_npy "(q<d<)*"'
prints 'the same bytes in a file' '' 'echo 2 | kdtree-query three -o n.npy; echo 2 | kdtree-query three --to npy | cmp - n.npy'
prints 'neighbours as CSV' 'row1,distance1,row2,distance2|1,1,0,2' 'echo 2 | kdtree-query three -k 2 --to csv'

done_testing
