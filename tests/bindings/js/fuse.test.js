import assert from 'node:assert/strict';
import { test } from 'node:test';

import { init } from 'restride';

import { checkChains } from './support/seeded.js';

const rs = await init();
const valuesOf = (x) => Array.from(x.dataSync());
const iota = (...shape) =>
  rs.tensor(Uint8Array.from(Array(shape.reduce((a, b) => a * b)).keys()), shape);

test('random chains match the oracle, fused and unfused, and leak nothing', async () => {
  const fresh = await init();
  checkChains(fresh, 'wasm', 600);
  assert.equal(fresh.memory().numTensors, 0);
});

test('a padding value that comes before a conversion is converted', () => {
  const convert = { dtype: 'float32', scale: 0.5 };
  const fused = rs.fuse((x) => rs.copy(rs.pad(x, [[1, 0]], 'constant', 114), { convert }));
  assert.deepEqual(fused(iota(1)).dataSync(), Float32Array.of(57, 0));
});

test('the result is fresh, even where the function gives a view or its argument', () => {
  for (const work of [(x) => x, (x) => rs.broadcastTo(x, [3])]) {
    const x = iota(3);
    const y = rs.fuse(work)(x);
    rs.copy(Uint8Array.of(7, 8, 9), { out: y });
    assert.deepEqual([...valuesOf(x), ...valuesOf(y)], [0, 1, 2, 7, 8, 9]);
  }
});

test('tensors become stand-ins, in lists too, and plain values arrive as they are', () => {
  const sizes = { out: 2 };
  const fused = rs.fuse((crops, text, given) => {
    const [[x, start]] = crops;
    assert.deepEqual([x.shape, x.ndim, x.dtype, start], [[2, 3], 2, 'uint8', 1]);
    assert.equal(given, sizes);
    return rs.rearrange(
      crops.map(([image, left]) => rs.slice(image, 1, left, left + 2)),
      text,
      given,
    );
  });
  const x = iota(2, 3);
  const y = fused(
    [
      [x, 1],
      [x, 0],
    ],
    'b h out -> (out h b)',
    sizes,
  );
  assert.deepEqual(valuesOf(y), [1, 0, 4, 3, 2, 1, 5, 4]);
});

test('a function is traced once for each description of its arguments', () => {
  let traces = 0;
  const fused = rs.fuse((x, value) => (++traces, void value, Array.isArray(x) ? x[0] : x));
  const plain = [0, -0, 0n, '0', NaN, null, undefined, 'null', true, [0], [[0]], [0, 0], ['0,0']];
  plain.push(Float32Array.of(0), Int32Array.of(0), {}, [], { a: 0 }, { b: 0 }, [['a', 0]]);
  const calls = () => [
    [iota(2, 2)],
    [iota(4)],
    [rs.flip(iota(4))],
    [rs.tensor([1, 2, 3, 4])],
    [[iota(4)]],
    [iota(4), iota(4)],
    [iota(4), { out: iota(4) }],
    [iota(4), { out: rs.flip(iota(4)) }],
    ...plain.map((value) => [iota(4), structuredClone(value)]),
  ];
  for (const args of [...calls(), ...calls(), [iota(4), { out: undefined }]]) fused(...args);
  assert.equal(traces, calls().length);
});

test('a kept plan reads the tensors of each call, and belongs to one function', () => {
  const [left, right] = [-1, 1].map((shift) => rs.fuse((x) => rs.roll(x, shift)));
  const x = iota(6);
  assert.deepEqual(valuesOf(left(rs.slice(x, 0, 0, 3))), [1, 2, 0]);
  assert.deepEqual(valuesOf(left(rs.slice(x, 0, 3))), [4, 5, 3]);
  assert.deepEqual(valuesOf(right(rs.slice(x, 0, 3))), [5, 3, 4]);
});

test('out is filled and returned', () => {
  const frame = rs.tensor(new Uint8Array(6));
  const out = rs.slice(frame, 0, 1, undefined, 2);
  assert.equal(rs.fuse((x) => rs.flip(x))(iota(3), { out }), out);
  assert.deepEqual(valuesOf(frame), [0, 2, 0, 1, 0, 0]);
});

test('a last object is for the function, which may not ignore it', () => {
  const options = { convert: { dtype: 'float32', scale: 2 } };
  for (const work of [
    (x, given) => rs.copy(x, given),
    (x, given = {}) => rs.copy(x, given),
    (...args) => rs.copy(args[0], { ...args[1] }),
    rs.fuse((x, { convert }) => rs.copy(x, { convert })),
  ]) {
    assert.deepEqual(rs.fuse(work)(iota(2), options).dataSync(), Float32Array.of(0, 2));
  }
  const flipped = rs.fuse((x) => rs.flip(x));
  for (const call of [
    () => flipped(iota(2), options),
    () => flipped(iota(2), { ...options, out: undefined }),
    () => flipped.explain(iota(2), options),
    () => rs.fuse((x) => flipped(x, options))(iota(2)),
  ]) {
    assert.throws(call, /the function ignores { convert }/);
  }
  assert.deepEqual(valuesOf(flipped(iota(2), {})), [1, 0]);
});

