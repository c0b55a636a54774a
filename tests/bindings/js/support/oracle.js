// Tensors as `{ dtype, shape, bits }` in plain JavaScript, and one op at a time on them.
import { ravel, unravel } from './definitions.js';
import { product, range } from './random.js';

export const ARRAYS = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float8_e4m3fn: Uint8Array,
  float8_e5m2: Uint8Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** The finite numbers from 0 up, in the order of their bits. */
function magnitudes(count, fractionBits, bias) {
  return range(count).map((bits) => {
    const [exponent, fraction] = [bits >> fractionBits, bits / 2 ** fractionBits];
    return exponent === 0
      ? fraction * 2 ** (1 - bias)
      : (1 + (fraction % 1)) * 2 ** (exponent - bias);
  });
}

const FLOAT8S = { float8_e4m3fn: magnitudes(0x7f, 3, 7), float8_e5m2: magnitudes(0x7c, 2, 15) };

function toFloat8(all, number) {
  const size = Math.abs(number);
  const above = all.findIndex((magnitude) => magnitude >= size);
  const middle = (all[above - 1] + all[above]) / 2;
  const goesDown = size < middle || (size === middle && above % 2 === 1);
  const bits = above < 0 ? all.length - 1 : above - Number(goesDown);
  return number < 0 || Object.is(number, -0) ? bits + 0x80 : bits;
}

/** Elements move as unsigned integers, since JavaScript may change a NaN that it reads. */
export function bitsOf(array) {
  const types = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };
  return new types[array.BYTES_PER_ELEMENT](array.buffer);
}

function roundHalfToEven(number) {
  const nearest = Math.round(number);
  return nearest - number === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

/** Rounds and saturates. No test gives it a number beyond 2^53. */
export function encode(dtype, numbers) {
  if (dtype in FLOAT8S)
    return Uint8Array.from(numbers, (number) => toFloat8(FLOAT8S[dtype], number));
  if (dtype.startsWith('float')) return bitsOf(ARRAYS[dtype].from(numbers));
  const count = 256 ** ARRAYS[dtype].BYTES_PER_ELEMENT;
  const lowest = dtype.startsWith('u') ? 0 : -count / 2;
  const saturate = (number) => Math.min(Math.max(number, lowest), lowest + count - 1);
  const whole = numbers.map(roundHalfToEven).map(saturate);
  return bitsOf(ARRAYS[dtype].from(whole, dtype.endsWith('64') ? BigInt : Number));
}

function decode({ dtype, bits }) {
  const float8 = (byte) => FLOAT8S[dtype][byte & 0x7f] * (byte < 0x80 ? 1 : -1);
  return Array.from(new ARRAYS[dtype](bits.buffer), dtype in FLOAT8S ? float8 : Number);
}

/** `formula` gets an element, its index, and what rounds a number as the arithmetic does. */
function calculate(x, dtype, formula) {
  const isWide = [x.dtype, dtype].some((type) => /int32|64/.test(type));
  const round = isWide ? Number : Math.fround;
  const numbers = decode(x).map((number, i) => round(formula(number, unravel(i, x.shape), round)));
  return { dtype, shape: x.shape, bits: encode(dtype, numbers) };
}

export function convert(x, { dtype, scale, bias, axis }) {
  if (!scale) return { dtype, shape: x.shape, bits: encode(dtype, decode(x)) };
  return calculate(x, dtype, (number, index, round) => {
    return round(number * round(scale[index[axis]])) + round(bias);
  });
}

/** Each of `given` is a number, or a tensor with one for each block. */
export function quantize(x, dtype, block, given, isInverse) {
  const tables = given.map((one) => one.bits && decode(one));
  return calculate(x, dtype, (number, index, round) => {
    const place = index.map((i, axis) => Math.floor(i / block[axis]));
    const [scale, zero] = given.map((one, i) => round(tables[i]?.[ravel(place, one.shape)] ?? one));
    if (isInverse) return round(number - zero) * scale;
    const scaled = round(number / scale);
    return (dtype in FLOAT8S ? scaled : roundHalfToEven(scaled)) + zero;
  });
}

function tabulate({ dtype, bits }, shape, element) {
  const elements = range(product(shape)).map((i) => element(unravel(i, shape)));
  return { dtype, shape, bits: bits.constructor.from(elements) };
}

export function join(xs, { shapes, axis, shape }) {
  const owners = shapes.flatMap((part, i) => range(part[axis]).map((at) => [i, at]));
  return tabulate(xs[0], shape, (index) => {
    const [i, at] = owners[index[axis]];
    return xs[i].bits[ravel(index.with(axis, at), shapes[i])];
  });
}

export function gather(x, { to, source, value = 0 }) {
  const colour = encode(x.dtype, [value].flat());
  return tabulate(x, to, (index) => {
    const from = source(index);
    return from === null ? colour[index.at(-1) % colour.length] : x.bits[ravel(from, x.shape)];
  });
}
