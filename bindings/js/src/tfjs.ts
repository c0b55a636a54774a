// Replaces kernels of TensorFlow.js's `cpu` and `wasm` back ends with restride's.
import { init } from './index.js';
import type { Layout, Margins, Restride, Tensor, TypedArray } from './index.js';

// The little of TensorFlow.js that is used here, so that the package does not depend on it.
interface Info {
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
}

interface Call {
  inputs: Record<string, Info>;
  attrs: Attributes;
  backend: unknown;
}

type KernelFunction = (call: Call) => Info | Info[];

interface KernelConfig {
  kernelName: string;
  backendName: string;
  kernelFunc: unknown;
}

/** `@tensorflow/tfjs` or `@tensorflow/tfjs-core`. */
export interface TensorFlow {
  getKernel(kernelName: string, backendName: string): KernelConfig | undefined;
  registerKernel(config: KernelConfig): void;
  unregisterKernel(kernelName: string, backendName: string): void;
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

const STORAGES: Record<string, (backend: never) => Storage> = {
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

/** One call of a kernel. Every tensor passed to `keep` is disposed of when it ends. */
interface Job extends Call {
  rs: Restride;
  storage: Storage;
  keep: (x: Tensor) => Tensor;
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

function dense(op: (x: Tensor, job: Job) => Tensor): Kernel {
  return (job) => {
    const { rs, storage, keep } = job;
    const { x } = job.inputs;
    if (!['float32', 'int32', 'bool'].includes(x.dtype)) return null;
    const result = unlessRefused(() => keep(op(keep(rs.tensor(storage.read(x), x.shape)), job)));
    return result && storage.write(result, x.dtype);
  };
}

const sparseReshape: Kernel = ({ rs, storage, keep, inputs }) => {
  const { inputIndices, inputShape, newShape } = inputs;
  const ranks = [inputIndices, inputShape, newShape].map((x) => x.shape.length);
  if (ranks.join() !== '2,1,1') return null;
  const [from, to] = [inputShape, newShape].map((x) => Array.from(storage.read(x) as Int32Array));

  // A call with no entries tells refused shapes from bad indices, which the original lets through.
  const none = keep(rs.tensor([], [0, inputIndices.shape[1]], 'int32'));
  const trial = unlessRefused(() => rs.sparseReshape(none, from, to));
  if (trial === null) return null;
  keep(trial.outputIndices);
  const { outputShape } = trial;
  if (outputShape.some((size) => size >= 2 ** 31)) {
    throw new Error(`sparseReshape: the new shape [${outputShape.join(', ')}] overflows int32`);
  }
  const indices = keep(rs.tensor(storage.read(inputIndices), inputIndices.shape, 'int32'));
  const outputs = [
    keep(rs.sparseReshape(indices, from, to).outputIndices),
    keep(rs.tensor(Int32Array.from(outputShape))),
  ];
  return outputs.map((output) => storage.write(output, 'int32'));
};

const KERNELS: Record<string, Kernel> = {
  DepthToSpace: dense((x, { rs, attrs }) => rs.depthToSpace(x, attrs.blockSize, attrs.dataFormat)),
  Transpose: dense((x, { rs, attrs }) => rs.permute(x, attrs.perm)),
  SpaceToBatchND: dense((x, { rs, attrs }) => rs.spaceToBatch(x, attrs.blockShape, attrs.paddings)),
  BatchToSpaceND: dense((x, { rs, attrs }) => rs.batchToSpace(x, attrs.blockShape, attrs.crops)),
  SparseReshape: sparseReshape,
};

/** The `wasm` back end's other kernels take less time than ours with their copies in and out. */
const REPLACED = {
  cpu: Object.keys(KERNELS),
  wasm: ['DepthToSpace', 'SpaceToBatchND', 'BatchToSpaceND'],
};

/** For each of our kernels, the one that it replaced. */
const originals = new WeakMap<KernelConfig, KernelConfig>();

function* installedKernels(tf: TensorFlow): Generator<KernelConfig> {
  for (const [backendName, kernelNames] of Object.entries(REPLACED)) {
    for (const kernelName of kernelNames) {
      const config = tf.getKernel(kernelName, backendName);
      if (config) yield config;
    }
  }
}

function replace(tf: TensorFlow, config: KernelConfig): void {
  tf.unregisterKernel(config.kernelName, config.backendName);
  tf.registerKernel(config);
}

function wrap(rs: Restride, original: KernelConfig): KernelFunction {
  return (call) => {
    const kept: Tensor[] = [];
    const keep = (x: Tensor): Tensor => (kept.push(x), x);
    const storage = STORAGES[original.backendName](call.backend as never);
    try {
      const result = KERNELS[original.kernelName]({ ...call, rs, storage, keep });
      return result ?? (original.kernelFunc as KernelFunction)(call);
    } finally {
      for (const x of kept) x.dispose();
    }
  };
}

/**
 * Replaces DepthToSpace, SpaceToBatchND and BatchToSpaceND on the `cpu` and `wasm` back ends, and
 * Transpose and SparseReshape on `cpu`. Import those first. Without `rs`, it starts an instance.
 */
export async function registerKernels(tf: TensorFlow, rs?: Restride): Promise<void> {
  const instance = rs ?? (await init());
  unregisterKernels(tf);
  const found = [...installedKernels(tf)];
  if (found.length === 0) {
    throw new Error("registerKernels: import TensorFlow.js's cpu or wasm back end first");
  }
  for (const original of found) {
    // The copy keeps the original's setupFunc, which a call that we refuse relies on.
    const ours = { ...original, kernelFunc: wrap(instance, original) };
    originals.set(ours, original);
    replace(tf, ours);
  }
}

/** Puts the original kernels back. */
export function unregisterKernels(tf: TensorFlow): void {
  for (const config of installedKernels(tf)) {
    const original = originals.get(config);
    if (original) replace(tf, original);
  }
}
