import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';

import { init } from 'restride';

import { ALL_OPS, checkEveryOp } from './support/seeded.js';

const rs = await init();
const valuesOf = (x) => Array.from(x.dataSync());

test("every op of the core's table is a method that matches its definition", async () => {
  const fresh = await init();
  const others = ['tensor', 'fromTexture', 'tidy', 'memory', 'fuse', 'Convert'];
  assert.deepEqual(new Set(Object.keys(fresh)), new Set([...ALL_OPS, ...others]));
  checkEveryOp(fresh, 'wasm', 30);
  assert.equal(fresh.memory().numTensors, 0);
});

test('known answers, with the arguments that may be left out', () => {
  const x = rs.tensor([0, 1, 2, 3, 4, 5], [2, 3]);
  const padded = (mode) => rs.pad([1, 2, 3], [[4, 1]], mode);
  for (const [y, shape, values] of [
    [padded(), [8], [0, 0, 0, 0, 1, 2, 3, 0]],
    [padded('reflect'), [8], [1, 2, 3, 2, 1, 2, 3, 2]],
    [padded('symmetric'), [8], [3, 3, 2, 1, 1, 2, 3, 3]],
    [padded('wrap'), [8], [3, 1, 2, 3, 1, 2, 3, 1]],
    [padded('edge'), [8], [1, 1, 1, 1, 1, 2, 3, 3]],
    [rs.roll(x, 1), [2, 3], [5, 0, 1, 2, 3, 4]],
    [rs.roll(x, -4, 1), [2, 3], [1, 2, 0, 4, 5, 3]],
    [rs.repeat([1, 2], 'w -> (w 2)'), [4], [1, 1, 2, 2]],
    [rs.windows([0, 1, 2, 3, 4, 5, 6, 7], 3, 2), [3, 3], [0, 1, 2, 2, 3, 4, 4, 5, 6]],
    [rs.windows([1, 2, 3], 2), [2, 2], [1, 2, 2, 3]],
    [rs.concatenate([[1, 2], [], Float32Array.of(3)]), [3], [1, 2, 3]],
    [rs.stack([1, 2]), [2], [1, 2]],
    [rs.rearrange([rs.tensor([1, 2]), [3, 4]], 'b w -> (w b)'), [4], [1, 3, 2, 4]],
    [
      rs.pad(
        [[1, 2]],
        [
          [1, 0],
          [0, 0],
        ],
        'constant',
        Uint8Array.of(8, 9),
      ),
      [2, 2],
      [8, 9, 1, 2],
    ],
    [rs.take(x, [[1, -2]]), [1, 2, 3], [3, 4, 5, 0, 1, 2]],
    [rs.take(x, -1, 1), [2], [2, 5]],
    [rs.take(x, [], 1), [2, 0], []],
    [rs.take([5, 6, 7], BigInt64Array.of(1n, -1n), 0, 0), [2], [6, 0]],
    [rs.quantize([0.5, 1.5, 2.5, 3.5], 1, 'int8', undefined, 1), [4], [1, 3, 3, 5]],
    [rs.dequantize(Int8Array.of(1, 2, 3), [0.1, 2], 'float64', [2]), [3], [0.1, 0.2, 6]],
  ]) {
    assert.deepEqual([y.shape, valuesOf(y)], [shape, values]);
  }
});

test('split and unstack give views', () => {
  const x = rs.tensor([0, 1, 2, 3, 4, 5]);
  assert.deepEqual(rs.split(x, [1, 0, -1]).map(valuesOf), [[0], [], [1, 2, 3, 4, 5]]);
  assert.equal(rs.split(new Uint8Array(40), Array(40).fill(1)).length, 40);
  rs.copy([7, 8], { out: rs.split(x, { parts: 3 })[1] });
  assert.deepEqual(rs.unstack(rs.reshape(x, [3, 2]), 1).map(valuesOf), [
    [0, 7, 4],
    [1, 8, 5],
  ]);
});

