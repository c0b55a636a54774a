// Makes TensorFlow.js's specs run on one back end with our kernels, and counts their use.
/* global beforeAll, afterAll, expect */
import '@tensorflow/tfjs-backend-cpu';
import { setWasmPaths } from '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import { setTestEnvs } from '@tensorflow/tfjs-core/dist/jasmine_util';
import '@tensorflow/tfjs-core/dist/public/chained_ops/register_all_chained_ops';
import '@tensorflow/tfjs-core/dist/register_all_gradients';
import { init } from 'restride';
import { registerKernels } from 'restride/tfjs';

import { REPLACED } from '../../../../bindings/js/dist/tfjs-kernels.js';

const { BACKEND, WASM_FOLDER } = process.env;
setWasmPaths(WASM_FOLDER);
setTestEnvs([{ name: BACKEND, backendName: BACKEND, flags: {}, isDataSync: true }]);

const used = new Set();
const OPS = 'batchToSpace concatenate depthToSpace pad repeat spaceToBatch stack'.split(' ');
if (BACKEND === 'cpu') OPS.push('permute', 'sparseReshape');

// The specs' tensors are so small that they would otherwise go to the original kernels.
for (const name in REPLACED[BACKEND]) REPLACED[BACKEND][name] = () => true;

beforeAll(async () => {
  const rs = await init();
  for (const name of OPS) {
    const op = rs[name].bind(rs);
    rs[name] = (...values) => {
      const result = op(...values);
      used.add(name);
      return result;
    };
  }
  await registerKernels(tf, rs);
});

afterAll(() => expect(used).toEqual(new Set(OPS)));
