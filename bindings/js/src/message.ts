// How calls cross into C++; wasm/message.hpp is the other end. Only types are checked here: what
// the values may be is for the core to say.
import type { Core } from './core.js';

/** Numbers, which are flattened in order. */
export type Message = number | readonly Message[];

/** In the order of wasm/exports.cpp. */
const FUNCTIONS = [
  ...['release', 'call', 'empty', 'traceCall', 'traceInput', 'startTrace', 'endTrace', 'planTrace'],
  ...['runPlan', 'normalize', 'copy', 'to', 'fromTexture', 'toTexture', 'explain', 'listOps'],
];

const encoder = new TextEncoder();
const decoder = new TextDecoder();

function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.slice(0, 8).join(', ')}]`;
  const kind = Object.prototype.toString.call(value);
  return kind === '[object Object]' ? `{ ${Object.keys(value).join(', ')} }` : kind;
}

export function refuse(name: string, wanted: string, value: unknown): never {
  throw new TypeError(`${name} must be ${wanted}, not ${show(value).slice(0, 80)}`);
}

export function integer(name: string, value: number): number {
  return Number.isSafeInteger(value) ? value : refuse(name, 'an integer below 2^53', value);
}

export function real(name: string, value: number): number {
  return typeof value === 'number' ? value : refuse(name, 'a number', value);
}

export function flag(name: string, value: boolean): number {
  return typeof value === 'boolean' ? Number(value) : refuse(name, 'true or false', value);
}

export function text(name: string, value: string): Message {
  if (typeof value !== 'string') refuse(name, 'a string', value);
  // ASCII does without the encoder, which takes longer than a small op.
  const message = [value.length];
  for (let i = 0; i < value.length; ++i) message.push(value.charCodeAt(i));
  return message.every((code, i) => code < 128 || i === 0)
    ? message
    : list(name, encoder.encode(value), real);
}

export type Encode<T> = (name: string, value: T) => Message;

export function list<T>(name: string, values: ArrayLike<T>, encode: Encode<T>): Message {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values)) refuse(name, 'an array', values);
  const [message, itemName]: [Message[], string] = [[values.length], `each item of ${name}`];
  for (let i = 0; i < values.length; ++i) message.push(encode(itemName, values[i] as T));
  return message;
}

export function optional<T>(name: string, value: T | null | undefined, encode: Encode<T>): Message {
  return value === undefined || value === null ? 0 : [1, encode(name, value)];
}

export function integers(name: string, values: ArrayLike<number>): Message {
  return list(name, values, integer);
}

/** Reads a reply's values in order. It is valid until the next call. */
export class Reply {
  constructor(
    private readonly heap: Float64Array,
    private next: number,
  ) {}

  number(): number {
    return this.heap[this.next++];
  }

  list<T>(readItem: () => T): T[] {
    const items = [];
    for (let count = this.number(); count > 0; --count) items.push(readItem());
    return items;
  }

  numbers(): number[] {
    return this.list(() => this.number());
  }

  text(): string {
    return decoder.decode(new Uint8Array(this.numbers()));
  }
}

/** Returns where the message ends. What lies past the array's end is only counted. */
function write(message: readonly Message[], into: Float64Array, at: number): number {
  for (let i = 0; i < message.length; ++i) {
    const part = message[i];
    if (typeof part === 'number') into[at++] = part;
    else at = write(part, into, at);
  }
  return at;
}

/** The way into one instance of the core. */
export class Channel {
  // Kept between calls, so that a tensor can be released even when memory is full.
  private address = 0;
  private capacity = 0;
  /** It becomes empty whenever the memory grows. */
  private request: Float64Array = new Float64Array(0);

  constructor(readonly core: Core) {}

  /** Throws an Error with the core's message if the function fails. */
  call(name: string, ...message: Message[]): Reply {
    const count = write(message, this.request, 0);
    if (count > this.request.length) write(message, this.reserve(count), 0);
    const address = this.core._restride_call(FUNCTIONS.indexOf(name), this.address);
    const reply = new Reply(this.core.HEAPF64, address >> 3);
    if (reply.number() !== 0) throw new Error(reply.text());
    return reply;
  }

  private reserve(count: number): Float64Array {
    if (count > this.capacity) {
      const larger = count < 2 ** 27 ? this.core._malloc(16 * count) : 0;
      if (larger === 0) throw new Error('WebAssembly is out of memory');
      this.core._free(this.address);
      [this.address, this.capacity] = [larger, 2 * count];
    }
    return (this.request = new Float64Array(this.core.HEAPF64.buffer, this.address, this.capacity));
  }
}