test('a fused function inside another becomes part of its one pass', () => {
  const turn = rs.fuse((x) => rs.rearrange(x, 'a b -> b a'));
  const both = rs.fuse((x) => turn(rs.flip(x, 0)));
  assert.deepEqual(valuesOf(both(iota(2, 3))), [3, 0, 4, 1, 5, 2]);
  assert.doesNotMatch(both.explain(iota(2, 3)), /temporary/);
});

test('explain names the passes and their reasons, and runs nothing', () => {
  const half = { convert: { dtype: 'float16', scale: 0.1 } };
  const fused = rs.fuse((x) => rs.copy(rs.copy(x, half), { convert: { dtype: 'uint8' } }));
  const out = iota(100);
  assert.match(fused.explain(iota(100), { out }), /pass 1 of 2.*because.*\n[^]*pass 2 of 2/);
  assert.equal(valuesOf(out)[99], 99);
});

test('thousands of inputs make one call', () => {
  const xs = Array.from({ length: 3000 }, (_, i) => rs.tensor(Int32Array.of(i, -i)));
  const y = rs.fuse((list) => rs.slice(rs.stack(list, 1), 0, 0, 1))(xs);
  assert.deepEqual(valuesOf(y), [...xs.keys()]);
});

test('misuse is an Error that names the cause, and leaks nothing', async () => {
  const [x, other, floats] = [iota(2, 3), iota(2, 3), rs.tensor([1])];
  const foreign = (await init()).tensor(1);
  const same = rs.fuse((y) => y);
  const inside = (work) => () => rs.fuse(work)(x);
  let kept, pending;
  rs.fuse((y) => ((pending = y.data()), (kept = y)))(x).dispose();
  await assert.rejects(pending, /stand-in of fuse has no data/);
  const cycle = [];
  cycle.push(cycle);
  const before = rs.memory().numTensors;
  for (const [call, message] of [
    [inside((y) => y.dataSync()), /stand-in of fuse has no data/],
    [inside((y) => y.to('wasm')), /stand-in of fuse has no data/],
    [inside((y) => y.toTexture()), /stand-in of fuse has no data/],
    [inside((y) => rs.sparseReshape(y, [9, 9, 9], [-1])), /no dense op/],
    [inside((y) => rs.stack([y, other])), /stack: .* \[2, 3\] does not come from an argument/],
    [inside(() => rs.flip([1, 2])), /flip: .* \[2\] does not come from an argument/],
    [inside(() => same(other)), /one tensor that comes from an argument/],
    [inside((y) => rs.copy(y, { out: other })), /takes no out/],
    [inside((y) => same(y, { out: other })), /takes no out/],
    [inside((y) => same.explain(y)), /no plan to explain/],
    [inside((y) => rs.pad(y, [[1, 1]])), /pad of \[2, 3\].* 1 pairs of margins for 2 axes/],
    [inside((y) => [y, y]), /result must be one tensor/],
    [inside((y) => y * 2), /result must be one tensor .* not NaN/],
    [inside(async (y) => y), /result must be one tensor .* not \[object Promise\]/],
    [inside(() => assert.fail('my own')), /my own/],
    [inside(() => kept), /kept after its function had returned/],
    [() => rs.flip(kept), /kept after its function had returned/],
    [() => same(kept), /kept after its function had returned/],
    [() => rs.fuse('flip'), /must be a function, not "flip"/],
    [() => same([1, 2]), /no argument is or holds a tensor/],
    [() => same(x, () => 1), /a tensor, a list or a plain value/],
    [() => same(x, new Map()), /a tensor, a list or a plain value, not \[object Map\]/],
    [() => same(x, cycle), /32 deep/],
    [() => same(x, { out: other, copy: true }), /no object may hold a tensor/],
    [() => same(x, { out: new Uint8Array(6) }), /out must be a tensor/],
    [() => same(x, { out: floats }), /out has shape \[1\], not \[2, 3\]/],
    [() => same(x, { out: x }), /out overlaps/],
    [() => same(foreign), /another call of init/],
  ]) {
    assert.throws(call, (error) => message.test(error.message), `${call}`);
  }
  assert.equal(rs.memory().numTensors, before);
  assert.deepEqual(valuesOf(same(x)), valuesOf(other));
});
