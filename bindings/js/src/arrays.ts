// Between JavaScript's arrays and a tensor's bytes.
import { refuse } from './message.js';

const ARRAY_TYPES = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float8_e4m3fn: Uint8Array,
  float8_e5m2: Uint8Array,
};

/** `bool` travels in a Uint8Array; 8-bit and 16-bit floats as their bits, in unsigned arrays. */
export type DType = keyof typeof ARRAY_TYPES;

export type TypedArray =
  | Int8Array
  | Uint8Array
  | Uint8ClampedArray
  | Int16Array
  | Uint16Array
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

type Element = number | bigint | boolean;

/** One element, a typed array, or arrays of those to any depth. */
export type Values = Element | TypedArray | readonly Values[];

export const MAX_DEPTH = 32;

export function checkDType(dtype: DType): DType {
  const known = Object.keys(ARRAY_TYPES);
  return known.includes(dtype) ? dtype : refuse('dtype', `one of ${known.join(', ')}`, dtype);
}

/** The dtype that a typed array holds. Goes by its name, which also suits another realm's arrays. */
function dtypeOfArray(array: TypedArray): DType {
  const name = array[Symbol.toStringTag].replace(/^Big|Clamped|Array$/g, '').toLowerCase();
  return name as DType;
}

function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && 'length' in value;
}

export function isList(value: unknown): value is ArrayLike<Values> {
  return Array.isArray(value) || isTypedArray(value);
}

/** Whether the array's bytes are elements of `dtype` as they stand. */
export function holds(array: unknown, dtype: DType): array is TypedArray {
  if (!isTypedArray(array)) return false;
  const own = dtypeOfArray(array);
  // Only an array of plain bits can carry another dtype. A Float16Array has numbers of its own.
  return own === dtype || (own !== 'float16' && ARRAY_TYPES[own] === ARRAY_TYPES[dtype]);
}

/** Whether `set` converts the array with no need of a check: to a float, or to a wider integer. */
function converts(array: unknown, dtype: DType): array is TypedArray {
  if (!isTypedArray(array)) return false;
  const own = dtypeOfArray(array);
  if (own.endsWith('int64') || dtype.endsWith('int64')) return false;
  if (dtype === 'float32' || dtype === 'float64') return true;
  const isWider = ARRAY_TYPES[dtype].BYTES_PER_ELEMENT > array.BYTES_PER_ELEMENT;
  return isWider && own.includes('int') && (dtype.startsWith('int') || own[0] + dtype[0] === 'uu');
}

export function bytesOf(array: TypedArray): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
}

export function createArray(dtype: DType, length: number): TypedArray {
  return new ARRAY_TYPES[dtype](length);
}

/** The shape and dtype that the first element at each depth suggests. */
function inspect(values: Values): { shape: number[]; dtype: DType } {
  const shape = [];
  let first = values;
  for (; isList(first); first = first[0]) {
    shape.push(first.length);
    if (shape.length > MAX_DEPTH) throw new TypeError('arrays may nest at most 32 deep');
    if (isTypedArray(first)) return { shape, dtype: dtypeOfArray(first) };
  }
  if (typeof first === 'boolean') return { shape, dtype: 'bool' };
  return { shape, dtype: typeof first === 'bigint' ? 'int64' : 'float32' };
}

function collect(values: Values, shape: number[], depth: number, into: Element[]): Element[] {
  if (depth < shape.length) {
    if (!isList(values) || values.length !== shape[depth]) {
      refuse(`each array at depth ${depth}`, `of length ${shape[depth]}`, values);
    }
    for (let i = 0; i < values.length; ++i) collect(values[i], shape, depth + 1, into);
  } else if (['number', 'bigint', 'boolean'].includes(typeof values)) {
    into.push(values as Element);
  } else {
    refuse('each element', 'a number, a bigint or a boolean', values);
  }
  return into;
}

/** Floats round. Any other dtype must hold each value exactly. */
function pack(elements: Element[], dtype: DType): TypedArray {
  if (dtype.endsWith('float16')) {
    throw new TypeError(`${dtype} takes bits in a Uint16Array; the convert option makes them`);
  }
  if (dtype.startsWith('float8')) throw new TypeError(`${dtype} takes bits in a Uint8Array`);
  const array = createArray(dtype, elements.length);
  const [wide, rounds] = [dtype.endsWith('int64'), dtype.startsWith('float')];
  elements.forEach((element, i) => {
    const whole = typeof element !== 'number' || Number.isInteger(element);
    if (rounds || whole) array[i] = wide ? BigInt(element) : Number(element);
    // Loose equality compares numbers, bigints and booleans by value.
    const exact = array[i] == element && (dtype !== 'bool' || array[i] <= 1);
    if (!rounds && !exact) refuse('each element', `a value of ${dtype}`, element);
  });
  return array;
}

export interface FlatValues {
  array: TypedArray;
  shape: ArrayLike<number>;
  dtype: DType;
}

/** Puts the values in a tensor's memory. The engine's own loop converts them, if need be. */
export function store({ array, dtype }: FlatValues, bytes: Uint8Array): void {
  const target = new ARRAY_TYPES[dtype](
    bytes.buffer as ArrayBuffer,
    bytes.byteOffset,
    array.length,
  );
  if (holds(array, dtype)) bytes.set(bytesOf(array));
  else target.set(array);
}

/** Makes no copy of a typed array that `store` can take as it is. */
export function flattenValues(values: Values, wanted?: DType): FlatValues {
  const { shape, dtype: natural } = inspect(values);
  const dtype = checkDType(wanted ?? natural);
  const isReady = holds(values, dtype) || converts(values, dtype);
  const array = isReady ? values : pack(collect(values, shape, 0, []), dtype);
  return { array, shape, dtype };
}

/** Sparse indices given as plain numbers are int32 if they all fit, else int64. */
export function flattenIndices(values: Values, rank: number): FlatValues {
  const { shape, dtype: natural } = inspect(values);
  const elements = collect(values, shape, 0, []);
  const narrow = natural !== 'int64' && elements.every((index) => Number(index) < 2 ** 31);
  const dtype = narrow ? 'int32' : 'int64';
  return { array: pack(elements, dtype), shape: shape[0] === 0 ? [0, rank] : shape, dtype };
}
