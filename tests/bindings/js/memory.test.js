import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

import { init } from 'restride';

import { initOpenly } from './support/internals.js';

const valuesOf = (x) => Array.from(x.dataSync());

/** Without touching it, so that it costs the machine nothing. */
function fillMemory(core) {
  for (let bytes = 2 ** 30; bytes >= 1; bytes /= 2) {
    while (core._malloc(bytes) !== 0);
  }
}

/** Calls `work` with a little more room each time, until it succeeds. */
function withLeastRoom(core, room, work) {
  for (let failures = 0; ; ++failures) {
    try {
      const result = work();
      assert.ok(failures > 0);
      return result;
    } catch (error) {
      assert.ok(error instanceof Error, String(error));
      assert.match(error.message, /out of memory/);
      assert.ok(room.length > 0);
      core._free(room.shift());
    }
  }
}

const transpose = (rs, x) => rs.rearrange(x, 'rows columns -> columns rows');
const fusedTranspose = (rs, x) => rs.fuse((_, y) => transpose(rs, y))(x, x);

for (const work of [transpose, fusedTranspose]) {
  test(`with any amount of memory left, ${work.name} succeeds or says that it is out`, async () => {
    const { core, rs } = await initOpenly();
    const x = rs.tensor([1, 2, 3, 4, 5, 6], [2, 3]);
    const spare = rs.flip(x);
    const room = Array.from({ length: 2000 }, () => core._malloc(24));
    fillMemory(core);
    spare.dispose();
    const y = withLeastRoom(core, room, () => {
      assert.throws(() => rs.rearrange(x, 'a -> a'), { name: 'Error' });
      return work(rs, x);
    });
    assert.equal(rs.memory().numTensors, 2);
    for (const address of room) core._free(address);
    assert.deepEqual(valuesOf(y), [1, 4, 2, 5, 3, 6]);
  });
}

test('traces, failed ones too, and plans leave nothing behind', async () => {
  const { core, rs } = await initOpenly();
  const values = new Float32Array(5000);
  const fused = rs.fuse((x, axis) => rs.concatenate([x, Array(500).fill(0)], axis));
  const round = () => {
    rs.tidy(() => void fused(values, 0));
    assert.throws(() => fused(values, 1), /axis 1/);
    fused.explain(values, 0);
    fused.plan(values, 0).dispose();
  };
  round();
  const size = core.HEAPU8.length;
  for (let i = 0; i < 3000; ++i) round();
  assert.deepEqual([core.HEAPU8.length, rs.memory().numTensors], [size, 0]);
});

test('tidy frees all that it made but its result', async () => {
  const rs = await init();
  const [x, out] = [rs.tensor([1, 2]), rs.tensor([0, 0])];
  const turn = rs.fuse((y) => rs.flip(y));
  let lost;
  const result = rs.tidy(() => {
    lost = rs.tidy(() => turn(rs.flip(x)));
    const cycle = { parts: rs.unstack(lost), byName: new Map([['a', new Set([turn(x)])]]) };
    cycle.self = cycle;
    rs.copy(lost, { out });
    return cycle;
  });
  assert.throws(() => lost.dataSync(), /disposed/);
  const alive = [x, out, ...result.parts, ...result.byName.get('a')];
  assert.deepEqual(alive.map(valuesOf), [[1, 2], [1, 2], [1], [2], [2, 1]]);
  assert.equal(rs.memory().numTensors, alive.length);

  assert.throws(() => rs.tidy(() => rs.permute(rs.flip(x), [1])), /permute/);
  assert.throws(() => rs.tidy(async () => rs.flip(x)), /a synchronous function/);
  assert.throws(() => rs.tidy(x), /a synchronous function/);
  assert.deepEqual(await rs.tidy(() => rs.flip(x).data()), Float32Array.of(2, 1));
  assert.equal(rs.memory().numTensors, alive.length);
});

test('a tensor and a plan have Symbol.dispose', async () => {
  const rs = await init();
  const x = rs.tensor([1]);
  const run = rs.fuse((y) => y).plan(x);
  for (const owner of [x, run, x, run]) owner[Symbol.dispose]();
  assert.equal(rs.memory().numTensors, 0);
  assert.throws(() => run([1]), /the plan was disposed/);
});

test('a view outlives its tensor, and memory may grow', async () => {
  const rs = await init();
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
  fresh.tidy(() => fresh.flip([1]));
  assert.equal(fresh.memory().numTensors, 2);
  for (let tries = 0; tries < 50 && fresh.memory().numTensors > 0; ++tries) {
    await new Promise((resolve) => setTimeout(resolve));
    runInNewContext('gc()');
  }
  assert.equal(fresh.memory().numTensors, 0);
});
