// TensorFlow.js's kernels against ours, in one process. Each result is checked before it is timed.
import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-wasm';
import tf from '@tensorflow/tfjs-core';
import { init } from 'restride';
import { registerKernels, unregisterKernels } from 'restride/tfjs';

import { brief, checkEqual, medians } from './timing.js';

const FRAME = [1, 360, 640, 12];
const ROUNDS = 9;
// With one call a turn, the allocator would give one side fresh pages and the other recycled ones.
const CALLS_IN_A_ROW = 5;
const MARGINS = [
  [1, 1],
  [1, 1],
];

const noise = (shape) =>
  tf.tensor(Float32Array.from({ length: tf.util.sizeFromShape(shape) }, Math.random), shape);
const indices = (shape) => tf.cast(tf.mul(noise(shape), 999), 'int32');
const sparseReshape = (x) => tf.sparse.sparseReshape(x, [1000, 1000, 1000], [40000, -1]);

const CASES = [
  ['DepthToSpace', noise, FRAME, (x) => tf.depthToSpace(x, 2)],
  ['SpaceToBatchND', noise, [1, 62, 62, 64], (x) => tf.spaceToBatchND(x, [2, 2], MARGINS)],
  ['BatchToSpaceND', noise, [4, 32, 32, 64], (x) => tf.batchToSpaceND(x, [2, 2], MARGINS)],
  ['SparseReshape', indices, [200000, 3], (x) => sparseReshape(x).outputIndices],
  ['Transpose', noise, [1, 360, 640, 3], (x) => tf.transpose(x, [0, 3, 1, 2])],
  ['Transpose', noise, [64, 64], (x) => tf.transpose(x)],
  ['Transpose', noise, [4, 4], (x) => tf.transpose(x)],
];

tf.enableProdMode();
const rs = await init();

/** A kernel's original and ours, or the original alone if it is not replaced. */
async function versionsOf(kernel, backend) {
  const original = tf.getKernel(kernel, backend);
  await registerKernels(tf, rs);
  const ours = tf.getKernel(kernel, backend);
  unregisterKernels(tf);
  return [...new Set([original, ours])];
}

function install(config) {
  tf.unregisterKernel(config.kernelName, config.backendName);
  tf.registerKernel(config);
}

function runWith(config, work) {
  install(config);
  return tf.tidy(work);
}

async function timeKernels(backend) {
  await tf.setBackend(backend);
  const rows = [];
  for (const [kernel, makeInput, shape, op] of CASES) {
    const versions = await versionsOf(kernel, backend);
    if (versions.length === 1) continue;
    const x = tf.tidy(() => makeInput(shape));
    checkEqual(...versions.map((config) => runWith(config, () => op(x).dataSync().slice())));
    const calls = versions.map((config) => () => runWith(config, () => void op(x)));
    const repeats = Math.max(CALLS_IN_A_ROW, Math.ceil(50000 / (x.size + 50)));
    const [original, ours] = medians(calls, { rounds: ROUNDS, repeats });
    install(versions[0]);
    x.dispose();
    const times = { 'original ms': brief(original), 'registered ms': brief(ours) };
    rows.push({ backend, kernel, shape: `${shape}`, ...times, ratio: brief(original / ours) });
  }
  return rows;
}

/** Against the original kernel of the back end that is set. */
function timeResident() {
  const input = noise(FRAME);
  const values = input.dataSync();
  const x = rs.tensor(values, FRAME);
  checkEqual(rs.depthToSpace(x, 2).dataSync(), tf.depthToSpace(input, 2).dataSync());
  const target = new Float32Array(values.length);
  const calls = {
    [`tf.depthToSpace on ${tf.getBackend()}`]: () => tf.depthToSpace(input, 2).dispose(),
    'a plain copy': () => target.set(values),
    'rs.depthToSpace, DCR': () => rs.depthToSpace(x, 2).dispose(),
    'rs.depthToSpace, CRD': () => rs.depthToSpace(x, 2, 'NHWC', 'CRD').dispose(),
  };
  const times = medians(Object.values(calls), { rounds: ROUNDS, repeats: CALLS_IN_A_ROW });
  return Object.keys(calls).map((call, i) => {
    return { call, ms: brief(times[i]), ratio: brief(times[0] / times[i]) };
  });
}

const rows = [...(await timeKernels('cpu')), ...(await timeKernels('wasm'))];
console.log('Through registerKernels, copies included:');
console.table(rows);

const [faster] = rows
  .filter((row) => row.kernel === 'DepthToSpace')
  .sort((a, b) => a['original ms'] - b['original ms']);
await tf.setBackend(faster.backend);
console.log(`A resident [${FRAME}] float32 tensor, against TensorFlow.js's faster back end:`);
console.table(timeResident());
