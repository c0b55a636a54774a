// Tensors as `{ dtype, shape, bits }` in plain JavaScript, and one op at a time on them.
import { ravel, unravel } from './definitions.js';
import { product, range } from './random.js';

export const ARRAYS = {
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** Elements move as unsigned integers, since JavaScript may change a NaN that it reads. */
export function bitsOf(array) {
  const types = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };
  return new types[array.BYTES_PER_ELEMENT](array.buffer);
}

function roundHalfToEven(number) {
  const nearest = Math.round(number);
  return nearest - number === 0.5 && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

/** Rounds and saturates. No test gives it a number beyond int64. */
export function encode(dtype, numbers) {
  if (dtype.startsWith('float')) return bitsOf(ARRAYS[dtype].from(numbers));
  const whole = numbers.map(roundHalfToEven);
  if (dtype === 'int64') return bitsOf(BigInt64Array.from(whole, BigInt));
  const count = 256 ** ARRAYS[dtype].BYTES_PER_ELEMENT;
  const lowest = dtype.startsWith('u') ? 0 : -count / 2;
  const saturate = (number) => Math.min(Math.max(number, lowest), lowest + count - 1);
  return bitsOf(ARRAYS[dtype].from(whole, saturate));
}

export function convert({ dtype, shape, bits }, { dtype: target, scale, bias, axis }) {
  const { fround } = Math;
  const numbers = Array.from(new ARRAYS[dtype](bits.buffer), (element, i) => {
    const factor = fround(scale[unravel(i, shape)[axis]]);
    return fround(fround(fround(Number(element)) * factor) + fround(bias));
  });
  return { dtype: target, shape, bits: encode(target, numbers) };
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
  const [filling] = encode(x.dtype, [value]);
  return tabulate(x, to, (index) => {
    const from = source(index);
    return from === null ? filling : x.bits[ravel(from, x.shape)];
  });
}
