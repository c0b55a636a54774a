import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Plans } from '../../../bindings/js/dist/fuse.js';
import { initOpenly } from './support/internals.js';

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
    assert.deepEqual(Array.from(y.dataSync()), [1, 4, 2, 5, 3, 6]);
  });
}

test('traces, failed ones too, and plans past the limit are freed', async () => {
  const { core, runtime, rs } = await initOpenly();
  const plans = Object.assign(new Plans(runtime), { limit: 2 ** 18 });
  const traced = [];
  const fused = plans.fuse((x, shift, axis) => (traced.push(shift), rs.roll(x, shift, axis)));
  const x = rs.tensor([1, 2, 3]);
  const size = core.HEAPU8.length;
  for (let shift = 1; shift <= 8000; ++shift) {
    for (const used of [shift, 0]) fused(x, used, 0).dispose();
    assert.throws(() => fused(x, -1, 1), /axis 1/);
  }
  assert.equal(core.HEAPU8.length, size);
  assert.equal(traced.filter((shift) => shift === 0).length, 1, 'a plan in use stays');
  traced.length = 0;
  for (const shift of [8000, 1]) fused(x, shift, 0).dispose();
  assert.deepEqual(traced, [1]);
});
