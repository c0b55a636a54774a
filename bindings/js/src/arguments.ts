// The types of ops' arguments, and how each is sent to the core.
import { checkDType } from './arrays.js';
import type { DType } from './arrays.js';
import { flag, integer, integers, list, optional, real, refuse, text } from './message.js';
import type { Encode, Message } from './message.js';
import { checkObject } from './strict.js';
import { Tensor } from './tensor.js';
import type { Runtime } from './tensor.js';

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

/** Makes each element `float32(x) * scale + bias` as `dtype`, in the same pass as the move. */
export interface Convert {
  dtype: DType;
  /** One number, or one per index of the input's `axis`. */
  scale?: number | ArrayLike<number>;
  bias?: number | ArrayLike<number>;
  axis?: number;
}

export interface Options {
  /** Where the result goes. The op then returns this same tensor. */
  out?: Tensor;
  /** Not on `webgl`. */
  convert?: Convert;
  /** For rearrange, reshape and flatten: true always copies, false refuses to. */
  copy?: boolean;
  /** False lets `webgl` skip the range check of sparse indices, which waits for the GPU. */
  checkIndices?: boolean;
}

/** Takes `2` as well as `[2, 3]`. */
function oneOrMore(name: string, value: number | ArrayLike<number>): Message {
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

function encodeElement(name: string, value: number | bigint): Message {
  if (typeof value !== 'bigint') return [1, real(name, value)];
  if (value < -(2n ** 63n) || value >= 2n ** 64n) refuse(name, 'within 64 bits', value);
  return [2, Number(value >> 32n), Number(value & 0xffffffffn)];
}

/** One for each `Type` of src/ops/table.hpp, in its order. */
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
}) as Encode<unknown>[];

function encodeConvert(name: string, convert: Convert): Message {
  checkObject(name, convert, ['dtype', 'scale', 'bias', 'axis']);
  const reals = (key: 'scale' | 'bias'): Message => {
    const values = convert[key] ?? [];
    return list(key, typeof values === 'number' ? [values] : values, real);
  };
  const axis = optional('axis', convert.axis, integer);
  return [text('dtype', checkDType(convert.dtype)), reals('scale'), reals('bias'), axis];
}

/** @internal */
export function encodeOptions(runtime: Runtime, options: Options): Message {
  checkObject('options', options, ['out', 'convert', 'copy', 'checkIndices']);
  return [
    optional('out', options.out, (name, out) =>
      out instanceof Tensor ? out.handleFor(runtime) : refuse(name, 'a tensor', out),
    ),
    optional('convert', options.convert, encodeConvert),
    optional('copy', options.copy, flag),
    flag('checkIndices', options.checkIndices ?? true),
  ];
}
