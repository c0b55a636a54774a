import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { init } from 'restride';

import { checkEveryOp } from './support/seeded.js';

const rs = await init();
const valuesOf = (x) => Array.from(x.dataSync());

test('every op matches its definition, and leaks nothing', async () => {
  const fresh = await init();
  const checked = checkEveryOp(fresh, 'wasm', 60);
  const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(fresh));
  const others = methods.filter((name) => !checked.includes(name));
  assert.deepEqual(others, ['constructor', 'tensor', 'fromTexture', 'memory']);
  assert.equal(fresh.memory().numTensors, 0);
});

test('defaults are those of TensorFlow.js', async () => {
  const y = rs.depthToSpace([[[[1, 2, 3, 4, 5, 6, 7, 8]]]], 2);
  assert.deepEqual([y.dtype, y.shape], ['float32', [1, 2, 2, 2]]);
  assert.deepEqual(await y.data(), Float32Array.of(1, 2, 3, 4, 5, 6, 7, 8));
  assert.deepEqual(rs.expandDims([1, 2]).shape, [1, 2]);
});

test('arrays of every kind give their dtype and shape', () => {
  for (const [values, dtype, shape, expected] of [
    [7, 'float32', [], [7]],
    [[[], []], 'float32', [2, 0], []],
    [[true, false], 'bool', [2], [1, 0]],
    [[2n ** 60n + 1n], 'int64', [1], [2n ** 60n + 1n]],
    [[Int32Array.of(16777217), Int32Array.of(-1)], 'int32', [2, 1], [16777217, -1]],
    [Uint8ClampedArray.of(1, 2, 3).subarray(1), 'uint8', [2], [2, 3]],
    [runInNewContext('BigUint64Array.of(5n)'), 'uint64', [1], [5n]],
  ]) {
    const x = rs.tensor(values);
    assert.deepEqual([x.dtype, x.shape, valuesOf(x)], [dtype, shape, expected]);
  }
  assert.deepEqual(rs.tensor(Float32Array.of(3), [1], 'int32').dataSync(), Int32Array.of(3));
});

test('sparse indices are int64 when they need to be', () => {
  const sparse = (...call) => {
    const { outputIndices, outputShape } = rs.sparseReshape(...call);
    return [outputIndices.dataSync(), outputShape];
  };
  assert.deepEqual(sparse([[1, 2, 3]], [2, 3, 6], [9, -1]), [Int32Array.of(8, 1), [9, 4]]);
  assert.deepEqual(sparse([], [2, 3], [-1]), [Int32Array.of(), [6]]);
  const wide = [BigInt64Array.of(4899999999n), [4900000000]];
  assert.deepEqual(sparse([[69999, 69999]], [70000, 70000], [-1]), wide);
  assert.deepEqual(sparse([[4899999999]], [4900000000], [-1]), wide);
});

test('options fill out, convert and pad', () => {
  const frame = rs.tensor(new Float32Array(6), [2, 3]);
  const out = rs.slice(frame, 1, 1);
  const convert = { dtype: 'float32', scale: [0.5, 2], bias: 1, axis: -1 };
  const x = rs.tensor(Uint8Array.of(2, 4, 6, 8), [2, 2]);
  assert.equal(rs.rearrange(x, 'é c -> c é', {}, { out, convert }), out);
  assert.deepEqual(valuesOf(frame), [0, 2, 4, 0, 9, 17]);
  assert.deepEqual(valuesOf(rs.copy([1], { convert: { dtype: 'float16' } })), [0x3c00]);
  for (const [dtype, value] of [
    ['int64', -(2n ** 62n) - 1n],
    ['uint64', 2n ** 64n - 1n],
    ['float32', -0.5],
  ]) {
    const y = rs.spaceToBatch(rs.tensor([[1]], undefined, dtype), [2], [[1, 0]], value);
    assert.equal(valuesOf(y)[0], value);
  }
});

