// Kernels for TensorFlow.js's `cpu` and `wasm` back ends, and the calls on which they are faster.
import type { DType, Layout, Margins, PadMode, Restride, Tensor, TypedArray } from './index.js';

// The little of TensorFlow.js that is used here, so that the package does not depend on it.
export interface Info {
  dataId: object;
  shape: number[];
  dtype: string;
}

interface Attributes {
  blockSize: number;
  dataFormat: Layout;
  perm: number[];
  blockShape: number[];
  paddings: Margins;
  crops: Margins;
  constantValue: number;
  mode: PadMode;
  reps: number[];
  axis: number;
}

export interface Call {
  /** Concat and Pack have an array here. */
  inputs: Record<string, Info>;
  attrs: Attributes;
  backend: unknown;
}

/** Reaches a back end's tensors without a copy of its own. */
interface Storage {
  read(x: Info): TypedArray;
  write(values: Tensor, dtype: string): Info;
}

interface CpuBackend {
  readSync(dataId: object): TypedArray;
  makeTensorInfo(shape: number[], dtype: string, values: TypedArray): Info;
}

interface WasmBackend {
  typedArrayFromHeap(x: Info): TypedArray;
  makeOutput(shape: number[], dtype: string): Info;
}

export const STORAGES: Record<string, (backend: never) => Storage> = {
  cpu: (backend: CpuBackend) => ({
    read: (x) => backend.readSync(x.dataId),
    write: (values, dtype) => backend.makeTensorInfo([...values.shape], dtype, values.dataSync()),
  }),
  wasm: (backend: WasmBackend) => ({
    read: (x) => backend.typedArrayFromHeap(x),
    write: (values, dtype) => {
      const result = backend.makeOutput([...values.shape], dtype);
      values.dataSync(backend.typedArrayFromHeap(result));
      return result;
    },
  }),
};

/** One call of a kernel, which runs in a `tidy`. */
interface Job extends Call {
  rs: Restride;
  storage: Storage;
}

/** Returns null to leave the call to the original kernel. */
type Kernel = (job: Job) => Info | Info[] | null;

function unlessRefused<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}

function dense(op: (rs: Restride, xs: Tensor[], attrs: Attributes) => Tensor): Kernel {
  return ({ rs, storage, inputs, attrs }) => {
    const xs = Object.values(inputs);
    if (!xs.every((x) => ['float32', 'int32', 'bool'].includes(x.dtype))) return null;
    const upload = (x: Info): Tensor => rs.tensor(storage.read(x), x.shape, x.dtype as DType);
    const result = unlessRefused(() => op(rs, xs.map(upload), attrs));
    return result && storage.write(result, result.dtype);
  };
}

function tile(rs: Restride, [x]: Tensor[], { reps }: Attributes): Tensor {
  const axes = reps.map((_, axis) => `x${axis}`);
  const tiled = reps.map((count, axis) => `(${count} ${axes[axis]})`);
  return rs.repeat(x, `${axes.join(' ')} -> ${tiled.join(' ')}`);
}

const sparseReshape: Kernel = ({ rs, storage, inputs }) => {
  const { inputIndices, inputShape, newShape } = inputs;
  const ranks = [inputIndices, inputShape, newShape].map((x) => x.shape.length);
  if (ranks.join() !== '2,1,1') return null;
  const [from, to] = [inputShape, newShape].map((x) => Array.from(storage.read(x) as Int32Array));

  // A call with no entries tells refused shapes from bad indices, which the original lets through.
  const none = rs.tensor([], [0, inputIndices.shape[1]], 'int32');
  const trial = unlessRefused(() => rs.sparseReshape(none, from, to));
  if (trial === null) return null;
  const { outputShape } = trial;
  if (outputShape.some((size) => size >= 2 ** 31)) {
    throw new Error(`sparseReshape: the new shape [${outputShape.join(', ')}] overflows int32`);
  }
  const indices = rs.tensor(storage.read(inputIndices), inputIndices.shape, 'int32');
  const { outputIndices } = rs.sparseReshape(indices, from, to);
  const outputs = [outputIndices, rs.tensor(Int32Array.from(outputShape))];
  return outputs.map((output) => storage.write(output, 'int32'));
};

export const KERNELS: Record<string, Kernel> = {
  DepthToSpace: dense((rs, [x], attrs) => rs.depthToSpace(x, attrs.blockSize, attrs.dataFormat)),
  Transpose: dense((rs, [x], attrs) => rs.permute(x, attrs.perm)),
  SpaceToBatchND: dense((rs, [x], attrs) => rs.spaceToBatch(x, attrs.blockShape, attrs.paddings)),
  BatchToSpaceND: dense((rs, [x], attrs) => rs.batchToSpace(x, attrs.blockShape, attrs.crops)),
  PadV2: dense((rs, [x], attrs) => rs.pad(x, attrs.paddings, 'constant', attrs.constantValue)),
  MirrorPad: dense((rs, [x], attrs) => rs.pad(x, attrs.paddings, attrs.mode)),
  Tile: dense(tile),
  Concat: dense((rs, xs, attrs) => rs.concatenate(xs, attrs.axis)),
  Pack: dense((rs, xs, attrs) => rs.stack(xs, attrs.axis)),
  SparseReshape: sparseReshape,
};

type Condition = (call: Call) => boolean;

const product = (sizes: number[]): number => sizes.reduce((a, b) => a * b, 1);
const always: Condition = () => true;

// A call of ours costs what the original's loop does on a few hundred elements.
const large: Condition = ({ inputs, attrs }) =>
  product([...inputs.x.shape, ...(attrs.reps ?? [])]) >= 1024;

// The `wasm` back end pads and joins row by row, which is slow only where rows are short.
const shortPaddedRows: Condition = ({ inputs: { x } }) =>
  product(x.shape.slice(0, -1)) >= 16384 && x.shape.at(-1)! <= 8;

/** `wins` gets the number of rows that are joined, and their mean length in an input. */
function joins(added: number, wins: (rows: number, length: number) => boolean): Condition {
  return ({ inputs, attrs: { axis } }) => {
    const shapes = Object.values(inputs).map((x) => x.shape);
    const sizes = shapes.map(product).filter((size) => size > 0);
    const rows = product(shapes[0].slice(0, axis < 0 ? axis + shapes[0].length + added : axis));
    return sizes.length > 1 && wins(rows, sizes.reduce((a, b) => a + b) / sizes.length / rows);
  };
}

// The `cpu` back end joins element by element, unless each input is a single row.
const winsOnCpu = (rows: number, length: number): boolean => rows > 1 && rows * length >= 16384;
const winsOnWasm = (rows: number, length: number): boolean => rows >= 1024 && length <= 16;

/** Elsewhere the original takes less time than ours does with its copies in and out. */
export const REPLACED: Record<string, Record<string, Condition>> = {
  cpu: {
    ...{ DepthToSpace: always, SpaceToBatchND: always, BatchToSpaceND: always },
    ...{ SparseReshape: always, Transpose: large, Tile: large, PadV2: large, MirrorPad: large },
    ...{ Concat: joins(0, winsOnCpu), Pack: joins(1, winsOnCpu) },
  },
  wasm: {
    ...{ DepthToSpace: always, SpaceToBatchND: always, BatchToSpaceND: always },
    ...{ Tile: large, PadV2: shortPaddedRows, MirrorPad: shortPaddedRows },
    ...{ Concat: joins(0, winsOnWasm), Pack: joins(1, winsOnWasm) },
  },
};
