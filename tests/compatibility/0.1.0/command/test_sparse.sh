#!/bin/sh
# The commands and flags for .tns files, and for indices in .npy.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

restride sparse-reshape counts.tns out.tns --to 12,-1
printed 12,4
lines_are out.tns '# shape: 12 4' '1 2 0.5' '2 3 7' '10 4 1e-3'
restride rearrange counts.tns out.tns 'a b (c d) -> (d a) (b c)' d=2
printed 4,12
lines_are out.tns '# shape: 4 12' '3 1 0.5' '1 4 7' '4 8 1e-3'

restride rearrange - - 'a b c -> c b a' <counts.tns
lines_are stdout '# shape: 6 4 2' '2 1 1 0.5' '1 2 1 7' '4 3 2 1e-3'
restride sparse-reshape - - --shape 2,3,6 --to -1 <counts.tns
lines_are stdout '# shape: 36' '2 0.5' '7 7' '34 1e-3'

printf '0 1 5\n1 2 6\n' >zero.tns
restride sparse-reshape zero.tns out.tns --zero-based --to 6
lines_are out.tns '# shape: 6' '1 5' '5 6'
restride rearrange zero.tns out.tns 'a b -> b a' --zero-based --shape 4,5
lines_are out.tns '# shape: 5 4' '1 0 5' '2 1 6'
restride info zero.tns --zero-based
ends_with 1 info zero.tns
ends_with 1 sparse-reshape zero.tns out.tns --to 6

# The same two entries of a 2 x 3 matrix, as various tools write them.
for text in '1 2 5\n2 3 6' '1\t2\t5\r\n2\t3\t6\r\n' '1,2,5\r2,3,6\r' '2 2\n2 3\n1 2 5\n2 3 6\n' \
  '\0357\0273\0277# one\n% two\n\n1.0 2.0 5\n2.0 3.0 6\n'; do
  printf %b "$text" >dialect.tns
  restride sparse-reshape dialect.tns out.tns --to -1
  lines_are out.tns '# shape: 6' '2 5' '6 6'
done

restride sparse-reshape indices.npy out.npy --shape 2,3,6 --to 9,-1
printed 9,4
npy_is out.npy 'int64 [2, 2]' d8 '1 2 8 1'
ends_with 1 sparse-reshape indices.npy out.npy --shape 2,3,3 --to -1
