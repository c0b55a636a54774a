#!/bin/sh
# explain, info and bench, the help, and the exit statuses.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "$0")/common.sh"

restride --version
grep -q '^restride [0-9]*\.[0-9]*\.[0-9]' stdout || fail "there is no version"
for command in depth-to-space space-to-depth rearrange expand-dims sparse-reshape explain info bench; do
  restride --help
  mentions $command
  restride $command -h
  mentions --help
done

restride info
mentions cpu
export RESTRIDE_ISA=scalar
restride info
mentions scalar
unset RESTRIDE_ISA

# The values of a key in the JSON that was printed, one a line.
field() { grep -o "\"$1\": *[^,}]*" stdout | cut -d : -f 2- | tr -d '" '; }

restride bench '(a p) b -> b p a' p=2 --shape 4,4 --dtype int16 --threads 1 --device cpu --json
for key in version description groups name cases shape seconds floor_seconds gb_per_second share; do
  mentions "\"$key\":"
done
equal "$(field device) $(field threads) $(field dtype) $(field bytes)" 'cpu 1 int16 32'
kernel=$(field kernel)

restride explain '(a p) b -> b p a' p=2 --shape 4,4 --dtype int16 --device cpu --kernel "$kernel"
mentions "$kernel"
restride explain depth-to-space --block 2 --layout CHW --order CRD --shape 4,3,5
ends_with 1 explain depth-to-space --block 3 --layout CHW --shape 4,3,5
restride explain space-to-depth --block 3,5 --layout CHW --shape 4,3,5
ends_with 1 explain space-to-depth --block 3,5 --layout HWC --shape 4,3,5
restride explain --block 2 --layout HWC --shape 3,5,4

export RESTRIDE_THREADS=3
restride bench space-to-depth --block 2 --layout HWC --order CRD --shape 2,2,3 --json
equal "$(field threads) $(field dtype) $(field bytes)" '3 float32 48'
export RESTRIDE_THREADS=1

cat >mine.json <<'END'
{"mine": [
  {"name": "turn", "dtype": "int16", "shape": [4, 4], "pattern": "(a p) b -> b p a", "axes": {"p": 2}},
  {"name": "upscale", "dtype": "float16", "shape": [1, 4, 2, 2],
   "op": {"name": "depth_to_space", "block": 2, "layout": "NCHW", "order": "CRD"}}]}
END
restride bench --workloads mine.json
mentions turn
mentions upscale
restride bench --workloads mine.json mine --every 2 --kernel "$kernel" --json
equal "$(field kernel)" "$kernel"
restride bench --workloads mine.json upscale,turn --json
equal "$(field bytes | grep -c -x 32)" 2
restride bench espcn-x3
mentions espcn-x3

# Bad input is status 1, and leaves an old output as it was.
echo old >out.npy
head -c 130 features.npy >short.npy
ends_with 1 rearrange absent.npy out.npy '... -> ...'
ends_with 1 rearrange short.npy out.npy '... -> ...'
ends_with 1 rearrange features.npy out.npy 'a b -> b a'
ends_with 1 depth-to-space features.npy out.npy --block 3 --layout NCHW
ends_with 1 expand-dims features.npy out.npy --axis 9
lines_are out.npy old
ends_with 1 rearrange model.safetensors out.safetensors '... -> ...' --tensor absent
ends_with 1 sparse-reshape counts.tns out.tns --to 5
ends_with 1 explain 'a -> a' --shape 2 --kernel absent
ends_with 1 explain 'a -> a' --shape 2 --device absent
ends_with 1 info absent.npy

# A mistake in the command line is status 2.
ends_with 2
ends_with 2 no-such-command
ends_with 2 info --no-such-flag
ends_with 2 rearrange features.npy out.npy
ends_with 2 depth-to-space features.npy out.npy --block 2
ends_with 2 depth-to-space features.npy out.npy --block two --layout NCHW
ends_with 2 sparse-reshape counts.tns out.tns
ends_with 2 explain 'a -> a'
