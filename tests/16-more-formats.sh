#!/usr/bin/env bash
# Molecules, simulation dumps, vector files, the quirks of PLY, PCD and OBJ, and the formats that are refused.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

reads 'extended XYZ with spaces around =' '1 2 3' '1\nProperties = species:S:1:mass:R:1:pos:R:3\nH 9 1 2 3\n'
reads 'a key within a quoted value is none' '1 2 3' '1\nnote="\\"Properties=a:R:1" Properties="species:S:1:m:R:1:pos:R:3"\nH 9 1 2 3\n'
rejects 'a damaged lattice' ':2: Lattice needs nine' '1\nLattice="1 2 3"\nH 1 2 3\n'
rejects 'no positions' ': no columns are named x and y' '1\nProperties=species:S:1:forces:R:3\nH 1 2 3\n'
reads 'a title of four words' '1 2 4' '1\nwater at 300 K\nNa 1 2 3\n1\nwater at 300 K\nNa 1 2 4\n'
reads 'a last frame without a line end' '0 0 5' '1\nstart\nAr 0 0 0\n1\nend\nAr 0 0 5'
reads 'a last frame that is cut' '0 0 0' '1\nstart\nAr 0 0 0\n1\nend\nAr 0 0'
rejects 'atomic numbers, or a scan' ': .*-c 2-4 for atoms' '2\n\n8 0 0 0.5\n1 0 1 2\n' '--from xyz'
reads 'which -c settles' '0 0 0.5|0 1 2' '2\nwater\n8 0 0 0.5\n1 0 1 2\n' '--from xyz -c 2-4'
reads 'as do further frames' '0 1 2' '1\nwater\n8 0 0 0.5\n1\nwater\n8 0 1 2\n' '--from xyz'
reads 'a charge after each atom' '0 0 1' '1\nmol 12 1.5 2.5 3.5 -40.25 6\nC 0 0 1 -0.25\n' '--from xyz'

dump() { printf 'ITEM: TIMESTEP\n%s\nITEM: NUMBER OF ATOMS\n1\nITEM: BOX BOUNDS pp pp ff\n-10 10\n0 4\n0 8\nITEM: ATOMS id type %s\n7 1 %s\n' "$@"; }
{ dump 0 'x y z' '1 2 3' && dump 50 'x y z' '1.5 2 3'; } > two.lammpstrj
dump 0 'xs ys zs' '0.25 0.5 1' > scaled.dump
dump 0 'xu y zu' '31 2 3' > unwrapped.dump
prints "a dump's last frame, or another" '1.5 2 3|1 2 3' 'points-convert -q two.lammpstrj; points-convert --frame 0 < two.lammpstrj'
prints 'a dump that is cut' '1 2 3' 'head -n 17 two.lammpstrj | points-convert -q'
prints 'scaled positions' '-5 2 8|7,1,-5,2,8,0' 'points-convert scaled.dump; kmeans 1 --append --to csv scaled.dump | tail -n 1'
prints 'unwrapped positions' 'x,y,z,id,type|31,2,3,7,1' 'points-convert --keep all --to csv unwrapped.dump'
refuses 'scaled positions in a sheared box' 1 'rectangular' "sed 's/^0 4$/0 4 1/' scaled.dump | points-convert"

reads 'bvecs' '1 200|3 4' '\2\0\0\0\1\310\2\0\0\0\3\4' '--from bvecs'
reads 'fbin' '1 2' '\1\0\0\0\2\0\0\0\0\0\200\77\0\0\0\100' '--from fbin'
rejects 'fbin that promises too much' ': .*cut short' '\377\377\377\177\2\0\0\0\0\0\200\77' '--from fbin'
prints "a flock's points are its positions" '3|3|2' "boids-sim -n 1 --steps 1 --every 1 | points-convert -q | wc -w
    boids-sim -n 1 --steps 1 --every 1 --to npy | points-convert -q | wc -w
    boids-sim -n 1 --steps 1 --every 1 --dims 2 | points-convert -q | wc -w"

