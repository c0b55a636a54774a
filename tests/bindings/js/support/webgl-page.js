// The globals of the page that webgl.test.js drives.
import '@tensorflow/tfjs-backend-webgl';
import * as tf from '@tensorflow/tfjs-core';
import { init } from 'restride';

import { checkChains, checkEveryOp } from './seeded.js';

const newContext = () => document.createElement('canvas').getContext('webgl2');

const nextEvent = (gl, type) =>
  new Promise((resolve) =>
    gl.canvas.addEventListener(type, (event) => (event.preventDefault(), setTimeout(resolve))),
  );

async function messageOf(work) {
  try {
    await work();
    return 'nothing was thrown';
  } catch (error) {
    return error.message;
  }
}

/** How often `work` calls each method of the context. */
async function countCalls(gl, work) {
  const calls = {};
  const methods = [];
  for (const name in gl) if (typeof gl[name] === 'function') methods.push([name, gl[name]]);
  for (const [name, method] of methods) {
    gl[name] = (...values) => {
      calls[name] = (calls[name] ?? 0) + 1;
      return method.apply(gl, values);
    };
  }
  await work();
  for (const [name] of methods) delete gl[name];
  return calls;
}

function startTransformFeedback(gl) {
  const program = gl.createProgram();
  for (const [stage, source] of [
    [gl.VERTEX_SHADER, 'out float v; void main() { v = 1.0; }'],
    [gl.FRAGMENT_SHADER, 'void main() {}'],
  ]) {
    const shader = gl.createShader(stage);
    gl.shaderSource(shader, `#version 300 es\n${source}`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.transformFeedbackVaryings(program, ['v'], gl.SEPARATE_ATTRIBS);
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, 0, gl.createBuffer());
  gl.bufferData(gl.TRANSFORM_FEEDBACK_BUFFER, 64, gl.STATIC_DRAW);
  gl.beginTransformFeedback(gl.POINTS);
}

function setUnusualState(gl) {
  const features = `BLEND CULL_FACE DEPTH_TEST DITHER POLYGON_OFFSET_FILL RASTERIZER_DISCARD
    SAMPLE_ALPHA_TO_COVERAGE SAMPLE_COVERAGE SCISSOR_TEST STENCIL_TEST`;
  for (const name of features.split(/\s+/)) gl.enable(gl[name]);
  gl.blendFunc(gl.ZERO, gl.ZERO);
  gl.cullFace(gl.FRONT_AND_BACK);
  gl.depthFunc(gl.NEVER);
  gl.stencilFunc(gl.NEVER, 0, 0);
  gl.sampleCoverage(0, false);
  gl.scissor(0, 0, 0, 0);
  gl.viewport(1, 2, 3, 4);
  gl.colorMask(false, true, false, true);
  for (const name in gl) {
    if (/PACK_(ROW|SKIP|IMAGE|FLIP|PREMULTIPLY)/.test(name)) gl.pixelStorei(gl[name], 1);
    if (/PACK_ALIGNMENT/.test(name)) gl.pixelStorei(gl[name], 8);
  }
  gl.bindBuffer(gl.PIXEL_PACK_BUFFER, gl.createBuffer());
  gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, gl.createBuffer());
  gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, gl.createFramebuffer());
  gl.bindFramebuffer(gl.READ_FRAMEBUFFER, gl.createFramebuffer());
  gl.bindVertexArray(gl.createVertexArray());
  gl.enableVertexAttribArray(0);
  for (const unit of [0, 1, 2, 3]) {
    gl.activeTexture(gl.TEXTURE0 + unit);
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.bindSampler(unit, gl.createSampler());
  }
  startTransformFeedback(gl);
}

const objects = [];

/** Every parameter that the context will tell, as text. */
function describeState(gl) {
  const describe = (value) => {
    if (!value?.constructor.name.startsWith('WebGL')) return String(value);
    if (!objects.includes(value)) objects.push(value);
    return `object ${objects.indexOf(value)}`;
  };
  const state = {};
  for (const name in gl) {
    if (/^[A-Z]/.test(name)) state[name] = describe(gl.getParameter(gl[name]));
  }
  const active = gl.getParameter(gl.ACTIVE_TEXTURE);
  for (const unit of [0, 1, 2, 3]) {
    gl.activeTexture(gl.TEXTURE0 + unit);
    state[unit] = [gl.TEXTURE_BINDING_2D, gl.SAMPLER_BINDING].map((binding) =>
      describe(gl.getParameter(binding)),
    );
  }
  gl.activeTexture(active);
  while (gl.getError() !== gl.NO_ERROR); // Most constants are not parameters.
  return state;
}

Object.assign(globalThis, {
  init,
  tf,
  checkChains,
  checkEveryOp,
  newContext,
  messageOf,
  countCalls,
});
Object.assign(globalThis, { nextEvent, setUnusualState, describeState });
