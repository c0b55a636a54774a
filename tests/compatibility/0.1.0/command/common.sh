# shellcheck shell=sh
# What the scripts in this folder share. Each takes the path of the command as its argument, works
# on copies of ../files in a temporary folder, and ends with status 1 at its first failed check.
set -eu
export LC_ALL=C

program=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")"/../files/* "$work"
cd "$work"

fail() {
  printf 'failed: %s\nafter: restride %s\n' "$1" "$last" >&2
  cat stderr >&2
  exit 1
}

# ends_with STATUS ARGUMENT... leaves what the command printed in the files stdout and stderr.
ends_with() {
  expected=$1
  shift
  last=$*
  status=0
  "$program" "$@" >stdout 2>stderr || status=$?
  [ "$status" = "$expected" ] || fail "the status is $status, not $expected"
  [ "$status" = 0 ] || [ -s stderr ] || fail "standard error gives no cause"
}

restride() { ends_with 0 "$@"; }
equal() { [ "$1" = "$2" ] || fail "got '$1', not '$2'"; }
printed() { equal "$(cat stdout)" "$1"; }
mentions() { grep -q -F -e "$1" stdout || fail "the output lacks '$1'"; }

# numbers FILE START TYPE prints the elements from a byte on. TYPE is od's, such as u1 or f4.
numbers() { od -A n -v -j "$2" -t "$3" "$1" | xargs; }
first() { cut -d ' ' -f 1; }

# npy_is FILE DESCRIPTION TYPE ELEMENTS
npy_is() {
  equal "$(numbers "$1" $((10 + $(numbers "$1" 8 u2 | first))) "$3")" "$4"
  restride info "$1"
  printed "$2"
}

header_size() { od -A n -N 4 -t u4 "$1" | xargs; }
header() { tail -c +9 "$1" | head -c "$(header_size "$1")" | sed 's/\([]:,{}["]\) */\1/g'; }

# tensor_is FILE NAME DESCRIPTION TYPE ELEMENTS, for a checkpoint.
tensor_is() {
  span=$(header "$1" | sed "s/.*\"$2\":{[^}]*\"data_offsets\":\[\([0-9]*,[0-9]*\)\].*/\1/")
  tail -c +$((9 + $(header_size "$1"))) "$1" | head -c "${span#*,}" >data
  equal "$(numbers data "${span%,*}" "$4")" "$5"
  restride info "$1"
  grep -q -x -F "$2 $3" stdout || fail "$2 is not $3"
}

# lines_are FILE LINE...
lines_are() {
  file=$1
  shift
  equal "$(cat "$file")" "$(printf '%s\n' "$@")"
}
