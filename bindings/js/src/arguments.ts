// The types of ops' arguments, and how each is sent to the core.
import { encodeDType } from './arrays.js';
import type { DType } from './arrays.js';
import { flag, integer, integers, list, optional, real, refuse, text } from './message.js';
import type { Encode, Message } from './message.js';
import { checkObject } from './strict.js';
import type { Target, Tensor } from './tensor.js';

/** Names every axis: batch, channels, and depth, height and width. */
export type Layout = `${'N' | ''}${`C${'W' | 'HW' | 'DHW'}` | `${'W' | 'HW' | 'DHW'}C`}`;

/** How a block lies in the channels: DCR is TensorFlow's order, CRD is PyTorch's. */
export type Order = 'DCR' | 'CRD';

/** The sizes of a pattern's axes: `{ p: 16, q: 16 }`. */
export type Sizes = Readonly<Record<string, number>>;

/** `[before, after]` for each axis; in spaceToBatch and batchToSpace, for each spatial axis. */
export type Margins = readonly (readonly number[])[];

/** What fills a margin, as in NumPy. `reflect` leaves the edge out, and `symmetric` repeats it. */
export type PadMode = 'constant' | 'edge' | 'reflect' | 'symmetric' | 'wrap';

/** One number, or one for each index of an axis. */
export type Numbers = number | ArrayLike<number>;

/** Makes each element `x * scale + bias` as `dtype`, in the same pass as the move. */
export interface Convert<To extends DType = DType> {
  dtype: To;
  scale?: Numbers;
  bias?: Numbers;
  /** The input's axis that a list of scales or biases runs along. */
  axis?: number;
}

export interface Options<To extends DType = DType, Out extends Target = Tensor> {
  /** Where the result goes. The op then returns this same object. */
  out?: Out;
  /** Not on `webgl`. */
  convert?: Convert<To>;
  /** For rearrange, reshape and flatten: true always copies, false refuses to. */
  copy?: boolean;
  /** False skips the range check of sparse indices, for which `webgl` waits for the GPU. */
  checkIndices?: boolean;
}

/** Takes `2` as well as `[2, 3]`. */
function oneOrMore(name: string, value: Numbers): Message {
  return typeof value === 'number' ? [1, integer(name, value)] : integers(name, value);
}

function encodeSizes(name: string, sizes: Sizes): Message {
  checkObject(name, sizes);
  return list(name, Object.entries(sizes), (item, [axis, size]) => [
    text(item, axis),
    integer(`the size of ${axis}`, size),
  ]);
}

function encodeMargins(name: string, margins: Margins): Message {
  return list(name, margins, (item, pair) => {
    if (pair?.length !== 2) refuse(item, 'a pair', pair);
    return [integer(item, pair[0]), integer(item, pair[1])];
  });
}

function encodeElement(name: string, value: Numbers | bigint): Message {
  if (typeof value === 'object') return [1, list(name, value, real)];
  if (typeof value !== 'bigint') return [0, real(name, value)];
  if (value < -(2n ** 63n) || value >= 2n ** 64n) refuse(name, 'within 64 bits', value);
  return [2, Number(value >> 32n), Number(value & 0xffffffffn)];
}

/** One for each `Type` of src/ops/table.hpp, in its order. A Tensor is an input of the call. */
export const ENCODERS = Object.values({
  Integer: integer,
  Integers: integers,
  OneOrMore: oneOrMore,
  Name: text,
  Pattern: text,
  AxisSizes: encodeSizes,
  BlockMargins: encodeMargins,
  AxisMargins: encodeMargins,
  Element: encodeElement,
  Block: integers,
  Tensor: undefined,
}) as (Encode<unknown> | undefined)[];

export function reals(name: string, values: Numbers): Message {
  return typeof values === 'number' ? [1, values] : list(name, values, real);
}

function encodeConvert(name: string, convert: Convert): Message {
  checkObject(name, convert, ['dtype', 'scale', 'bias', 'axis']);
  const { dtype, scale, bias, axis } = convert;
  const numbers = [reals('scale', scale ?? []), reals('bias', bias ?? [])];
  return [encodeDType(dtype), numbers, optional('axis', axis, integer)];
}

/** All but `out`. */
export function encodeOptions(options: Options<DType, Target>): Message {
  checkObject('options', options, ['out', 'convert', 'copy', 'checkIndices']);
  return [
    optional('convert', options.convert, encodeConvert),
    optional('copy', options.copy, flag),
    flag('checkIndices', options.checkIndices ?? true),
  ];
}
