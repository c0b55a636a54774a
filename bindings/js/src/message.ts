// How calls cross into C++; wasm/message.hpp is the other end. Only types are checked here: what
// the values may be is for the core to say.
import type { Core } from './core.js';

/** Numbers, which are flattened in order. */
export type Message = number | readonly Message[];

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export function refuse(name: string, wanted: string, value: unknown): never {
  const shown = Array.isArray(value) ? `[${value.slice(0, 8).join(', ')}]` : String(value);
  const quoted = typeof value === 'string' ? JSON.stringify(value) : shown;
  throw new TypeError(`${name} must be ${wanted}, not ${quoted.slice(0, 80)}`);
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
  let bytes = [];
  for (let i = 0; i < value.length; ++i) bytes.push(value.charCodeAt(i));
  if (bytes.some((code) => code >= 128)) bytes = Array.from(encoder.encode(value));
  return [bytes.length, bytes];
}

export type Encode<T> = (name: string, value: T) => Message;

export function list<T>(name: string, values: ArrayLike<T>, encode: Encode<T>): Message {
  if (!Array.isArray(values) && !ArrayBuffer.isView(values)) refuse(name, 'an array', values);
  return [values.length, Array.from(values, (value: T) => encode(`each item of ${name}`, value))];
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
    const bytes = this.numbers();
    // The decoder is as slow as the encoder, and nearly every text is a short name.
    const isName = bytes.length < 64 && bytes.every((byte) => byte < 128);
    return isName ? String.fromCharCode(...bytes) : decoder.decode(new Uint8Array(bytes));
  }
}

function flatten(message: Message, into: number[]): number[] {
  if (typeof message === 'number') into.push(message);
  else for (const part of message) flatten(part, into);
  return into;
}

/** The way into one instance of the core. */
export class Channel {
  // Kept between calls, so that a tensor can be released even when memory is full.
  private request = 0;
  private capacity = 0;

  constructor(readonly core: Core) {}

  /** Throws an Error with the core's message if the function fails. */
  call(name: string, ...message: Message[]): Reply {
    const values = flatten([text('name', name), message], []);
    this.reserve(values.length);
    this.core.HEAPF64.set(values, this.request / 8);
    const address = this.core._restride_call(this.request);
    const reply = new Reply(this.core.HEAPF64, address / 8);
    const error = reply.text();
    if (error !== '') throw new Error(error);
    return reply;
  }

  private reserve(count: number): void {
    if (count <= this.capacity) return;
    const larger = count < 2 ** 27 ? this.core._malloc(16 * count) : 0;
    if (larger === 0) throw new Error('WebAssembly is out of memory');
    this.core._free(this.request);
    [this.request, this.capacity] = [larger, 2 * count];
  }
}
