import { encodeMargins, encodeOptions, encodeScalar, encodeSizes } from './arguments.js';
import type { Layout, Margins, Options, Order, Sizes } from './arguments.js';
import { checkDType, flattenIndices, flattenValues } from './arrays.js';
import type { DType, FlatValues, Values } from './arrays.js';
import { integer, integers, oneOrMore, optional, refuse, text } from './message.js';
import type { Message, Reply } from './message.js';
import { Tensor } from './tensor.js';
import type { Runtime, Texture } from './tensor.js';

/** Arrays become a `wasm` tensor for the length of the call. */
export type TensorLike = Tensor | Values;

type Dims = ArrayLike<number>;

export interface SparseResult {
  outputIndices: Tensor;
  outputShape: number[];
}

/** The ops. Each runs on its input's device and returns a new tensor, or the `out` it was given. */
export class Restride {
  readonly #runtime: Runtime;

  /** @internal */
  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  /** A copy of `values` on `wasm`. Plain numbers are float32 unless `dtype` says otherwise. */
  tensor(values: Values, shape?: Dims, dtype?: DType): Tensor {
    const flat = flattenValues(values, dtype);
    return this.#runtime.upload({ ...flat, shape: shape ?? flat.shape });
  }

  /** A copy on `webgl` of the first elements of a texture of the context that `init` was given. */
  fromTexture({ texture, width, height }: Texture, shape: Dims, dtype: DType = 'float32'): Tensor {
    const runtime = this.#runtime;
    if (!runtime.context.owns(texture)) {
      refuse('texture', 'a live texture of the context that init() was given', texture);
    }
    const { GL } = runtime.core;
    const name = GL.getNewId(GL.textures);
    const image = [name, integer('width', width), integer('height', height)];
    const message = [image, text('dtype', checkDType(dtype)), integers('shape', shape)];
    GL.textures[name] = texture;
    try {
      return new Tensor(runtime, runtime.call('fromTexture', message));
    } finally {
      GL.textures[name] = null;
    }
  }

