// The types of an instance. Its ops' methods are made from the core's table.
import type {
  Convert,
  Layout,
  Margins,
  Numbers,
  Options,
  Order,
  PadMode,
  Sizes,
} from './arguments.js';
import type { DType, Values } from './arrays.js';
import type { Fused, Results } from './fuse.js';
import type { Target, Tensor, TensorLike, Texture } from './tensor.js';

type Dims = ArrayLike<number>;

/** One number, or a colour: a number for each index of the last axis. */
type Fill = Numbers | bigint;

interface Inputs<D extends DType> {
  one: TensorLike<D>;
  list: readonly TensorLike<D>[];
  oneOrList: TensorLike<D> | readonly TensorLike<D>[];
}

/** An op that writes a new tensor, or else the `out` of its options. */
type Copying<Args extends unknown[], Takes extends keyof Inputs<DType> = 'one'> = <
  D extends DType,
  To extends DType = D,
  Out extends Target = Tensor<To>,
>(
  x: Inputs<D>[Takes],
  ...args: [...Args, options?: Options<To, Out>]
) => NoInfer<Out>;

type Viewing<Args extends unknown[]> = <D extends DType>(
  x: TensorLike<D>,
  ...args: Args
) => Tensor<D>;

type Quantizing = <To extends DType, Out extends Target = Tensor<To>>(
  x: TensorLike,
  scale: TensorLike,
  dtype: To,
  block?: Dims,
  zeroPoint?: TensorLike,
  options?: Options<DType, Out>,
) => NoInfer<Out>;

export interface SparseResult<Out = Tensor> {
  outputIndices: Out;
  outputShape: number[];
}

type Sparse<Args extends unknown[]> = <Out extends Target = Tensor>(
  indices: TensorLike,
  shape: Dims,
  ...args: [...Args, options?: Options<DType, Out>]
) => SparseResult<NoInfer<Out>>;

/** Each op runs on its input's device. */
export interface Ops {
  /** Moves channels into blocks of space: by default NHWC and DCR. `block` may be one number. */
  depthToSpace: Copying<[block: Numbers, layout?: Layout, order?: Order]>;
  /** The exact inverse of depthToSpace. */
  spaceToDepth: Copying<[block: Numbers, layout?: Layout, order?: Order]>;
  /** PyTorch's: CRD depth-to-space on the last three axes. */
  pixelShuffle: Copying<[factor: number]>;
  /** The exact inverse of pixelShuffle. */
  pixelUnshuffle: Copying<[factor: number]>;
  /** `(g c) -> (c g)` on one axis, by default 1. */
  channelShuffle: Copying<[groups: number, axis?: number]>;
  /** Makes weights trained for a depth-to-space in the `source` order run under `target`. */
  reorderChannels: Copying<[block: Dims, axis: number, source: Order, target: Order]>;

  /** NumPy's pad. `value` fills the margins in the default mode, `constant`. */
  pad: Copying<[margins: Margins, mode?: PadMode, value?: Fill]>;
  /** NumPy's roll. Without `axes`, it rolls the flattened tensor. */
  roll: Copying<[shift: Numbers, axes?: Numbers]>;
  /** TensorFlow's N-d form: pads with `value`, then moves blocks of space into the batch. */
  spaceToBatch: Copying<[block: Dims, paddings?: Margins, value?: Fill]>;
  /** The inverse of spaceToBatch. */
  batchToSpace: Copying<[block: Dims, crops?: Margins]>;

  /** The same elements, in fresh contiguous memory or in `out`. */
  copy: Copying<[]>;
  /** einops' rearrange. A list is stacked first. A view only if x lies in the result's order. */
  rearrange: Copying<[pattern: string, sizes?: Sizes], 'oneOrList'>;
  /** einops' repeat: as rearrange, but the right side may have new axes. Always a copy. */
  repeat: Copying<[pattern: string, sizes?: Sizes], 'oneOrList'>;
  /** A view whenever NumPy could make one. One size may be -1. */
  reshape: Copying<[shape: Dims]>;
  /** Merges the axes from `start` to `end`, both included: by default, all. */
  flatten: Copying<[start?: number, end?: number]>;
  /** Joins tensors of one dtype along an axis that they have, by default 0. */
  concatenate: Copying<[axis?: number], 'list'>;
  /** Joins tensors of one dtype and shape along a new axis, by default 0. */
  stack: Copying<[axis?: number], 'list'>;

  /** NumPy's take. An index outside the axis gives `fill`, and without that is an error. */
  take: Copying<[indices: TensorLike, axis?: number, fill?: number | bigint]>;
  /** `saturate(round(x / scale) + zeroPoint)`. Each is one number, or has one for each block. */
  quantize: Quantizing;
  /** `(x - zeroPoint) * scale`, likewise. */
  dequantize: Quantizing;

  /** A view with unit axes at these places of the result, by default 0. */
  expandDims: Viewing<[axis?: Numbers]>;
  /** A view without the named unit axes, or without any. */
  squeeze: Viewing<[axes?: Numbers]>;
  /** A view whose axis i is axis `axes[i]` of x. */
  permute: Viewing<[axes: Dims]>;
  /** A view with the named axes reversed, or all. */
  flip: Viewing<[axes?: Numbers]>;
  /** A view of Python's `start:stop:step` on one axis. */
  slice: Viewing<[axis: number, start?: number, stop?: number, step?: number]>;
  /** A read-only view that repeats unit axes and adds leading ones, as in NumPy. */
  broadcastTo: Viewing<[shape: Dims]>;
  /** A read-only view of sliding windows on `axes`, or on the last ones. Their axes come last. */
  windows: Viewing<[size: Numbers, step?: Numbers, axes?: Numbers]>;
  /** Views of consecutive parts of an axis, by default 0. One size may be -1. */
  split<D extends DType>(
    x: TensorLike<D>,
    sizes: Dims | { parts: number },
    axis?: number,
  ): Tensor<D>[];
  /** A view for each index of an axis, by default 0, without that axis. */
  unstack<D extends DType>(x: TensorLike<D>, axis?: number): Tensor<D>[];

  /** `reshape` of the sparse tensor that an N x rank matrix of indices describes. */
  sparseReshape: Sparse<[newShape: Dims]>;
  /** `rearrange` of the sparse tensor that an N x rank matrix of indices describes. */
  sparseRearrange: Sparse<[pattern: string, sizes?: Sizes]>;
}

export interface Restride extends Ops {
  /** A copy of `values` on `wasm`. Plain numbers are float32 unless `dtype` says otherwise. */
  tensor<D extends DType>(values: Values, shape?: Dims, dtype?: D): Tensor<D>;
  /** A copy on `webgl` of the first elements of a texture of the context that `init` was given. */
  fromTexture<D extends DType = 'float32'>(image: Texture, shape: Dims, dtype?: D): Tensor<D>;
  /** Runs `work`, and then frees each tensor that it made and does not return. */
  tidy<T>(work: () => T): T;
  /** How many tensors have been neither disposed nor collected. */
  memory(): { numTensors: number };
  /**
   * Makes one plan of a function's ops, so that data moves once. The function runs at every call,
   * on stand-ins for the tensors and pictures among its arguments.
   */
  fuse<Args extends unknown[], R extends Results>(work: (...args: Args) => R): Fused<Args, R>;
  Convert: {
    /** The conversion `(x - mean) / std`. */
    normalize<To extends DType>(dtype: To, mean: Numbers, std: Numbers, axis?: number): Convert<To>;
  };
}
