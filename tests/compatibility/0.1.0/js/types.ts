// Every exported type, and every signature. tsc checks this file, and nothing runs it.
import * as tf from '@tensorflow/tfjs-core';
import { init } from 'restride';
import type {
  Convert,
  Device,
  DType,
  InitOptions,
  Layout,
  Margins,
  Options,
  Order,
  Restride,
  Sizes,
  SparseResult,
  Tensor,
  TensorLike,
  Texture,
  TypedArray,
  Values,
} from 'restride';
import { registerKernels, unregisterKernels } from 'restride/tfjs';
import type { TensorFlow } from 'restride/tfjs';

export const layouts: Layout[] = [
  'NCHW',
  'NHWC',
  'NCW',
  'NWC',
  'NCDHW',
  'NDHWC',
  'CHW',
  'HWC',
  'CW',
  'WC',
  'CDHW',
  'DHWC',
];
export const orders: Order[] = ['DCR', 'CRD'];
export const devices: Device[] = ['wasm', 'webgl'];
export const dtypes: DType[] = [
  'int8',
  'uint8',
  'int16',
  'uint16',
  'int32',
  'uint32',
  'int64',
  'uint64',
  'float32',
  'float64',
  'bool',
  'float16',
  'bfloat16',
];
export const arrays: TypedArray[] = [
  new Int8Array(),
  new Uint8Array(),
  new Uint8ClampedArray(),
  new Int16Array(),
  new Uint16Array(),
  new Int32Array(),
  new Uint32Array(),
  new BigInt64Array(),
  new BigUint64Array(),
  new Float32Array(),
  new Float64Array(),
];
export const values: Values[] = [1, 1n, true, arrays[0], arrays, [[1, 2] as const]];
export const converts: Convert[] = [
  { dtype: 'uint8' },
  { dtype: 'float32', scale: 2, bias: 1 },
  { dtype: 'float32', scale: [1, 2], bias: Float32Array.of(1, 2), axis: -1 },
];

export async function start(
  gl: WebGL2RenderingContext | WebGLRenderingContext,
): Promise<Restride[]> {
  const options: InitOptions = { gl };
  return [await init(), await init({}), await init(options)];
}

export function ops(rs: Restride, x: TensorLike, dims: ArrayLike<number>, out: Tensor): Tensor[] {
  const options: Options = { out, convert: converts[0], copy: true, checkIndices: false };
  const sizes: Sizes = { p: 2 };
  const margins: Margins = [
    [0, 1],
    [1, 0],
  ] as const;
  return [
    rs.tensor(values[0]),
    rs.tensor(values[0], dims, dtypes[0]),
    rs.depthToSpace(x, 2),
    rs.depthToSpace(x, dims, layouts[0], orders[0], options),
    rs.spaceToDepth(x, 2),
    rs.spaceToDepth(x, dims, layouts[0], orders[0], options),
    rs.pixelShuffle(x, 2),
    rs.pixelShuffle(x, 2, options),
    rs.pixelUnshuffle(x, 2),
    rs.pixelUnshuffle(x, 2, options),
    rs.channelShuffle(x, 2),
    rs.channelShuffle(x, 2, 1, options),
    rs.reorderChannels(x, dims, 0, 'CRD', 'DCR'),
    rs.reorderChannels(x, dims, 0, 'CRD', 'DCR', options),
    rs.spaceToBatch(x, dims),
    rs.spaceToBatch(x, dims, margins, 1),
    rs.spaceToBatch(x, dims, margins, 1n, options),
    rs.batchToSpace(x, dims),
    rs.batchToSpace(x, dims, margins, options),
    rs.copy(out),
    rs.copy(values[0], {}),
    rs.rearrange(x, 'a -> a'),
    rs.rearrange(x, '(a p) -> a p', sizes, options),
    rs.reshape(x, dims),
    rs.reshape(x, dims, options),
    rs.flatten(x),
    rs.flatten(x, 0, -1, options),
    rs.expandDims(x),
    rs.expandDims(x, 0),
    rs.expandDims(x, dims),
    rs.squeeze(x),
    rs.squeeze(x, 0),
    rs.squeeze(x, dims),
    rs.permute(x, dims),
    rs.flip(x),
    rs.flip(x, 0),
    rs.flip(x, dims),
    rs.slice(x, 0),
    rs.slice(x, 0, undefined, 1, -1),
  ];
}

export function sparseOps(rs: Restride, x: TensorLike, dims: ArrayLike<number>): SparseResult[] {
  const result = rs.sparseReshape(x, dims, dims);
  const outputIndices: Tensor = result.outputIndices;
  const outputShape: number[] = result.outputShape;
  return [
    { outputIndices, outputShape },
    rs.sparseReshape(x, dims, dims, { checkIndices: false }),
    rs.sparseRearrange(x, dims, 'a -> a'),
    rs.sparseRearrange(x, dims, '(a p) -> a p', { p: 2 }, { out: outputIndices }),
  ];
}

export function describe(
  rs: Restride,
  x: Tensor,
): [DType, readonly number[], Device, number, number] {
  return [x.dtype, x.shape, x.device, x.size, rs.memory().numTensors];
}

export async function read(x: Tensor): Promise<[TypedArray, TypedArray, Int8Array, Float32Array]> {
  const later: Promise<TypedArray> = x.data();
  return [await later, x.dataSync(), await x.data(new Int8Array()), x.dataSync(new Float32Array())];
}

export function textures(rs: Restride, x: Tensor, gl: WebGL2RenderingContext): Tensor[] {
  const { texture, width, height } = x.to('webgl').toTexture();
  const image: Texture = { texture, width, height };
  const tensors = [rs.fromTexture(image, x.shape), rs.fromTexture(image, [1], 'int32')];
  gl.deleteTexture(image.texture);
  x.dispose();
  return tensors;
}

export async function replaceKernels(rs: Restride): Promise<void> {
  const library: TensorFlow = tf;
  await registerKernels(tf);
  await registerKernels(library, rs);
  unregisterKernels(library);
}

// With `any` for a type, all of the above would pass too.
export function mistakes(rs: Restride, x: Tensor): string {
  // @ts-expect-error This is no layout.
  rs.depthToSpace(x, 2, 'NNNN');
  // @ts-expect-error A tensor is no string.
  return rs.copy(x);
}
