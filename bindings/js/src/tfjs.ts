// Replaces kernels of TensorFlow.js's `cpu` and `wasm` back ends with restride's.
import { init } from './index.js';
import type { Restride } from './index.js';
import { refuse } from './message.js';
import { checkCount } from './strict.js';
import { KERNELS, REPLACED, STORAGES } from './tfjs-kernels.js';
import type { Call, Info } from './tfjs-kernels.js';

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

/** For each of our kernels, the one that it replaced. */
const originals = new WeakMap<KernelConfig, KernelConfig>();

function* installedKernels(tf: TensorFlow): Generator<KernelConfig> {
  for (const [backendName, kernels] of Object.entries(REPLACED)) {
    for (const kernelName of Object.keys(kernels)) {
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
  const { backendName, kernelName } = original;
  const theirs = original.kernelFunc as KernelFunction;
  return (call) => {
    if (!REPLACED[backendName][kernelName](call)) return theirs(call);
    const storage = STORAGES[backendName](call.backend as never);
    return rs.tidy(() => KERNELS[kernelName]({ ...call, rs, storage })) ?? theirs(call);
  };
}

/**
 * Makes the `cpu` and `wasm` back ends move data with restride, wherever that is faster. Import
 * those first. Without `rs`, it starts an instance.
 */
export async function registerKernels(...args: [tf: TensorFlow, rs?: Restride]): Promise<void> {
  checkCount('registerKernels', 2, args);
  const [tf, rs] = args;
  const instance = rs ?? (await init());
  if (!instance.tidy) refuse('rs', 'what init() gave, after await', instance);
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
export function unregisterKernels(...args: [tf: TensorFlow]): void {
  checkCount('unregisterKernels', 1, args);
  const [tf] = args;
  for (const config of installedKernels(tf)) {
    const original = originals.get(config);
    if (original) replace(tf, original);
  }
}
