import '@tensorflow/tfjs-backend-webgl';
import * as tf from '@tensorflow/tfjs-core';
import { init } from 'restride';

import { brief, checkEqual, medians } from './timing.js';

const FRAME = [1, 360, 640, 12];

await tf.setBackend('webgl');
const { gl } = tf.backend().gpgpu;
const rs = await init({ gl });
const values = Float32Array.from({ length: tf.util.sizeFromShape(FRAME) }, Math.random);
const input = tf.tensor(values, FRAME);
const x = rs.tensor(values, FRAME).to('webgl');
checkEqual(rs.depthToSpace(x, 2).dataSync(), tf.depthToSpace(input, 2).dataSync());

// Reading back the last draw waits for those before it.
const marker = rs.tensor([0]).to('webgl');
const finished = (work) => () => {
  work().dispose();
  rs.copy(marker).dataSync();
};
const calls = [() => tf.depthToSpace(input, 2), () => rs.depthToSpace(x, 2)];
const [theirs, ours] = medians(calls.map(finished), { rounds: 7 });

const info = gl.getExtension('WEBGL_debug_renderer_info');
console.log(`depthToSpace of [${FRAME}] on ${gl.getParameter(info.UNMASKED_RENDERER_WEBGL)}`);
console.log(`TensorFlow.js's webgl back end: ${brief(theirs)} ms; restride: ${brief(ours)} ms`);