test('a conversion rounds once, and keeps the digits of its scale', () => {
  const as = (x, convert) => valuesOf(rs.copy(x, { convert }));
  assert.deepEqual(as(Float64Array.of(1 + 2 ** -11 + 2 ** -40), { dtype: 'float16' }), [0x3c01]);
  assert.deepEqual(as(Float64Array.of(2.5000000001), { dtype: 'int16' }), [3]);
  assert.deepEqual(as([2n ** 40n, 16777217n], { dtype: 'int32' }), [2 ** 31 - 1, 16777217]);
  assert.deepEqual(as(Uint8Array.of(1), { dtype: 'float64', scale: 1 / 255 }), [1 / 255]);
  const normalized = rs.Convert.normalize('float64', [1, 2], Float32Array.of(2, 8), -1);
  assert.deepEqual(as([[5, 5]], normalized), [2, 0.375]);
  assert.deepEqual(as([5], rs.Convert.normalize('float32', 1, 2)), [2]);
});

test('every dtype that convert reads or writes has its typed array', () => {
  const as = (x, dtype) => rs.copy(x, { convert: { dtype } }).dataSync();
  const bytes = (dtype, ...bits) => rs.tensor(Uint8Array.from(bits), undefined, dtype);
  assert.deepEqual(
    as(Float64Array.of(0.5, 1.5, 300, NaN), 'uint8'),
    Uint8ClampedArray.of(0, 2, 255, 0),
  );
  assert.deepEqual(as([-1, 2 ** 32], 'uint32'), Uint32Array.of(0, 2 ** 32 - 1));
  assert.deepEqual(as([2 ** 63], 'uint64'), BigUint64Array.of(2n ** 63n));
  assert.deepEqual(as([1, -1000], 'float8_e4m3fn'), Uint8Array.of(0x38, 0xfe));
  assert.deepEqual(as([-(2n ** 40n)], 'float32'), Float32Array.of(-(2 ** 40)));
  assert.deepEqual(as([2.5, -1e30], 'int32'), Int32Array.of(2, -(2 ** 31)));
  assert.deepEqual(as([2 ** 40, 1e30], 'int64'), BigInt64Array.of(2n ** 40n, 2n ** 63n - 1n));
  assert.deepEqual(as(Int16Array.of(-3), 'float64'), Float64Array.of(-3));
  assert.deepEqual(as(bytes('bool', 0, 1, 2), 'int8'), Int8Array.of(0, 1, 1));
  assert.deepEqual(as(bytes('float8_e4m3fn', 0x38, 0xfe), 'float32'), Float32Array.of(1, -448));
  assert.deepEqual(as(bytes('float8_e5m2', 0x3c, 0x7c), 'float32'), Float32Array.of(1, Infinity));
  assert.deepEqual(rs.flip(bytes('float8_e5m2', 1, 2)).dataSync(), Uint8Array.of(2, 1));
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
});

