#!/bin/sh
# The commands and flags for .npy and .safetensors files.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

iota='0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15'
crd='0 2 1 3 4 6 5 7 8 10 9 11 12 14 13 15'

restride depth-to-space features.npy dcr.npy --block 2 --layout NCHW
printed ''
npy_is dcr.npy 'uint8 [1, 2, 2, 4]' u1 '0 4 1 5 8 12 9 13 2 6 3 7 10 14 11 15'
restride depth-to-space --block=2,2 --layout=nchw --order=crd features.npy crd.npy
npy_is crd.npy 'uint8 [1, 2, 2, 4]' u1 "$crd"
restride space-to-depth dcr.npy out.npy --block 2 --layout NCHW
npy_is out.npy 'uint8 [1, 8, 1, 2]' u1 "$iota"
restride space-to-depth crd.npy out.npy --block '(2, 2)' --layout NCHW --order CRD
npy_is out.npy 'uint8 [1, 8, 1, 2]' u1 "$iota"
restride depth-to-space features.npy out.npy --block 2,1 --layout NHWC --order DCR
npy_is out.npy 'uint8 [1, 16, 1, 1]' u1 "$iota"

# Every other layout, each with a block for its own number of spatial axes.
in_layout() {
  restride rearrange features.npy deep.npy "1 c 1 w -> $2"
  restride depth-to-space deep.npy out.npy --block "$3" --layout "$1"
  restride info out.npy
  printed "uint8 [$4]"
}
in_layout NCW '1 c w' 4 '1, 2, 8'
in_layout NWC '1 w c' 4 '1, 8, 2'
in_layout NCDHW '1 c 1 1 w' 2 '1, 1, 2, 2, 4'
in_layout NDHWC '1 1 1 w c' 1,4,2 '1, 1, 4, 4, 1'
in_layout CDHW 'c 1 1 w' 2,1,1 '4, 2, 1, 2'
in_layout DHWC '1 1 w c' 2 '2, 2, 4, 1'

restride rearrange features.npy out.npy '1 (c p q) () w -> c p (w q)' p=2 q=2
npy_is out.npy 'uint8 [2, 2, 4]' u1 "$crd"

restride expand-dims indices.npy out.npy --axis 0,-1
npy_is out.npy 'int64 [1, 2, 3, 1]' d8 '0 1 0 1 2 3'
restride expand-dims indices.npy out.npy --axis -2 --axis 0
npy_is out.npy 'int64 [1, 2, 1, 3]' d8 '0 1 0 1 2 3'

# Each command that converts takes every flag. With a block of 1, nothing else changes.
converts() {
  restride "$@" --flip 0 --flip -1
  npy_is out.npy 'bfloat16 [2, 2]' x2 '4040 4000 bf80 3f00'
  restride "$@" --flip 0,1
  npy_is out.npy 'bfloat16 [2, 2]' x2 '4040 4000 bf80 3f00'
  restride "$@" --flip -1 --dtype float32 --axis -1 --scale 1/2,4 --bias -1
  npy_is out.npy 'float32 [2, 2]' f4 '-1.5 1 0.5 7'
  restride "$@" --dtype uint8 --scale 100 --bias '[0.5, 0]' --axis 0
  npy_is out.npy 'uint8 [2, 2]' u1 '50 0 200 255'
}
converts rearrange halves.npy out.npy 'a b -> a b'
converts depth-to-space halves.npy out.npy --block 1 --layout CW
converts space-to-depth halves.npy out.npy --block 1 --layout WC

for dtype in uint8 int8 uint16 int16 float16 bfloat16 float32; do
  restride rearrange features.npy out.npy '... -> (...)' --dtype $dtype
  restride info out.npy
  printed "$dtype [16]"
  restride rearrange out.npy out.npy 'a -> a' --dtype uint8
  npy_is out.npy 'uint8 [16]' u1 "$iota"
done

# An input in Fortran order, with its extension in capitals.
printf '\223NUMPY\001\000\166\000%-117s\n\000\001\002\003\004\005' \
  "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }" >COLUMNS.NPY
restride rearrange COLUMNS.NPY out.npy 'a b -> a b'
npy_is out.npy 'uint8 [2, 3]' u1 '0 2 4 1 3 5'

restride rearrange model.safetensors out.safetensors 'o ... -> ... o' --tensor 'conv.*' --dtype int16
tensor_is out.safetensors conv.weight 'I16 [1, 2, 4]' d2 '0 2 4 6 1 3 5 7'
tensor_is out.safetensors conv.bias 'I16 [2]' d2 '1 2'
tensor_is out.safetensors table 'U8 [4, 1, 2]' u1 '0 1 2 3 4 5 6 7'
restride depth-to-space model.safetensors out.safetensors --block 2 --layout CHW \
  --tensor '*.weight' --tensor 't?bl[e]'
tensor_is out.safetensors conv.weight 'F32 [1, 2, 4]' f4 '0 2 1 3 4 6 5 7'
restride space-to-depth out.safetensors out.safetensors --block 2 --layout CHW --tensor table
tensor_is out.safetensors table 'U8 [4, 1, 2]' u1 '0 1 2 3 4 5 6 7'
restride expand-dims model.safetensors out.safetensors --axis 0 --tensor step
tensor_is out.safetensors step 'I64 [1]' d8 7
tensor_is out.safetensors conv.bias 'BF16 [2]' x2 '3f80 4000'

# Without --tensor, every tensor changes.
restride rearrange model.safetensors out.safetensors '... -> (...)'
tensor_is out.safetensors step 'I64 [1]' d8 7
tensor_is out.safetensors nothing 'F16 [0]' x2 ''
restride rearrange model.safetensors out.safetensors '... -> ...' --tensor table --dtype float32
tensor_is out.safetensors table 'F32 [4, 1, 2]' f4 '0 1 2 3 4 5 6 7'