  /** How many tensors have been neither disposed nor collected. */
  memory(): { numTensors: number } {
    return { numTensors: this.#runtime.live.size };
  }

  /** Moves channels into blocks of space. `block` is one number, or one per spatial axis. */
  depthToSpace(
    x: TensorLike,
    block: number | Dims,
    layout: Layout = 'NHWC',
    order: Order = 'DCR',
    options: Options = {},
  ): Tensor {
    return this.#op('depthToSpace', x, encodeBlocks(block, layout, order), options);
  }

  /** The exact inverse of depthToSpace. */
  spaceToDepth(
    x: TensorLike,
    block: number | Dims,
    layout: Layout = 'NHWC',
    order: Order = 'DCR',
    options: Options = {},
  ): Tensor {
    return this.#op('spaceToDepth', x, encodeBlocks(block, layout, order), options);
  }

  /** PyTorch's: CRD depth-to-space on the last three axes. */
  pixelShuffle(x: TensorLike, factor: number, options: Options = {}): Tensor {
    return this.#op('pixelShuffle', x, integer('factor', factor), options);
  }

  /** The exact inverse of pixelShuffle. */
  pixelUnshuffle(x: TensorLike, factor: number, options: Options = {}): Tensor {
    return this.#op('pixelUnshuffle', x, integer('factor', factor), options);
  }

  /** `(g c) -> (c g)` on one axis. */
  channelShuffle(x: TensorLike, groups: number, axis = 1, options: Options = {}): Tensor {
    const message = [integer('groups', groups), integer('axis', axis)];
    return this.#op('channelShuffle', x, message, options);
  }

  /** Makes weights trained for a depth-to-space in the `source` order run under `target`. */
  reorderChannels(
    weights: TensorLike,
    block: Dims,
    axis: number,
    source: Order,
    target: Order,
    options: Options = {},
  ): Tensor {
    const orders = [text('source', source), text('target', target)];
    const message = [integers('block', block), integer('axis', axis), orders];
    return this.#op('reorderChannels', weights, message, options);
  }

  /** TensorFlow's N-d form: pads with `value`, then moves blocks of space into the batch. */
  spaceToBatch(
    x: TensorLike,
    block: Dims,
    paddings: Margins = [],
    value: number | bigint = 0,
    options: Options = {},
  ): Tensor {
    const padding = [encodeMargins('paddings', paddings), encodeScalar(value)];
    return this.#op('spaceToBatch', x, [integers('block', block), padding], options);
  }

  /** The inverse of spaceToBatch. */
  batchToSpace(x: TensorLike, block: Dims, crops: Margins = [], options: Options = {}): Tensor {
    const message = [integers('block', block), encodeMargins('crops', crops)];
    return this.#op('batchToSpace', x, message, options);
  }

  /** The same elements, in fresh contiguous memory or in `out`. */
  copy(x: TensorLike, options: Options = {}): Tensor {
    return this.#op('copy', x, [], options);
  }

  /** einops' rearrange. A view only if the input already lies in the result's order. */
  rearrange(x: TensorLike, pattern: string, sizes: Sizes = {}, options: Options = {}): Tensor {
    return this.#op('rearrange', x, [text('pattern', pattern), encodeSizes(sizes)], options);
  }

  /** A view whenever NumPy could make one. One size may be -1. */
  reshape(x: TensorLike, shape: Dims, options: Options = {}): Tensor {
    return this.#op('reshape', x, integers('shape', shape), options);
  }

  /** Merges the axes from `start` to `end`, both included. */
  flatten(x: TensorLike, start = 0, end = -1, options: Options = {}): Tensor {
    return this.#op('flatten', x, [integer('start', start), integer('end', end)], options);
  }

  /** A view with unit axes at these places of the result. */
  expandDims(x: TensorLike, axis: number | Dims = 0): Tensor {
    return this.#op('expandDims', x, oneOrMore('axis', axis));
  }

  /** A view without the named unit axes, or without any. */
  squeeze(x: TensorLike, axes?: number | Dims): Tensor {
    return this.#op('squeeze', x, optional('axes', axes, oneOrMore));
  }

  /** A view whose axis i is axis `axes[i]` of x. */
  permute(x: TensorLike, axes: Dims): Tensor {
    return this.#op('permute', x, integers('axes', axes));
  }

  /** A view with the named axes reversed, or all. */
  flip(x: TensorLike, axes?: number | Dims): Tensor {
    return this.#op('flip', x, optional('axes', axes, oneOrMore));
  }

  /** A view of Python's `start:stop:step` on one axis. */
  slice(x: TensorLike, axis: number, start?: number, stop?: number, step = 1): Tensor {
    const range = [optional('start', start, integer), optional('stop', stop, integer)];
    return this.#op('slice', x, [integer('axis', axis), range, integer('step', step)]);
  }

  /** `reshape` of the sparse tensor that an N x rank matrix of indices describes. */
  sparseReshape(
    indices: TensorLike,
    shape: Dims,
    newShape: Dims,
    options: Options = {},
  ): SparseResult {
    return this.#sparseOp('sparseReshape', indices, shape, integers('newShape', newShape), options);
  }

  /** `rearrange` of the sparse tensor that an N x rank matrix of indices describes. */
  sparseRearrange(
    indices: TensorLike,
    shape: Dims,
    pattern: string,
    sizes: Sizes = {},
    options: Options = {},
  ): SparseResult {
    const message = [text('pattern', pattern), encodeSizes(sizes)];
    return this.#sparseOp('sparseRearrange', indices, shape, message, options);
  }

  #op(name: string, x: TensorLike, message: Message, options?: Options): Tensor {
    return this.#withTensor(x, flattenValues, (input) =>
      this.#result(this.#call(name, input, message, options), options),
    );
  }

  #sparseOp(
    name: string,
    indices: TensorLike,
    shape: Dims,
    rest: Message,
    options: Options,
  ): SparseResult {
    const message = [integers('shape', shape), rest];
    const flatten = (values: Values): FlatValues => flattenIndices(values, shape.length);
    return this.#withTensor(indices, flatten, (input) => {
      const reply = this.#call(name, input, message, options);
      const outputShape = reply.numbers();
      return { outputIndices: this.#result(reply, options), outputShape };
    });
  }

  #withTensor<T>(x: TensorLike, flatten: (values: Values) => FlatValues, use: (x: Tensor) => T): T {
    if (x instanceof Tensor) return use(x);
    const temporary = this.#runtime.upload(flatten(x));
    try {
      return use(temporary);
    } finally {
      temporary.dispose();
    }
  }

  #call(name: string, x: Tensor, message: Message, options?: Options): Reply {
    const runtime = this.#runtime;
    const last = options === undefined ? [] : encodeOptions(runtime, options);
    return runtime.call(name, x.handleFor(runtime), message, last);
  }

  #result(reply: Reply, options?: Options): Tensor {
    const result = new Tensor(this.#runtime, reply);
    if (options?.out) result.dispose();
    return options?.out ?? result;
  }
}

function encodeBlocks(block: number | Dims, layout: Layout, order: Order): Message {
  return [oneOrMore('block', block), text('layout', layout), text('order', order)];
}
