// An instance is put together by hand here, so that its memory can be filled without being touched.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import createCore from '../dist/core.js';
import { Restride } from '../dist/restride.js';
import { Runtime } from '../dist/tensor.js';

function fillMemory(core) {
  for (let bytes = 2 ** 30; bytes >= 1; bytes /= 2) {
    while (core._malloc(bytes) !== 0);
  }
}

test('with any amount of memory left, a call succeeds or says that it is out of memory', async () => {
  const core = await createCore({});
  const rs = new Restride(new Runtime(core, null));
  const x = rs.tensor([1, 2, 3, 4, 5, 6], [2, 3]);
  const spare = rs.flip(x);
  const room = Array.from({ length: 1000 }, () => core._malloc(24));
  fillMemory(core);
  spare.dispose();

  const transpose = () => rs.rearrange(x, 'rows columns -> columns rows');
  let [y, failures] = [null, 0];
  while (y === null) {
    assert.throws(() => rs.rearrange(x, 'a -> a'), { name: 'Error' });
    try {
      y = transpose();
    } catch (error) {
      assert.ok(error instanceof Error, String(error));
      assert.match(error.message, /out of memory/);
      core._free(room[failures++]);
      assert.ok(failures < room.length);
    }
  }
  assert.ok(failures > 0);
  assert.deepEqual(Array.from(y.dataSync()), [1, 4, 2, 5, 3, 6]);
  assert.equal(rs.memory().numTensors, 2);
});
