// What needs WebGL2. This module runs in a page, and throws at its first failed check.
import { init } from 'restride';

function equal(actual, expected) {
  if (String(actual) !== String(expected)) throw new Error(`got ${actual}, not ${expected}`);
}

function check(x, shape, values, dtype = 'float32') {
  equal([x.device, x.dtype, x.shape], ['webgl', dtype, shape]);
  equal(x.dataSync(), values);
}

const gl = document.createElement('canvas').getContext('webgl2');

for (const rs of [await init(), await init({ gl })]) {
  const x = rs.tensor([0, 1, 2, 3, 4, 5, 6, 7], [1, 4, 1, 2]).to('webgl');
  const y = rs.depthToSpace(x, 2, 'NCHW', 'CRD');
  check(y, [1, 1, 2, 4], [0, 2, 1, 3, 4, 6, 5, 7]);
  equal(await y.data(), [0, 2, 1, 3, 4, 6, 5, 7]);
  equal(await y.data(new Float32Array(8)), [0, 2, 1, 3, 4, 6, 5, 7]);
  equal([y.to('wasm').device, y.to('wasm').dataSync()], ['wasm', 0, 2, 1, 3, 4, 6, 5, 7]);

  equal(rs.rearrange(x, '1 (p q) 1 w -> p (q w)', { p: 2 }, { out: rs.squeeze(y) }).shape, [2, 4]);
  check(rs.flip(y, -1), [1, 1, 2, 4], [3, 2, 1, 0, 7, 6, 5, 4]);
  check(rs.spaceToBatch(rs.tensor([[1]]).to('webgl'), [2], [[1, 0]], 9), [2, 1], [9, 1]);

  const indices = rs.tensor(Int32Array.of(1, 2, 3), [1, 3]).to('webgl');
  for (const checkIndices of [true, false]) {
    const { outputIndices } = rs.sparseReshape(indices, [2, 3, 6], [9, -1], { checkIndices });
    check(outputIndices, [1, 2], [8, 1], 'int32');
  }
}

// A texture holds the elements in order, four to a texel.
const rs = await init({ gl });
for (const [dtype, Type, storage, format, type] of [
  [undefined, Float32Array, gl.RGBA32F, gl.RGBA, gl.FLOAT],
  ['uint32', Uint32Array, gl.RGBA32UI, gl.RGBA_INTEGER, gl.UNSIGNED_INT],
]) {
  const texture = gl.createTexture();
  const values = Type.of(0, 1, 2, 3, 4, 5, 6, 7);
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texImage2D(gl.TEXTURE_2D, 0, storage, 1, 2, 0, format, type, values);
  const x = rs.fromTexture({ texture, width: 1, height: 2 }, [2, 3], dtype);
  check(x, [2, 3], [0, 1, 2, 3, 4, 5], dtype);

  const image = rs.permute(x, [1, 0]).toTexture();
  const texels = new Type(4 * image.width * image.height);
  gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
  gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, image.texture, 0);
  gl.readPixels(0, 0, image.width, image.height, format, type, texels);
  equal(texels.subarray(0, 6), [0, 3, 1, 4, 2, 5]);
  gl.deleteTexture(image.texture);
}
