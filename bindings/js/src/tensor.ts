/// <reference lib="esnext.disposable" preserve="true" />
import {
  bytesOf,
  createArray,
  DTYPES,
  encodeDType,
  holds,
  isPixels,
  isTypedArray,
  store,
} from './arrays.js';
import type { ArrayOf, DType, FlatValues, Pixels, TypedArray, Values } from './arrays.js';
import { Channel, integers, refuse } from './message.js';
import type { Message, Reply } from './message.js';
import { refuseSpareArguments } from './strict.js';
import type { SharedContext } from './webgl.js';

export type Device = 'wasm' | 'webgl';

/** Values become a `wasm` tensor for the length of the call. */
export type TensorLike<D extends DType = DType> = Tensor<D> | Values;

/** What a result can be written to. */
export type Target = Tensor | TypedArray | Pixels;

/** Elements in order, row by row: an RGBA32F texture for float32, else an RGBA32UI one. */
export interface Texture {
  texture: WebGLTexture;
  width: number;
  height: number;
}

/** All the objects in a result, to any depth. */
function objectsIn(result: unknown): Set<unknown> {
  const found = new Set([result]);
  for (const value of found) {
    if (typeof value !== 'object' || !value || ArrayBuffer.isView(value)) continue;
    if (value instanceof Tensor) continue;
    const isCollection = value instanceof Map || value instanceof Set;
    for (const item of isCollection ? value.values() : Object.values(value)) {
      if (typeof item === 'object') found.add(item);
    }
  }
  return found;
}

/** @internal One instance of the core, with the tensors that it has handed out. */
export class Runtime extends Channel {
  readonly live = new Set<number>();
  readonly forgotten = new FinalizationRegistry((handle: number) => this.release(handle));
  /** While a fused function runs: the stand-in of each tensor that it has used. */
  trace: Map<Tensor, Tensor> | null = null;
  /** The tensors of the innermost `tidy`. */
  private scope: Tensor[] | null = null;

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

  /** Leaves a tensor to the innermost `tidy`, or else to the garbage collector. */
  adopt(x: Tensor): Tensor {
    if (this.scope) this.scope.push(x);
    else this.forgotten.register(x, x.handleFor(this), x);
    return x;
  }

  /** The next tensor of a reply. */
  receive(reply: Reply): Tensor {
    return this.adopt(new Tensor(this, reply));
  }

  tidy<T>(work: () => T): T {
    const outer = this.scope;
    const made: Tensor[] = (this.scope = []);
    let result: T | undefined;
    try {
      return (result = work());
    } finally {
      this.scope = outer;
      const kept = made.length > 0 ? objectsIn(result) : null;
      for (const x of made) {
        if (kept!.has(x) && !x.isDisposed) this.adopt(x);
        else x.dispose();
      }
    }
  }

  upload(values: FlatValues): Tensor {
    const { array, shape, dtype } = values;
    const x = this.receive(this.call('empty', encodeDType(dtype), integers('shape', shape)));
    if (x.size !== array.length) {
      x.dispose();
      throw new Error(
        `the shape [${x.shape.join(', ')}] has ${x.size} elements, not ${array.length}`,
      );
    }
    store(values, this.core.HEAPU8, x.address);
    return x;
  }

  /** Makes a tensor an input of the trace. */
  addInput(x: Tensor): Tensor {
    return new Tensor(this, this.call('traceInput', x.handleFor(this)), x.device);
  }

  /** Tensors for the core: while a fused function runs, their stand-ins. */
  encode(tensors: Tensor[]): Message {
    const { trace } = this;
    const standInFor = (x: Tensor): Tensor =>
      (!x.isDisposed && trace!.get(x)) || trace!.set(x, this.addInput(x)).get(x)!;
    const handleOf = (x: Tensor): number =>
      (trace && !x.isStandIn ? standInFor(x) : x).handleFor(this, true);
    return [tensors.length, tensors.map(handleOf)];
  }

  /** An array as `out` is filled afterwards, from a fresh result. */
  encodeOut(out: unknown): Message {
    return out instanceof Tensor ? [1, out.handleFor(this)] : 0;
  }
}

/** Elements in WebAssembly's memory or in a texture. Views keep the memory that they share alive. */
export class Tensor<out D extends DType = DType> {
  readonly dtype: D;
  readonly shape: readonly number[];
  readonly device: Device;
  readonly #runtime: Runtime;
  readonly #trace: Runtime['trace'];
  readonly #address: number;
  #handle: number | null;

