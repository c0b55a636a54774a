#!/bin/sh
# The files that the release wrote open whole: every element, name, shape and value's text.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

restride rearrange features.npy out.npy '... -> ...'
npy_is out.npy 'uint8 [1, 8, 1, 2]' u1 '0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15'
restride rearrange indices.npy out.npy '... -> ...'
npy_is out.npy 'int64 [2, 3]' d8 '0 1 0 1 2 3'
restride rearrange halves.npy out.npy '... -> ...' --dtype float32
npy_is out.npy 'float32 [2, 2]' f4 '0.5 -1 2 3'

restride rearrange model.safetensors out.safetensors '... -> ...'
for file in model.safetensors out.safetensors; do
  tensor_is $file conv.weight 'F32 [4, 1, 2]' f4 '0 1 2 3 4 5 6 7'
  tensor_is $file conv.bias 'BF16 [2]' x2 '3f80 4000'
  tensor_is $file table 'U8 [4, 1, 2]' u1 '0 1 2 3 4 5 6 7'
  tensor_is $file step 'I64 []' d8 7
  tensor_is $file nothing 'F16 [0, 3]' x2 ''
  header $file >stdout
  mentions '"__metadata__":{'
  mentions '"format":"pt"'
  mentions '"note":"größe 2"'
done

# Its last row is empty, so only the first line can give the shape.
restride rearrange counts.tns out.tns '... -> ...'
printed 2,4,6
lines_are out.tns '# shape: 2 4 6' '1 1 2 0.5' '1 2 1 7' '2 3 4 1e-3'