test('bad input is an Error that names the cause, and leaks nothing', async () => {
  const x = rs.tensor(new Float32Array(7), [1, 1, 1, 7]);
  const [gone, foreign] = [rs.tensor(1), (await init()).tensor(1)];
  gone.dispose();
  gone.dispose();
  const cycle = [];
  cycle.push(cycle);
  const before = rs.memory().numTensors;
  for (const [call, message] of [
    [() => rs.depthToSpace(x, 2), /7 channels do not divide by 4/],
    [() => rs.depthToSpace(x, 2 ** 32), /depth_to_space of \[1, 1, 1, 7\]/],
    [() => rs.depthToSpace(x, 1.5), /block must be an integer below 2\^53, not 1.5/],
    [() => rs.depthToSpace(x, '2'), /block must be an array, not "2"/],
    [() => rs.depthToSpace(x, 1, 'NWHC'), /NWHC/],
    [() => rs.rearrange([1, 2], 'a -> b'), /rearrange of \[2\]/],
    [() => rs.rearrange(x, 'a'.repeat(1e6)), /4096|4 KiB/],
    [() => rs.copy(x, { ouput: x }), /each key of options .* not "ouput"/],
    [() => rs.copy(x, { out: x }), /overlap/],
    [() => rs.copy(x, { convert: { dtype: 'bytes4' } }), /dtype must be one of/],
    [() => rs.spaceToBatch(x, [1], [[0]]), /must be a pair/],
    [() => rs.spaceToBatch(x, [1], [[0, 2 ** 27]]), /memory|allocate/],
    [() => rs.spaceToBatch(x, [1], [[0, 2 ** 30]]), /memory|allocate/],
    [() => rs.sparseReshape([[0], [5]], [4], [2, 2]), /entry 1/],
    [() => rs.sparseReshape([[0.5]], [4], [2, 2]), /a value of int32, not 0.5/],
    [() => rs.sparseReshape([[0, 0]], [2 ** 30, 2 ** 30], [-1]), /JavaScript cannot hold/],
    [() => rs.tensor([[1, 2], [3]]), /depth 1 must be of length 2, not \[3\]/],
    [() => rs.tensor([1, '2']), /not "2"/],
    [() => rs.tensor(cycle), /32 deep/],
    [() => rs.tensor([256], [1], 'uint8'), /a value of uint8, not 256/],
    [() => rs.tensor([1], [1], 'float16'), /Uint16Array/],
    [() => rs.tensor([1, 2, 3], [2, 2]), /\[2, 2\] has 4 elements, not 3/],
    [() => rs.tensor([1], Array(33).fill(1)), /32 axes/],
    [() => x.dataSync(new Int32Array(7)), /7 elements of float32/],
    [() => x.to('cuda'), /"wasm" or "webgl"/],
    [() => x.to('webgl'), /WebGL2 is not available/],
    [() => rs.copy(gone), /disposed/],
    [() => rs.copy(foreign), /another call of init/],
  ]) {
    assert.throws(
      call,
      (error) => error instanceof Error && message.test(error.message),
      `${call}`,
    );
  }
  assert.equal(rs.memory().numTensors, before);
  await assert.rejects(init({ gl: null }), /gl must be a WebGL2 context, not null/);
});

test('a view outlives its tensor, and memory may grow', () => {
  const x = rs.tensor([1, 2, 3]);
  const view = rs.flip(x);
  x.dispose();
  const large = rs.tensor(new Uint8Array(2 ** 25).fill(9));
  assert.deepEqual(valuesOf(view), [3, 2, 1]);
  assert.deepEqual(valuesOf(rs.slice(large, 0, -1)), [9]);
});

test('the garbage collector frees forgotten tensors', async () => {
  setFlagsFromString('--expose-gc');
  const fresh = await init();
  fresh.tensor([1]);
  assert.equal(fresh.memory().numTensors, 1);
  for (let tries = 0; tries < 50 && fresh.memory().numTensors > 0; ++tries) {
    await new Promise((resolve) => setTimeout(resolve));
    runInNewContext('gc()');
  }
  assert.equal(fresh.memory().numTensors, 0);
});
