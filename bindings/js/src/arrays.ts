// Between JavaScript's arrays and a tensor's bytes.
import { integer, refuse } from './message.js';

/** In the order of wasm/message.hpp. An ImageData takes no other bytes than clamped ones. */
const ARRAY_TYPES = {
  int8: Int8Array,
  uint8: Uint8ClampedArray,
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

export const DTYPES = Object.keys(ARRAY_TYPES) as DType[];

export type TypedArray = (typeof ARRAY_TYPES)[DType]['prototype'];

type Exact<D extends DType> = ReturnType<(typeof ARRAY_TYPES)[D]['of']>;
type Taking<D> = D extends DType ? (array: Omit<Exact<D>, typeof Symbol.toStringTag>) => 0 : never;

/** Has the members of every typed array, and so passes for any of them. */
type AnyArray = (Taking<DType> extends (array: infer Every) => 0 ? Every : never) &
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  Record<number | typeof Symbol.toStringTag, any> &
  Iterable<number>;

/** The array in which a tensor gives its elements. It is checked only where the dtype is known. */
export type ArrayOf<D extends DType> = DType extends D ? AnyArray : Exact<D>;

/** An ImageData, or an object like one. As a tensor it is [height, width, 4]. */
export interface Pixels {
  readonly data: TypedArray;
  readonly width: number;
  readonly height: number;
}

type Element = number | bigint | boolean;

type Nested = Element | TypedArray | readonly Nested[];

/** A picture, one element, a typed array, or arrays of the last two to any depth. */
export type Values = Pixels | Nested;

export const MAX_DEPTH = 32;

export function encodeDType(dtype: DType): number {
  const place = DTYPES.indexOf(dtype);
  return place >= 0 ? place : refuse('dtype', `one of ${DTYPES.join(', ')}`, dtype);
}

/** Going by an array's name suits another realm's arrays too. */
const DTYPES_OF_ARRAYS = new Map<string, DType>([
  ...DTYPES.slice(0, DTYPES.indexOf('bool')).map((key) => [ARRAY_TYPES[key].name, key] as const),
  ['Uint8Array', 'uint8'],
  ['Float16Array', 'float16'],
]);

const dtypeOfArray = (array: TypedArray): DType => DTYPES_OF_ARRAYS.get(array[Symbol.toStringTag])!;

export function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && 'length' in value;
}

export function isPixels(value: unknown): value is Pixels {
  return isTypedArray((value as Pixels | null)?.data) && 'width' in (value as Pixels);
}

function isList(value: unknown): value is ArrayLike<Nested> {
  return Array.isArray(value) || isTypedArray(value);
}

/** Whether the array's bytes are elements of `dtype` as they stand. */
export function holds(array: TypedArray, dtype: DType): boolean {
  const own = dtypeOfArray(array);
  // Only an array of plain bits can carry another dtype. A Float16Array has numbers of its own.
  return own === dtype || own === DTYPES_OF_ARRAYS.get(ARRAY_TYPES[dtype].name);
}

/** Whether `set` converts the array with no need of a check: to a float, or to a wider integer. */
function converts(array: TypedArray, dtype: DType): boolean {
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
function inspect(values: Nested): { shape: number[]; dtype: DType } {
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

function collect(values: Nested, shape: number[], depth: number, into: Element[]): Element[] {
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
export function store({ array, dtype }: FlatValues, heap: Uint8Array, address: number): void {
  if (holds(array, dtype)) heap.set(bytesOf(array), address);
  else
    new ARRAY_TYPES[dtype](heap.buffer as ArrayBuffer, address, array.length).set(array as never);
}

/** Makes no copy of a typed array that `store` can take as it is. */
export function flattenValues(values: Values, wanted?: DType): FlatValues {
  if (isPixels(values)) {
    const shape = [integer('height', values.height), integer('width', values.width), 4];
    return { ...flattenValues(values.data, wanted), shape };
  }
  const { shape, dtype: natural } = inspect(values);
  const dtype = DTYPES[encodeDType(wanted ?? natural)];
  const isReady = isTypedArray(values) && (holds(values, dtype) || converts(values, dtype));
  const array = isReady ? values : pack(collect(values, shape, 0, []), dtype);
  return { array, shape, dtype };
}

/** As indices or scales, plain numbers keep every digit: they are int32, int64 or float64. */
export function flattenExactly(values: Values): FlatValues {
  if (isPixels(values) || isTypedArray(values)) return flattenValues(values);
  const { shape, dtype: natural } = inspect(values);
  const elements = collect(values, shape, 0, []);
  const whole = elements.every((element) => element === (Number(element) | 0)) ? 'int32' : 'int64';
  const exact = elements.every(Number.isSafeInteger) ? whole : 'float64';
  const dtype = natural === 'float32' ? exact : natural;
  return { array: pack(elements, dtype), shape, dtype };
}
