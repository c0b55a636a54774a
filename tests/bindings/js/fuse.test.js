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

test('tensors may lie in lists, and plain values arrive as they are', () => {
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

test('each call sees the present values of closures, objects and random numbers', () => {
  let [start, colour, offsets] = [0, 0, rs.tensor([0], [1], 'int32')];
  const source = {
    state: 0,
    next() {
      return (this.state = (5 * this.state + 3) % 7);
    },
  };
  const crop = (x, random, queue) => {
    const rolled = rs.roll(rs.slice(x, 0, start), random.next());
    return rs.concatenate([
      rs.pad(rolled, [[1, 0]], 'constant', colour),
      rs.take(queue.shift(), offsets),
    ]);
  };
  const results = [crop, rs.fuse(crop)].map((work) => {
    const [random, queue] = [{ ...source }, [4, 8, 5, 7, 6].map((size) => rs.flip(iota(size)))];
    return [0, 1, 1, 2, 0].map((i) => {
      [start, colour, offsets] = [i, 10 * i, rs.tensor([i], [1], 'int32')];
      return valuesOf(work(iota(9), random, queue));
    });
  });
  assert.deepEqual(results[1], results[0]);
  assert.equal(new Set(results[0].map(String)).size, 5);
});

test('it works as a method', () => {
  const roller = {
    shift: 1,
    roll: rs.fuse(function (x) {
      return rs.roll(x, this.shift);
    }),
  };
  assert.deepEqual(valuesOf(roller.roll(iota(3))), [2, 0, 1]);
  roller.shift = 2;
  assert.deepEqual(valuesOf(roller.roll(iota(3))), [1, 2, 0]);
  assert.deepEqual(valuesOf(roller.roll.plan.call(roller, iota(3))(iota(3))), [1, 2, 0]);
  assert.throws(() => roller.roll.plan(iota(3)), /undefined \(reading 'shift'\)/);
});

test('an op inside reads an array or a tensor as it was at that op', () => {
  const before = rs.memory().numTensors;
  let cached;
  const fused = rs.fuse((values) => {
    const first = rs.flip(values);
    values.fill(9);
    const second = rs.tidy(() => rs.flip(rs.tensor(values)));
    return rs.concatenate([first, second, (cached ??= rs.tensor([5]))]);
  });
  for (let call = 0; call < 2; ++call) {
    const y = fused([1, 2]);
    assert.deepEqual(valuesOf(y), [2, 1, 9, 9, 5]);
    y.dispose();
  }
  assert.equal(rs.memory().numTensors, before + 1);
});

test('several results keep their form, and out has that form', () => {
  const fused = rs.fuse((x) => {
    const [q, ...rest] = rs.split(x, [2, 1, 1]);
    return { q, rest, again: q };
  });
  const { q, rest, again } = fused(iota(4));
  rs.copy(Uint8Array.of(7, 7), { out: again });
  assert.deepEqual([q, ...rest, again].map(valuesOf), [[0, 1], [2], [3], [7, 7]]);
  assert.doesNotMatch(fused.explain(iota(4)), /temporary/);

  const bytes = new Uint8Array(4).fill(9);
  const out = { again: bytes.subarray(2), rest: [bytes.subarray(1, 2), rest[0]], q: again };
  for (const [wrong, message] of [
    [{ ...out, again: bytes.subarray(0, 2) }, /two arrays of out overlap/],
    [{ ...out, again }, /out . overlaps out ./],
    [{ ...out, again: bytes }, /out must be a typed array for 2 elements of uint8/],
    [{ ...out, rest: [rest[0]] }, /out\[rest\] must be a list of 2/],
    [{ ...out, more: q }, /out must be { q, rest, again }/],
    [{ q: again, rest: out.rest, other: q }, /out must be a typed array/],
    [q, /out must be { q, rest, again }/],
  ]) {
    assert.throws(() => fused(iota(4), { out: wrong }), message);
    assert.deepEqual([...bytes, ...valuesOf(again)], [9, 9, 9, 9, 7, 7]);
  }
  assert.equal(fused(iota(4), { out }), out);
  assert.deepEqual([...bytes, ...valuesOf(again), ...valuesOf(rest[0])], [9, 2, 0, 1, 0, 1, 3]);
});

test('plan traces once, and runs on other elements', () => {
  let [traces, shift] = [0, 1];
  const tail = iota(1);
  const fused = rs.fuse((x, { indices, axis }, y) => {
    ++traces;
    return rs.concatenate([rs.roll(rs.take(x, indices, axis), shift), y, tail]);
  });
  const [dummy, indices] = [iota(3), Int32Array.of(0, 0)];
  const run = rs.tidy(() => fused.plan(dummy, { indices, axis: 0 }, dummy));
  shift = 0;
  tail.dispose();
  indices.set([2, 1]);
  const args = [Uint8Array.of(5, 6, 7), { axis: 0, indices }, iota(3)];
  assert.deepEqual(valuesOf(run(...args)), [6, 7, 0, 1, 2, 0]);
  const out = new Uint8Array(6);
  assert.equal(run(...args, { out }), out);
  for (const [call, message] of [
    [() => run(...args.with(0, iota(4))), /input 0 has shape \[4\], not \[3\]/],
    [() => run(...args.with(1, { indices, axis: -1 })), /\[1\]\[axis\] must be 0, as planned/],
    [() => run(...args.with(1, { indices: Int32Array.of(0, 3), axis: 0 }), { out }), /index 3/],
    [() => run(...args.slice(1)), /arguments must be a list of 3/],
    [() => run(...args.with(0, undefined)), /not undefined/],
    [() => rs.fuse(() => run(...args))(), /call the fused function and not its plan/],
  ]) {
    assert.throws(call, message);
  }
  assert.deepEqual([...out, traces], [6, 7, 0, 1, 2, 0, 1]);
});

test('a plan refuses an argument that has changed since', () => {
  const shifts = [1];
  const run = rs.fuse((x, by) => rs.roll(x, by, [0])).plan(iota(3), shifts);
  assert.deepEqual(valuesOf(run(iota(3), [1])), [2, 0, 1]);
  shifts[0] = 2;
  assert.throws(() => run(iota(3), shifts), /must be 1, as planned, not 2/);
  class Frame {
    pixels = Uint8Array.of(1, 2);
  }
  const flipped = rs.fuse((frame) => rs.flip(frame.pixels ?? frame.get('pixels')));
  for (const frame of [new Frame(), new Map([['pixels', iota(2)]])]) {
    assert.throws(() => flipped.plan(frame), /each object in a plan's arguments must be a plain/);
  }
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

test('an out beside values for the function is not lost', () => {
  const out = new Uint8Array(2);
  for (const work of [(x, { by }) => rs.roll(x, by), (x, { by } = {}) => rs.roll(x, by)]) {
    const rolled = rs.fuse(work);
    for (const call of [rolled, rolled.plan]) {
      assert.throws(() => call(iota(2), { by: 1, out }), /the function ignores { out }/);
    }
    assert.deepEqual([...rolled(iota(2), { by: 1 }, { out })], [1, 0]);
  }
  const joined = rs.fuse((weights) => rs.concatenate([weights.qkv, weights.out]));
  assert.deepEqual(valuesOf(joined({ qkv: iota(1), out: iota(2) })), [0, 0, 1]);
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
    [inside((y) => rs.copy(y, { out: other })), /takes no out/],
    [inside((y) => same(y, { out: other })), /takes no out/],
    [inside((y) => same.explain(y)), /no plan to make or to explain/],
    [inside((y) => rs.pad(y, [[1, 1]])), /pad of \[2, 3\].* 1 pairs of margins for 2 axes/],
    [inside(() => []), /result holds no tensor/],
    [inside((y) => [y, 1]), /result must be a tensor.* not 1/],
    [inside((y) => y * 2), /result must be a tensor.* not NaN/],
    [inside(async (y) => y), /result must be a tensor.* not \[object Promise\]/],
    [inside(() => assert.fail('my own')), /my own/],
    [inside(() => kept), /kept after its function had returned/],
    [() => rs.flip(kept), /kept after its function had returned/],
    [() => same(kept), /kept after its function had returned/],
    [() => rs.fuse('flip'), /must be a function, not "flip"/],
    [inside((y) => (y.dispose(), rs.flip(y))), /disposed/],
    [inside(() => cycle), /32 deep/],
    [() => same(x, { out: other, copy: true }), /the function ignores { out, copy }/],
    [() => same(x, { out: new Int8Array(6) }), /out must be a typed array for 6 elements of uint8/],
    [() => same(x, { out: floats }), /out has shape \[1\], not \[2, 3\]/],
    [() => same(x, { out: x }), /out overlaps/],
    [() => same(foreign), /another call of init/],
  ]) {
    assert.throws(call, (error) => message.test(error.message), `${call}`);
  }
  assert.equal(rs.memory().numTensors, before);
  assert.deepEqual(valuesOf(same(x)), valuesOf(other));
});
