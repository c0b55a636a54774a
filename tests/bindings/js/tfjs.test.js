import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import path from 'node:path';
import { describe, test } from 'node:test';

import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-wasm';
import tf from '@tensorflow/tfjs-core';
import { build } from 'esbuild';
import { init } from 'restride';
import { registerKernels, unregisterKernels } from 'restride/tfjs';

import { ROOT } from './support/examples.js';

tf.env().set('IS_TEST', true);
const rs = await init();

const iota = (shape, dtype) =>
  tf.reshape(tf.range(0, tf.util.sizeFromShape(shape), 1, dtype), shape);
const plain = (x) => ({ shape: x.shape, dtype: x.dtype, values: Array.from(x.dataSync()) });
const margins = [
  [1, 0],
  [1, 1],
];

/** A call's result or message. No tensor may be left behind, in either library. */
function outcome(call) {
  const count = () => [tf.memory().numTensors, tf.backend().numDataIds(), rs.memory().numTensors];
  const before = count();
  let result;
  tf.tidy(() => {
    try {
      const output = call();
      result = (output instanceof tf.Tensor ? [output] : Object.values(output)).map(plain);
    } catch (error) {
      result = error.message;
    }
  });
  assert.deepEqual(count(), before);
  return result;
}

/** Counts the tensors made, to show whose kernel ran. */
const uploads = test.mock.method(rs, 'tensor').mock;

const rowMargins = [[0, 0], ...margins, [0, 0]];
const twice = (shape, dtype) => [iota(shape, dtype), tf.neg(iota(shape, dtype))];

const OURS_ON_BOTH = [
  () => tf.depthToSpace(iota([2, 3, 5, 12]), 2),
  // On `cpu`, a cast to a wider dtype leaves the values in their narrower array.
  () => tf.depthToSpace(tf.cast(iota([2, 3, 5, 12], 'int32'), 'float32'), 2),
  () => tf.tile(tf.cast(tf.greater(iota([3, 4]), 4), 'int32'), [20, 5]),
  () => tf.depthToSpace(tf.slice(iota([3, 1, 2, 4]), 1), 2),
  () => tf.spaceToBatchND(iota([2, 3, 4, 3]), [2, 3], margins),
  () => tf.batchToSpaceND(iota([12, 2, 2, 3], 'int32'), [2, 3], margins),
  () => tf.pad(iota([1, 128, 130, 1]), rowMargins, 0.1),
  () => tf.mirrorPad(iota([2, 90, 92, 2], 'int32'), rowMargins, 'symmetric'),
  () => tf.tile(tf.greater(iota([3, 4]), 4), [20, 5]),
  () => tf.concat([...twice([2048, 9]), tf.zeros([2048, 0])], -1),
  () => tf.stack(twice([17000], 'int32'), -1),
];

const OURS_ON_CPU = [
  () => tf.transpose(iota([30, 8, 5], 'int32'), [2, 0, 1]),
  () => tf.transpose(tf.greater(iota([30, 40]), 4)),
  () => tf.transpose(tf.slice(iota([40, 30]), [1, 0], [38, 30])),
  () => tf.sparse.sparseReshape([[1, 2, 3]], [2, 3, 6], [9, -1]),
  () => tf.pad(iota([30, 40]), margins),
  () => tf.concat(twice([2, 9000]), 1),
];

// The originals are faster on these.
const OURS_ON_NEITHER = [
  () => tf.transpose(tf.zeros([0, 3])),
  () => tf.pad(iota([3, 4]), margins),
  () => tf.tile(iota([3]), [2]),
  () => tf.concat(twice([2048, 9]), -2),
  () => tf.stack(twice([17000]), -2),
  () => tf.stack([iota([17000])], 1),
];

const THEIRS = [
  () => tf.transpose(tf.tensor(Array(1200).fill('a'), [30, 40])),
  () => tf.pad(iota([1, 128, 130, 1], 'int32'), rowMargins, 0.5),
  () => tf.concat([iota([2048, 9]), iota([2048, 9], 'int32')], 1),
  () => tf.concat([iota([2048, 9]), iota([2049, 9])], 1),
  () => tf.sparse.sparseReshape([[0, 0]], [2, 3], [-1, -1]),
  () => tf.sparse.sparseReshape([[0, 0]], [2, 3], [4, 2]),
  () => tf.batchToSpaceND(iota([2, 1]), [2], [[2, 2]]),
];

