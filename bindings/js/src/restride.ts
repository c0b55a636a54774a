import type { Layout, Margins, Options, Order, PadMode, Sizes } from './arguments.js';
import { checkDType, flattenValues } from './arrays.js';
import type { DType, Values } from './arrays.js';
import { Plans } from './fuse.js';
import type { Fused } from './fuse.js';
import { integer, integers, refuse, text } from './message.js';
import { checkObject, refuseSpareArguments } from './strict.js';
import { Table } from './table.js';
import type { SparseResult, TensorLike } from './table.js';
import { Tensor } from './tensor.js';
import type { Runtime, Texture } from './tensor.js';

type Dims = ArrayLike<number>;
type Tensors = readonly TensorLike[];

/** The ops. Each runs on its input's device and returns a new tensor, or the `out` it was given. */
export class Restride {
  readonly #runtime: Runtime;
  readonly #table: Table;
  readonly #plans: Plans;

  /** @internal */
  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.#table = new Table(runtime);
    this.#plans = new Plans(runtime);
  }

  /** A copy of `values` on `wasm`. Plain numbers are float32 unless `dtype` says otherwise. */
  tensor(values: Values, shape?: Dims, dtype?: DType): Tensor {
    const flat = flattenValues(values, dtype);
    return this.#runtime.upload({ ...flat, shape: shape ?? flat.shape });
  }

  /** A copy on `webgl` of the first elements of a texture of the context that `init` was given. */
  fromTexture(image: Texture, shape: Dims, dtype?: DType): Tensor {
    checkObject('the image', image, ['texture', 'width', 'height']);
    const { texture, width, height } = image;
    const runtime = this.#runtime;
    if (!runtime.context.owns(texture)) {
      refuse('texture', 'a live texture of the context that init() was given', texture);
    }
    const { GL } = runtime.core;
    const name = GL.getNewId(GL.textures);
    const source = [name, integer('width', width), integer('height', height)];
    const message = [
      source,
      text('dtype', checkDType(dtype ?? 'float32')),
      integers('shape', shape),
    ];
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

  /**
   * Makes one plan of a function's ops, so that data moves once. The function is traced once for
   * each description of its arguments, and gets stand-ins for the tensors among them.
   */
  fuse<Args extends unknown[]>(work: (...args: Args) => Tensor): Fused<Args> {
    return this.#plans.fuse(work as (...args: unknown[]) => Tensor);
  }

  /** Moves channels into blocks of space: by default NHWC and DCR. `block` may be one number. */
  depthToSpace(
    x: TensorLike,
    block: number | Dims,
    layout?: Layout,
    order?: Order,
    options?: Options,
  ): Tensor {
    return this.#table.call('depthToSpace', x, [block, layout ?? 'NHWC', order], options);
  }

  /** The exact inverse of depthToSpace. */
  spaceToDepth(
    x: TensorLike,
    block: number | Dims,
    layout?: Layout,
    order?: Order,
    options?: Options,
  ): Tensor {
    return this.#table.call('spaceToDepth', x, [block, layout ?? 'NHWC', order], options);
  }

  /** PyTorch's: CRD depth-to-space on the last three axes. */
  pixelShuffle(x: TensorLike, factor: number, options?: Options): Tensor {
    return this.#table.call('pixelShuffle', x, [factor], options);
  }

  /** The exact inverse of pixelShuffle. */
  pixelUnshuffle(x: TensorLike, factor: number, options?: Options): Tensor {
    return this.#table.call('pixelUnshuffle', x, [factor], options);
  }

  /** `(g c) -> (c g)` on one axis, by default 1. */
  channelShuffle(x: TensorLike, groups: number, axis?: number, options?: Options): Tensor {
    return this.#table.call('channelShuffle', x, [groups, axis], options);
  }

  /** Makes weights trained for a depth-to-space in the `source` order run under `target`. */
  reorderChannels(
    weights: TensorLike,
    block: Dims,
    axis: number,
    source: Order,
    target: Order,
    options?: Options,
  ): Tensor {
    return this.#table.call('reorderChannels', weights, [block, axis, source, target], options);
  }

  /** NumPy's pad. `value` fills the margins in the default mode, `constant`. */
  pad(
    x: TensorLike,
    margins: Margins,
    mode?: PadMode,
    value?: number | bigint,
    options?: Options,
  ): Tensor {
    return this.#table.call('pad', x, [margins, mode, value], options);
  }

  /** NumPy's roll. Without `axes`, it rolls the flattened tensor. */
  roll(x: TensorLike, shift: number | Dims, axes?: number | Dims, options?: Options): Tensor {
    return this.#table.call('roll', x, [shift, axes], options);
  }

  /** TensorFlow's N-d form: pads with `value`, then moves blocks of space into the batch. */
  spaceToBatch(
    x: TensorLike,
    block: Dims,
    paddings?: Margins,
    value?: number | bigint,
    options?: Options,
  ): Tensor {
    return this.#table.call('spaceToBatch', x, [block, paddings, value], options);
  }

  /** The inverse of spaceToBatch. */
  batchToSpace(x: TensorLike, block: Dims, crops?: Margins, options?: Options): Tensor {
    return this.#table.call('batchToSpace', x, [block, crops], options);
  }

  /** The same elements, in fresh contiguous memory or in `out`. */
  copy(x: TensorLike, options?: Options): Tensor {
    return this.#table.call('copy', x, [], options);
  }

  /** einops' rearrange. A list is stacked first. A view only if x lies in the result's order. */
  rearrange(x: TensorLike | Tensors, pattern: string, sizes?: Sizes, options?: Options): Tensor {
    return this.#table.call('rearrange', x, [pattern, sizes], options);
  }

  /** einops' repeat: as rearrange, but the right side may have new axes. Always a copy. */
  repeat(x: TensorLike | Tensors, pattern: string, sizes?: Sizes, options?: Options): Tensor {
    return this.#table.call('repeat', x, [pattern, sizes], options);
  }

  /** A view whenever NumPy could make one. One size may be -1. */
  reshape(x: TensorLike, shape: Dims, options?: Options): Tensor {
    return this.#table.call('reshape', x, [shape], options);
  }

  /** Merges the axes from `start` to `end`, both included: by default, all. */
  flatten(x: TensorLike, start?: number, end?: number, options?: Options): Tensor {
    return this.#table.call('flatten', x, [start, end], options);
  }

  /** Joins tensors of one dtype along an axis that they have, by default 0. */
  concatenate(xs: Tensors, axis?: number, options?: Options): Tensor {
    return this.#table.call('concatenate', xs, [axis], options);
  }

  /** Joins tensors of one dtype and shape along a new axis, by default 0. */
  stack(xs: Tensors, axis?: number, options?: Options): Tensor {
    return this.#table.call('stack', xs, [axis], options);
  }

  /** A view with unit axes at these places of the result, by default 0. */
  expandDims(x: TensorLike, axis?: number | Dims): Tensor {
    return this.#table.call('expandDims', x, [axis ?? 0]);
  }

  /** A view without the named unit axes, or without any. */
  squeeze(x: TensorLike, axes?: number | Dims): Tensor {
    return this.#table.call('squeeze', x, [axes]);
  }

  /** A view whose axis i is axis `axes[i]` of x. */
  permute(x: TensorLike, axes: Dims): Tensor {
    return this.#table.call('permute', x, [axes]);
  }

  /** A view with the named axes reversed, or all. */
  flip(x: TensorLike, axes?: number | Dims): Tensor {
    return this.#table.call('flip', x, [axes]);
  }

  /** A view of Python's `start:stop:step` on one axis. */
  slice(x: TensorLike, axis: number, start?: number, stop?: number, step?: number): Tensor {
    return this.#table.call('slice', x, [axis, start, stop, step]);
  }

  /** A read-only view that repeats unit axes and adds leading ones, as in NumPy. */
  broadcastTo(x: TensorLike, shape: Dims): Tensor {
    return this.#table.call('broadcastTo', x, [shape]);
  }

  /** A read-only view of sliding windows on `axes`, or on the last ones. Their axes come last. */
  windows(x: TensorLike, size: number | Dims, step?: number | Dims, axes?: number | Dims): Tensor {
    return this.#table.call('windows', x, [size, step, axes]);
  }

  /** `reshape` of the sparse tensor that an N x rank matrix of indices describes. */
  sparseReshape(indices: TensorLike, shape: Dims, newShape: Dims, options?: Options): SparseResult {
    return this.#table.call('sparseReshape', indices, [shape, newShape], options);
  }

  /** `rearrange` of the sparse tensor that an N x rank matrix of indices describes. */
  sparseRearrange(
    indices: TensorLike,
    shape: Dims,
    pattern: string,
    sizes?: Sizes,
    options?: Options,
  ): SparseResult {
    return this.#table.call('sparseRearrange', indices, [shape, pattern, sizes], options);
  }
}

refuseSpareArguments(
  Restride.prototype,
  Object.getOwnPropertyNames(Restride.prototype).filter((name) => name !== 'constructor'),
);