PLY='ply \nformat ascii 1.0\nelement vertex 1\n'
reads 'PLY with a blank and a bool' '1 2 1' "${PLY}property float x\nproperty float y\nproperty bool seen\nend_header\n1 2 1\n" '--keep all'
reads 'PLY with an empty comment' '1 2' "${PLY}comment\nproperty float x\nproperty float y\nend_header\n1 2\n"
rejects 'PLY without x and y' ': no columns are named x and y' "${PLY}property uint packed_position\nproperty uint packed_colour\nend_header\n1 2\n"
prints 'our own PLY may be any table' '1 2 3 4' "printf 'a,b,c,d\n1,2,3,4\n' | points-convert -q --to ply | points-convert -q"
# mesh FORMAT VERTEX FACE [PROPERTY]
mesh() {
    printf '%s' "ply\nformat $1 1.0\nelement vertex 1\nproperty uchar x\nproperty uchar y\n${4:-}"
    printf '%s' "element face 2\nproperty list uchar uchar vertex_indices\nend_header\n$2$3$3"
}
for whole in "$(mesh ascii '1 2\n' '3 0 0 0\n')" "$(mesh binary_little_endian '\1\2' '\3\0\0\0')" \
    "$(mesh ascii '1 2 1 9\n' '3 0 0 0\n' 'property list uchar uchar seen\n')"; do
    reads 'a mesh' '1 2' "$whole\n"
    rejects 'two meshes joined' ': more data follows' "$whole$whole"
done
reads 'a mesh that lacks its faces' '1 2' "$(mesh binary_little_endian '\1\2' '')"
prints 'zeros after an NPY array' '1 2' '{ echo 1 2 | points-convert --to npy; head -c 512 /dev/zero; } | points-convert'
refuses 'two NPY files of frames' 1 'more data' 'boids-sim -n 1 --steps 1 --every 1 -o f.npy; cat f.npy f.npy | points-convert'
# pcd FIELD TYPES COUNT ROW
pcd() { printf '%s' "FIELDS x y $1\nSIZE 4 4 4\nTYPE $2\nCOUNT 1 1 $3\nWIDTH 1\nHEIGHT 1\nPOINTS 1\nDATA ascii\n$4\n"; }
reads 'a PCD colour in a float' '1 2 13132830' "$(pcd rgb 'F F F' 1 '1 2 1.84030145e-38')" '--keep all'
reads 'PCD with commas and small letters' '1.5 2.5 3' "$(pcd z 'f f u' 1 '1.5,2.5,3')"
reads 'the parts of a PCD field' 'x,y,hist1,hist2|1,2,40,50' "$(pcd hist 'F F F' 2 '1 2 40 50')" '--keep hist --to csv'
reads 'OBJ lines that go on' '1 2 3|4 5 6' 'v 1 2 \\\n3\nv 4 \\\n5 \\\n6\nf 1 2 \\\n3\n'
reads 'NPY names in Latin-1' '2' "\223NUMPY\1\0\120\0$(printf '%-79s' "{\"descr\": [(\"h\xf6he\", \"|u1\")], \"fortran_order\": False, \"shape\": (1,)}")   \n\2" '-c höhe'

rejects 'OFF' ': this is OFF' 'OFF\n3 0 0\n0 0 1\n1 0 0\n0 1 0\n'
rejects 'OFF without a space, named as XYZ' ': this is OFF' 'OFF3 0 0\n0 0 1\n1 0 0\n0 1 0\n' '--from xyz'
for top in '2' '2 argon' '2 argon\n9 9 9 90 90 90'; do
    rejects "Tinker under $top" ': this is Tinker' "$top\n1 Ar 0.5 0 0 1\n2 Ar 0.9 0 0 1\n" '--from xyz'
done
reads 'a table that looks like Tinker' '0.5 0 0' '1\n1 Ar 0.5 0 0 1\n' '--from txt -c 3-5'
rejects 'PDB' ': this is PDB' 'ATOM      1  N   ALA A   1      11.104   6.134  -6.504  1.00  0.00           N\n'
rejects 'an ESRI grid' ': this is an ESRI grid' 'ncols 2\nnrows 1\ncellsize 1\n1 2\n'
rejects 'Matrix Market' ': this is Matrix Market' '%%%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n'
rejects 'PTX' ': this is PTX' '1\n1\n0 0 0\n1 0 0\n0 1 0\n0 0 1\n1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1\n1 2 3 0.5\n'
rejects 'ARFF' ': this is ARFF' '%% seeds\n@RELATION seeds\n@DATA\n1.5,2\n'
rejects 'Parquet' ': this is Parquet' 'PAR1\25\0\25'
rejects 'HDF5' ': this is HDF5' '\211HDF\r\n\32\n\0'
rejects 'E57' ': this is E57' 'ASTM-E57\1\0\0\0'
reads 'a table that begins like Parquet' '1 2' 'PAR1,PAR2\n1,2\n'
for name in p.parquet p.npz p.xlsx p.h5 p.e57 p.csv.xz p.off.gz; do
    refuses "no text is written as $name" 2 'not written' "echo 1 2 | points-convert -o $name"
done

done_testing
