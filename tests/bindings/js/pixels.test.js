// Pictures as inputs, and typed arrays and pictures as `out`.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { init } from 'restride';

const rs = await init();
const picture = (width, height) => {
  return { data: Uint8ClampedArray.from(Array(4 * width * height).keys()), width, height };
};

test('a picture is [height, width, 4], alone, in a list and as a stand-in', () => {
  const shapes = rs.tidy(() => {
    const image = picture(3, 2);
    const fused = rs.fuse((x, { others }) => rs.reshape(rs.stack(others), x.shape));
    const results = [
      rs.tensor(image),
      rs.flip({ ...image, data: Buffer.from(image.data), depth: 8 }),
      rs.stack([image, image]),
      rs.rearrange([image], 'b h w c -> b c h w'),
      fused(image, { others: [image] }),
      rs.fuse(() => fused(image, { others: [image] }))(),
    ];
    return results.map(({ dtype, shape }) => `${dtype} ${shape}`);
  });
  const expected = ['2,3,4', '2,3,4', '2,2,3,4', '1,4,2,3', '2,3,4', '2,3,4'];
  assert.deepEqual(
    shapes,
    expected.map((shape) => `uint8 ${shape}`),
  );
});

test('a loop from a picture to planes and back holds no tensor', () => {
  const toPlanes = rs.fuse((rgba) => {
    const convert = { dtype: 'float32', scale: 0.5 };
    return rs.rearrange(rs.slice(rgba, -1, 0, 3), 'h w c -> c h w', {}, { convert });
  });
  const toPixels = rs.fuse((planes) => {
    const convert = { dtype: 'uint8', scale: 2 };
    const rgb = rs.rearrange(planes, '(c h w) -> h w c', { c: 3, h: 1 }, { convert });
    return rs.pad(
      rgb,
      [
        [0, 0],
        [0, 0],
        [0, 1],
      ],
      'constant',
      255,
    );
  });
  const [image, batch] = [picture(2, 1), new Float32Array(8)];
  const floats = batch.subarray(1, 7);
  assert.equal(toPlanes(image, { out: floats }), floats);
  assert.deepEqual([...batch], [0, 0, 2, 0.5, 2.5, 1, 3, 0]);
  assert.equal(toPixels(floats, { out: image }), image);
  assert.deepEqual([...image.data], [0, 1, 2, 255, 4, 5, 6, 255]);
  assert.equal(rs.memory().numTensors, 0);
});

test('an array may be both the input and out, of any op that copies', () => {
  const image = picture(2, 1);
  assert.equal(rs.roll(image, 1, 1, { out: image }), image);
  rs.reshape(image, [-1], { out: image.data });
  assert.deepEqual([...image.data], [4, 5, 6, 7, 0, 1, 2, 3]);
  const out = new Int32Array(2);
  assert.equal(rs.sparseReshape([[1, 2, 3]], [2, 3, 6], [9, -1], { out }).outputIndices, out);
  assert.deepEqual([...out, rs.memory().numTensors], [8, 1, 0]);
});

test('what does not fit is refused, and nothing is written', () => {
  const [image, out] = [picture(3, 2), picture(2, 3)];
  const same = rs.fuse((x) => x);
  for (const [call, message] of [
    [() => rs.copy(image, { out }), /out is \[3, 2, 4\], not \[2, 3, 4\]/],
    [() => same(image, { out }), /out is \[3, 2, 4\], not \[2, 3, 4\]/],
    [() => rs.copy(image, { out: out.data.subarray(1) }), /for 24 elements of uint8/],
    [() => rs.copy(image, { out: out.data, convert: { dtype: 'int8' } }), /elements of int8/],
    [() => rs.copy(image, { out: Array(24) }), /out must be a typed array/],
    [() => rs.flatten(image, 0, -1, { out: out.data, copy: false }), /copy = false/],
    [() => rs.take(image.data, Array(24).fill(24), 0, null, { out: out.data }), /index 24/],
    [() => same({ ...image, height: 3 }), /\[3, 3, 4\] has 36 elements, not 24/],
    [() => rs.copy({ ...image, height: undefined }), /height must be an integer/],
  ]) {
    assert.throws(call, message);
  }
  assert.deepEqual([out, rs.memory().numTensors], [picture(2, 3), 0]);
});