  /** @internal Only a stand-in is told its device. */
  constructor(runtime: Runtime, reply: Reply, device?: Device) {
    this.dtype = DTYPES[reply.number()] as D;
    this.shape = Object.freeze(reply.numbers());
    this.#handle = reply.number();
    this.device = device ?? (reply.number() ? 'wasm' : 'webgl');
    this.#address = device ? 0 : reply.number();
    this.#trace = device ? runtime.trace : null;
    this.#runtime = runtime;
    if (!device) runtime.live.add(this.#handle);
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
  to(device: Device): Tensor<D> {
    if (device !== 'wasm' && device !== 'webgl') refuse('device', '"wasm" or "webgl"', device);
    const reply = this.#runtime.call('to', this.handleFor(), Number(device === 'wasm'));
    return this.#runtime.receive(reply) as Tensor<D>;
  }

  /** As `dataSync`, but lets the page run while the GPU finishes. */
  data<Own extends DType>(this: Tensor<Own>): Promise<ArrayOf<Own>>;
  data<T extends TypedArray | Pixels>(into: T): Promise<T>;
  async data(into?: TypedArray | Pixels): Promise<unknown> {
    if (this.device === 'wasm') return this.read('into', into);
    // A copy of our own, since the caller may overwrite this tensor or dispose of it meanwhile.
    const held = new Tensor(this.#runtime, this.#runtime.call('copy', this.handleFor()));
    try {
      await this.#runtime.context.idle();
      return held.read('into', into);
    } finally {
      held.dispose();
    }
  }

  /** The elements in row-major order, in a new array or in `into`. */
  dataSync<Own extends DType>(this: Tensor<Own>): ArrayOf<Own>;
  dataSync<T extends TypedArray | Pixels>(into: T): T;
  dataSync(into?: TypedArray | Pixels): unknown {
    return this.read('into', into);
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
    if (this.#handle !== null && !this.isStandIn) {
      this.#runtime.forgotten.unregister(this);
      this.#runtime.release(this.#handle);
    }
    this.#handle = null;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  get isStandIn(): boolean {
    return this.#trace !== null;
  }

  /** @internal */
  get isDisposed(): boolean {
    return this.#handle === null;
  }

  /** @internal Of the elements, if they lie in order in WebAssembly's memory. Otherwise 0. */
  get address(): number {
    return this.#address;
  }

  /** @internal */
  handleFor(runtime: Runtime = this.#runtime, takesStandIns = false): number {
    if (runtime !== this.#runtime) throw new Error('the tensor comes from another call of init()');
    if (this.isStandIn && this.#trace !== runtime.trace) {
      throw new Error('a stand-in of fuse was kept after its function had returned');
    }
    if (this.isStandIn && !takesStandIns) {
      throw new Error("a stand-in of fuse has no data; only restride's dense ops take it");
    }
    if (this.#handle === null) throw new Error('the tensor was disposed');
    return this.#handle;
  }

  /** @internal The array of a target that can take the elements. */
  arrayIn(name: string, target: unknown): TypedArray {
    const array = isPixels(target) ? target.data : target;
    const { dtype, shape, size } = this;
    if (isPixels(target) && (shape.at(-2) !== target.width || shape.at(-1) !== 4)) {
      throw new TypeError(
        `${name} is [${target.height}, ${target.width}, 4], not [${shape.join(', ')}]`,
      );
    }
    if (isTypedArray(array) && holds(array, dtype) && array.length === size) return array;
    throw new TypeError(`${name} must be a typed array for ${size} elements of ${dtype}`);
  }

  /** @internal */
  read(name: string, given: unknown): unknown {
    const [runtime, handle] = [this.#runtime, this.handleFor()];
    if (this.#address === 0) {
      const gather = (): Tensor =>
        this.device === 'wasm' ? runtime.receive(runtime.call('copy', handle)) : this.to('wasm');
      return runtime.tidy(() => gather().read(name, given));
    }
    const target = given === undefined ? createArray(this.dtype, this.size) : given;
    const bytes = bytesOf(this.arrayIn(name, target));
    bytes.set(runtime.core.HEAPU8.subarray(this.#address, this.#address + bytes.length));
    return target;
  }
}

refuseSpareArguments(Tensor.prototype, ['to', 'data', 'dataSync', 'toTexture']);