test('a typed array becomes another dtype exactly, or rounds to a float', () => {
  const as = (values, dtype) => valuesOf(rs.tensor(values, undefined, dtype));
  assert.deepEqual(as(Int32Array.of(-3, 16777217), 'float32'), [-3, 16777216]);
  assert.deepEqual(as(Float32Array.of(3), 'int32'), [3]);
  assert.deepEqual(as(Uint16Array.of(65535), 'int32'), [65535]);
  assert.deepEqual(as(Uint8Array.of(), 'uint32'), []);
  assert.deepEqual(as(Int8Array.of(-3), 'int64'), [-3n]);
  assert.deepEqual(as(BigInt64Array.of(3n), 'uint64'), [3n]);
  assert.deepEqual(as(BigInt64Array.of(-3n), 'float64'), [-3]);
  for (const [values, dtype] of [
    [Float32Array.of(0.5), 'int32'],
    [Float32Array.of(NaN), 'int64'],
    [Int32Array.of(256), 'uint8'],
    [Int32Array.of(2), 'bool'],
    [Int8Array.of(-1), 'uint16'],
    [Uint16Array.of(65535), 'int16'],
    [BigInt64Array.of(-1n), 'uint64'],
  ]) {
    assert.throws(() => as(values, dtype), new RegExp(`a value of ${dtype}, not ${values}`));
  }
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

test('the option copy, and null for what is left out', () => {
  const x = rs.tensor([0, 1, 2, 3], [2, 2]);
  const none = { out: null, convert: null, copy: null, checkIndices: null };
  const results = [{ copy: true }, { copy: false }, none].map((given) => rs.reshape(x, [4], given));
  rs.copy(rs.broadcastTo(7, [2, 2]), { out: x });
  assert.deepEqual(
    results.map((y) => valuesOf(y)[0]),
    [0, 7, 7],
  );
  assert.deepEqual(valuesOf(rs.slice([1, 2, 3], 0, null, null, 2)), [1, 3]);
});

test('a sparse op fills out, and data fills into', async () => {
  const out = rs.tensor(new BigInt64Array(2), [1, 2]);
  const options = { out, checkIndices: false };
  assert.equal(rs.sparseReshape([[1, 2, 3]], [2, 3, 6], [9, -1], options).outputIndices, out);
  const into = new BigInt64Array(2);
  assert.equal(await out.data(into), into);
  assert.deepEqual(into, BigInt64Array.of(8n, 1n));
});

test('no op takes an argument past its last, and no view takes options', () => {
  const x = rs.tensor([1, 2]);
  for (const name of ALL_OPS) {
    const call = () => rs[name](...Array(6), {});
    assert.throws(call, new RegExp(`^TypeError: ${name} takes at most \\d arguments, not 7`));
  }
  for (const [name, ...args] of [
    ...['expandDims', 'squeeze', 'flip', 'unstack'].map((name) => [name, 0]),
    ...[
      ['permute', [0]],
      ['broadcastTo', [2]],
      ['slice', 0, 0, 1, 1],
      ['windows', 1, 1, 0],
      ['split', [2], 0],
    ],
  ]) {
    assert.throws(() => rs[name](x, ...args, {}), new RegExp(`at most ${args.length + 1} `), name);
  }
  assert.deepEqual(valuesOf(rs.flip([1, 2], 0, undefined)), [2, 1]);
});

test('what would be ignored is a TypeError, and nothing is written', async () => {
  const [x, out] = [rs.tensor([1, 2]), rs.tensor([7, 7])];
  for (const [call, message] of [
    [() => rs.flip(x, 0, { out }), /flip takes at most 2 arguments, not 3/],
    [() => rs.permute(x, [0], { convert: { dtype: 'uint8' } }), /permute takes at most 2/],
    [() => rs.flip(x, { out }), /axes must be an array, not { out }/],
    [() => rs.rearrange(x, 'a -> a', { out }), /the size of out must be an integer/],
    [() => rs.rearrange(x, 'a -> a', new Map([['a', 3]])), /sizes must be an object/],
    [() => rs.copy(x, new Map([['out', out]])), /options must be an object/],
    [() => rs.copy(x, { convert: { dtype: 'uint8', mean: 1 } }), /not "mean"/],
    [() => rs.tensor([1], [1], 'uint8', 'webgl'), /tensor takes at most 3/],
    [() => rs.fuse((y) => y, { out }), /fuse takes at most 1 argument,/],
    [() => rs.fromTexture({ width: 1, height: 1, channels: 'R' }, [1]), /not "channels"/],
    [() => x.to('wasm', { out }), /to takes at most 1/],
    [() => x.dataSync(new Float32Array(2), 1), /dataSync takes at most 1/],
    [() => x.data(new Float32Array(2), 1), /data takes at most 1/],
    [() => x.toTexture({ width: 1 }), /toTexture takes at most 0/],
    [() => init({ context: null }), /each key of options must be one of gl/],
    [() => init({}, {}), /init takes at most 1/],
  ]) {
    await assert.rejects(async () => call(), { name: 'TypeError', message }, `${call}`);
  }
  assert.deepEqual(valuesOf(out), [7, 7]);
});

test('bad input is an Error that names the cause, and leaks nothing', async () => {
  const x = rs.tensor(new Float32Array(7), [1, 1, 1, 7]);
  const [gone, foreign] = [rs.tensor(1), (await init()).tensor(1)];
  const readOnly = rs.flip(rs.broadcastTo(0, [1]));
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
    [() => rs.copy(x, { copy: false }), /only rearrange, reshape and flatten/],
    [() => rs.sparseReshape([[0]], [1], [1], { convert: { dtype: 'int8' } }), /be converted/],
    [() => rs.copy(x, { convert: { dtype: 'bytes4' } }), /dtype must be one of/],
    [() => rs.spaceToBatch(x, [1], [[0]]), /must be a pair/],
    [() => rs.spaceToBatch(x, [1], [[0, 2 ** 27]]), /memory|allocate/],
    [() => rs.spaceToBatch(x, [1], [[0, 2 ** 30]]), /memory|allocate/],
    [() => rs.pad(x), /margins must be an array, not undefined/],
    [() => rs.pad([1], [[0, -1]]), /pad of \[1\] .* may not be negative/],
    [() => rs.pad([1], [[0, 1]], 'mirror'), /'mirror'/],
    [() => rs.stack(x), /xs must be an array of tensors/],
    [() => rs.stack([]), /the list is empty/],
    [() => rs.stack([[1], [2], ['3']]), /not "3"/],
    [() => rs.concatenate([[1], [2n]]), /input 1 has dtype int64, but input 0 has float32/],
    [() => rs.concatenate([x, foreign]), /another call of init/],
    [() => rs.flip([x, x]), /one tensor, not a list/],
    [() => rs.sparseReshape([x], [1], [1]), /not a list/],
    [() => rs.copy([1], { out: readOnly }), /out is read-only/],
    [() => rs.broadcastTo([1], [2 ** 52, 2 ** 52]), /broadcast_to of \[1\]/],
    [() => rs.copy([1], { convert: { dtype: 'bool' } }), /cannot convert to bool/],
    [() => rs.split([1, 2], 2), /sizes must be an array, or { parts }/],
    [() => rs.split([1, 2]), /either the sizes or the number of parts/],
    [() => rs.split([1, 2], { parts: 3 }), /does not divide into 3 parts/],
    [() => rs.split([1, 2], { parts: 2, axis: 0 }), /not "axis"/],
    [() => rs.split([1, 2], [2, 5]), /add up to 7/],
    [() => rs.take([1, 2], [0, 2]), /index 2, number 1 of the indices/],
    [() => rs.take([1, 2], [0.5]), /must be integers, not float64/],
    [() => rs.take([1, 2], 0.5), /must be integers/],
    [() => rs.take([1, 2], [true]), /must be integers, not bool/],
    [() => rs.take([1, 2]), /indices must be a tensor, an array or a number, not undefined/],
    [() => rs.take([1, 2], [0], 'first'), /axis must be an integer/],
    [() => rs.take([1, 2], gone), /disposed/],
    [() => rs.quantize([1], 1, 'float32'), /neither an integer nor a float8/],
    [() => rs.dequantize([1, 2, 3], [1, 2], 'float32', [1]), /the scale has shape \[2\]/],
    [
      () =>
        rs.pad(
          [[1, 2]],
          [
            [1, 0],
            [0, 0],
          ],
          'constant',
          [1, 2, 3],
        ),
      /value has 3 numbers/,
    ],
    [() => rs.Convert.normalize('float32', [1, 2], [1, 2, 3]), /2 means for 3 deviations/],
    [() => rs.Convert.normalize('float32', 1), /std must be an array, not undefined/],
    [() => rs.tensor([1], [1], 'float8_e4m3fn'), /bits in a Uint8Array/],
    [() => rs.sparseReshape([[0], [5]], [4], [2, 2]), /entry 1/],
    [() => rs.sparseReshape([[0.5]], [4], [2, 2]), /float64/],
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