for (const backend of ['cpu', 'wasm']) {
  describe(`on ${backend}`, () => {
    test.beforeEach(async () => {
      assert.ok(await tf.setBackend(backend));
      await registerKernels(tf, rs);
    });

    test('results are those of the original kernels, which come back when asked', async () => {
      await registerKernels(tf, rs);
      const run = (call) => {
        uploads.resetCalls();
        return [outcome(call), uploads.callCount() > 0];
      };
      const taken = [...OURS_ON_BOTH, ...(backend === 'cpu' ? OURS_ON_CPU : [])];
      const calls = [...OURS_ON_BOTH, ...OURS_ON_CPU, ...OURS_ON_NEITHER];
      const ours = calls.map(run);
      unregisterKernels(tf);
      calls.map(run).forEach(([expected, usedOurs], i) => {
        assert.ok(Array.isArray(expected) && !usedOurs, `${calls[i]}: ${expected}`);
        assert.deepEqual(ours[i], [expected, taken.includes(calls[i])], `${calls[i]}`);
      });
    });

    test('strings and refused shapes go to the original kernels', () => {
      const attempt = (call) => {
        try {
          return plain(call());
        } catch (error) {
          return error.message;
        }
      };
      const ours = THEIRS.map(attempt);
      assert.equal(rs.memory().numTensors, 0);
      unregisterKernels(tf);
      assert.deepEqual(ours, THEIRS.map(attempt));
    });

    test('depthToSpace takes NCHW', () => {
      const [{ values }] = outcome(() => tf.depthToSpace(iota([1, 4, 1, 2]), 2, 'NCHW'));
      assert.deepEqual(values, [0, 2, 1, 3, 4, 6, 5, 7]);
    });
  });
}

test('a bad sparse index and an int32 overflow are errors on cpu', async () => {
  assert.ok(await tf.setBackend('cpu'));
  await registerKernels(tf, rs);
  const reshape = (...call) => outcome(() => tf.sparse.sparseReshape(...call));
  assert.match(reshape([[0, 3]], [2, 3], [-1]), /entry 0/);
  assert.match(reshape([[69999, 69999]], [70000, 70000], [-1, 1]), /overflows int32/);
  const [{ values }] = reshape([[59999, 49998]], [60000, 50000], [30000, 100000]);
  assert.deepEqual(values, [29999, 99998]);
});

test('registering with no back end, or with no instance, is an error', async () => {
  await assert.rejects(registerKernels(tf, init()), /rs must be what init\(\) gave/);
  await assert.rejects(registerKernels(tf, rs, { kernels: [] }), /at most 2 arguments/);
  await assert.rejects(registerKernels({ getKernel: () => undefined }, rs), /back end first/);
});

test("TensorFlow.js's own specs pass on our kernels", async () => {
  const { resolve } = createRequire(import.meta.url);
  const outfile = path.join(ROOT, 'node_modules/.cache/tfjs-specs.cjs');
  await build({
    entryPoints: [resolve('./support/tfjs-specs.js')],
    outfile,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['jasmine-core'],
    ignoreAnnotations: true,
    logLevel: 'error',
  });
  const WASM_FOLDER = path.dirname(resolve('@tensorflow/tfjs-backend-wasm')) + path.sep;
  for (const [BACKEND, filter, count] of [
    ['cpu', '.', 199],
    ['wasm', '^(?!.*complex|tile.*string)', 189], // This back end has no such kernels.
  ]) {
    const command = [
      path.join(ROOT, 'node_modules/jasmine/bin/jasmine.js'),
      outfile,
      `--filter=${filter}`,
    ];
    const options = { encoding: 'utf8', env: { ...process.env, BACKEND, WASM_FOLDER } };
    const { status, stdout, stderr } = spawnSync(process.execPath, command, options);
    assert.equal(status, 0, `on ${BACKEND}: ${stdout}${stderr}`);
    assert.ok(stdout.includes(`${count} specs, 0 failures\n`), stdout);
  }
});
