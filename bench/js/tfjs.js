// TensorFlow.js's kernels against ours, in one process. Each result is checked before it is timed.
import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-wasm';
import tf from '@tensorflow/tfjs-core';
import { init } from 'restride';
import { registerKernels, unregisterKernels } from 'restride/tfjs';

import { brief, checkEqual, medians } from './timing.js';

const FRAME = [1, 360, 640, 12];
const IMAGE = [1, 240, 320, 3];
const FEATURES = [1, 40, 40, 96];
const ROUNDS = 9;
// With one call a turn, the allocator would give one side fresh pages and the other recycled ones.
const CALLS_IN_A_ROW = 5;
const MARGINS = [
  [1, 1],
  [1, 1],
];
const BORDER = [[0, 0], ...MARGINS, [0, 0]];

const noise = (shape) =>
  tf.tensor(Float32Array.from({ length: tf.util.sizeFromShape(shape) }, Math.random), shape);
const indices = (shape) => tf.cast(tf.mul(noise(shape), 999), 'int32');
// As after fromPixels().toFloat(): the `cpu` back end leaves the values in their Int32Array.
const pixels = (shape) => tf.cast(indices(shape), 'float32');
const sparseReshape = (x) => tf.sparse.sparseReshape(x, [1000, 1000, 1000], [40000, -1]);

const CASES = [
  ['DepthToSpace', noise, FRAME, (x) => tf.depthToSpace(x, 2)],
  ['SpaceToBatchND', noise, [1, 62, 62, 64], (x) => tf.spaceToBatchND(x, [2, 2], MARGINS)],
  ['BatchToSpaceND', noise, [4, 32, 32, 64], (x) => tf.batchToSpaceND(x, [2, 2], MARGINS)],
  ['SparseReshape', indices, [200000, 3], (x) => sparseReshape(x).outputIndices],
  ['Transpose', noise, [1, 360, 640, 3], (x) => tf.transpose(x, [0, 3, 1, 2])],
  ['Transpose', noise, [64, 64], (x) => tf.transpose(x)],
  ['PadV2', noise, IMAGE, (x) => tf.pad(x, BORDER)],
  ['PadV2', noise, FEATURES, (x) => tf.pad(x, BORDER)],
  ['MirrorPad', noise, IMAGE, (x) => tf.mirrorPad(x, BORDER, 'reflect')],
  ['Tile', noise, [1, 240, 320, 1], (x) => tf.tile(x, [1, 1, 1, 3])],
  ['Concat', noise, IMAGE, (x) => tf.concat([x, x], -1)],
  ['Concat', noise, FEATURES, (x) => tf.concat([x, x], -1)],
  ['Pack', noise, [240, 320], (x) => tf.stack([x, x, x], -1)],
  ['DepthToSpace', pixels, FRAME, (x) => tf.depthToSpace(x, 2)],
  ['Concat', pixels, IMAGE, (x) => tf.concat([x, x], -1)],
  ['DepthToSpace', noise, [1, 2, 2, 4], (x) => tf.depthToSpace(x, 2)],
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
    const input = `${makeInput.name} ${shape}`;
    rows.push({ backend, kernel, input, ...times, ratio: brief(original / ours) });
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

/** Tiles with a reflected border from a picture, normalised: one op at a time, and fused. */
function timeChain() {
  const shape = [1080, 1920, 4];
  const photo = rs.tensor(
    Uint8Array.from({ length: tf.util.sizeFromShape(shape) }, (_, i) => i % 251),
    shape,
  );
  const border = [...Array(2).fill([8, 8]), [0, 0]];
  const convert = { dtype: 'float32', scale: 1 / 255 };
  const toTiles = (x) =>
    rs.tidy(() => {
      const padded = rs.pad(rs.slice(x, -1, 0, 3), border, 'reflect');
      const tiles = rs.windows(padded, 136, 120, [0, 1]);
      return rs.rearrange(tiles, 'y x c h w -> (y x) c h w', {}, { convert });
    });
  const versions = [toTiles, rs.fuse(toTiles)];
  checkEqual(...versions.map((version) => version(photo).dataSync()));
  const calls = versions.map((version) => () => version(photo).dispose());
  const [unfused, fused] = medians(calls, { rounds: ROUNDS, repeats: CALLS_IN_A_ROW });
  return [
    { 'unfused ms': brief(unfused), 'fused ms': brief(fused), ratio: brief(unfused / fused) },
  ];
}

const rows = [...(await timeKernels('cpu')), ...(await timeKernels('wasm'))];
console.log('Through registerKernels, copies included:');
console.table(rows);

const [faster] = rows
  .filter((row) => row.kernel === 'DepthToSpace' && row.input === `noise ${FRAME}`)
  .sort((a, b) => a['original ms'] - b['original ms']);
await tf.setBackend(faster.backend);
console.log(`A resident [${FRAME}] float32 tensor, against TensorFlow.js's faster back end:`);
console.table(timeResident());
console.log('A 1080p RGBA picture to float tiles:');
console.table(timeChain());
