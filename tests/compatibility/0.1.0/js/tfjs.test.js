// restride/tfjs, on both of the back ends of TensorFlow.js that run in Node.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import '@tensorflow/tfjs-backend-cpu';
import '@tensorflow/tfjs-backend-wasm';
import tf from '@tensorflow/tfjs-core';
import { init } from 'restride';
import { registerKernels, unregisterKernels } from 'restride/tfjs';

tf.env().set('IS_TEST', true);

const iota = (...shape) => tf.reshape(tf.range(0, tf.util.sizeFromShape(shape)), shape);
const elements = (x) => Array.from(x.dataSync());

const ON_BOTH = {
  DepthToSpace: [() => tf.depthToSpace(iota(1, 1, 2, 4), 2), [0, 1, 4, 5, 2, 3, 6, 7]],
  SpaceToBatchND: [() => tf.spaceToBatchND(iota(1, 3, 1), [2], [[0, 1]]), [0, 2, 1, 0]],
  BatchToSpaceND: [() => tf.batchToSpaceND(iota(2, 2, 1), [2], [[1, 0]]), [2, 1, 3]],
};
const ON_CPU = {
  Transpose: [() => tf.transpose(iota(2, 3)), [0, 3, 1, 4, 2, 5]],
  SparseReshape: [
    () => tf.sparse.sparseReshape([[1, 2, 3]], [2, 3, 6], [9, -1]).outputIndices,
    [8, 1],
  ],
};

for (const [backend, kernels] of Object.entries({
  cpu: { ...ON_BOTH, ...ON_CPU },
  wasm: ON_BOTH,
})) {
  for (const [name, [call, values]] of Object.entries(kernels)) {
    test(`${name} on ${backend} is replaced and put back`, async () => {
      assert.ok(await tf.setBackend(backend));
      const original = tf.getKernel(name, backend).kernelFunc;
      const rs = await init();
      await registerKernels(tf, rs);
      assert.notEqual(tf.getKernel(name, backend).kernelFunc, original);
      assert.deepEqual(elements(call()), values);
      assert.equal(rs.memory().numTensors, 0);

      unregisterKernels(tf);
      assert.equal(tf.getKernel(name, backend).kernelFunc, original);
      assert.deepEqual(elements(call()), values);
    });
  }
}

test('with an instance of its own, cpu gains NCHW and checks sparse indices', async () => {
  await tf.setBackend('cpu');
  const channelsFirst = () => tf.depthToSpace(iota(1, 4, 1, 2), 2, 'NCHW');
  await registerKernels(tf);
  await registerKernels(tf);
  assert.deepEqual(elements(channelsFirst()), [0, 2, 1, 3, 4, 6, 5, 7]);
  assert.throws(() => tf.sparse.sparseReshape([[2, 0]], [2, 3], [6]), Error);
  unregisterKernels(tf);
  assert.throws(channelsFirst, Error);
});
