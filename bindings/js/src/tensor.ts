import { bytesOf, createArray, holds, store } from './arrays.js';
import type { DType, FlatValues, TypedArray } from './arrays.js';
import { Channel, integers, refuse, text } from './message.js';
import type { Message, Reply } from './message.js';
import { refuseSpareArguments } from './strict.js';
import type { SharedContext } from './webgl.js';

export type Device = 'wasm' | 'webgl';

/** Elements in order, row by row: an RGBA32F texture for float32, else an RGBA32UI one. */
export interface Texture {
  texture: WebGLTexture;
  width: number;
  height: number;
}

/** @internal One instance of the core, with the tensors that it has handed out. */
export class Runtime extends Channel {
  readonly live = new Set<number>();
  readonly forgotten = new FinalizationRegistry((handle: number) => this.release(handle));
  /** While fuse calls a function: the device of its arguments, and the stand-ins made so far. */
  trace: { device: Device; standIns: Tensor[] } | null = null;

  constructor(
    core: Channel['core'],
    readonly context: SharedContext,
  ) {
    super(core);
  }

  release(handle: number): void {
    this.live.delete(handle);
    this.call('release', handle);
  }

  upload(values: FlatValues): Tensor {
    const { array, shape, dtype } = values;
    const x = new Tensor(this, this.call('empty', text('dtype', dtype), integers('shape', shape)));
    if (x.size !== array.length) {
      x.dispose();
      throw new Error(
        `the shape [${x.shape.join(', ')}] has ${x.size} elements, not ${array.length}`,
      );
    }
    store(values, this.bytesOf(x));
    return x;
  }

  encode(tensors: Tensor[]): Message {
    return [tensors.length, tensors.map((x) => x.handleFor(this))];
  }

  /** The memory of a contiguous `wasm` tensor, until the next call. */
  bytesOf(x: Tensor): Uint8Array {
    const reply = this.call('locateBytes', x.handleFor(this));
    const begin = reply.number();
    return this.core.HEAPU8.subarray(begin, begin + reply.number());
  }
}

/** Elements in WebAssembly's memory or in a texture. Views keep the memory that they share alive. */
export class Tensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly device: Device;
  readonly #runtime: Runtime;
  readonly #strides: number[];
  readonly #isStandIn: boolean;
  #handle: number | null;

  /** @internal */
  constructor(runtime: Runtime, reply: Reply) {
    this.dtype = reply.text() as DType;
    this.shape = Object.freeze(reply.numbers());
    this.#strides = reply.numbers();
    const device = reply.text() as Device | '';
    this.#isStandIn = device === '';
    this.device = device || runtime.trace!.device;
    if (this.#isStandIn) runtime.trace!.standIns.push(this);
    this.#handle = reply.number();
    this.#runtime = runtime;
    runtime.live.add(this.#handle);
    runtime.forgotten.register(this, this.#handle, this);
  }

  /** The number of axes. */
  get ndim(): number {
    return this.shape.length;
  }

  /** The number of elements. */
  get size(): number {
    return this.shape.reduce((product, size) => product * size, 1);
  }

  /** A new tensor on `device`: a copy, or a view if this one is there already. */
  to(device: Device): Tensor {
    if (device !== 'wasm' && device !== 'webgl') refuse('device', '"wasm" or "webgl"', device);
    const name = text('device', device === 'wasm' ? 'cpu' : 'gles');
    return new Tensor(this.#runtime, this.#runtime.call('to', this.handleFor(), name));
  }

  /** As `dataSync`, but lets the page run while the GPU finishes. */
  data(): Promise<TypedArray>;
  data<T extends TypedArray>(into: T): Promise<T>;
  async data(into?: TypedArray): Promise<TypedArray> {
    if (this.device === 'wasm') return this.#read(into);
    // A copy of our own, since the caller may overwrite this tensor or dispose of it meanwhile.
    const held = new Tensor(this.#runtime, this.#runtime.call('snapshot', this.handleFor()));
    try {
      await this.#runtime.context.idle();
      return held.#read(into);
    } finally {
      held.dispose();
    }
  }

  /** The elements in row-major order, in a new array or in `into`. */
  dataSync(): TypedArray;
  dataSync<T extends TypedArray>(into: T): T;
  dataSync(into?: TypedArray): TypedArray {
    return this.#read(into);
  }

  /** A copy in a new texture of the context that `init` was given. The caller deletes it. */
  toTexture(): Texture {
    const reply = this.#runtime.call('toTexture', this.handleFor());
    const { textures } = this.#runtime.core.GL;
    const name = reply.number();
    const texture = textures[name] as WebGLTexture;
    textures[name] = null;
    return { texture, width: reply.number(), height: reply.number() };
  }

  /** Frees the tensor now, and not whenever the garbage collector finds it. */
  dispose(): void {
    if (this.#handle === null) return;
    this.#runtime.forgotten.unregister(this);
    this.#runtime.release(this.#handle);
    this.#handle = null;
  }

  /** @internal */
  get isStandIn(): boolean {
    return this.#isStandIn;
  }

  /** @internal All that a plan depends on. */
  describe(): string {
    return `<${this.device} ${this.dtype} ${this.shape.join()} ${this.#strides.join()}>`;
  }

  /** @internal */
  handleFor(runtime: Runtime = this.#runtime): number {
    if (this.#handle === null && this.#isStandIn) {
      throw new Error('a stand-in of fuse was disposed, or kept after its function had returned');
    }
    if (this.#handle === null) throw new Error('the tensor was disposed');
    if (runtime !== this.#runtime) throw new Error('the tensor comes from another call of init()');
    return this.#handle;
  }

  #read(into?: TypedArray): TypedArray {
    if (into !== undefined && !(holds(into, this.dtype) && into.length === this.size)) {
      throw new TypeError(`into must be a typed array for ${this.size} elements of ${this.dtype}`);
    }
    const runtime = this.#runtime;
    const flat = new Tensor(runtime, runtime.call('contiguousOnHost', this.handleFor()));
    try {
      const array = into ?? createArray(this.dtype, this.size);
      bytesOf(array).set(runtime.bytesOf(flat));
      return array;
    } finally {
      flat.dispose();
    }
  }
}

refuseSpareArguments(Tensor.prototype, ['to', 'data', 'dataSync', 'toTexture']);
