/* global init, checkEveryOp, checkChains, tf, countCalls, newContext, messageOf */
/* global nextEvent, setUnusualState, describeState */
import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { launchBrowser, runModule } from './support/browser.js';

const browser = await launchBrowser();
after(() => browser.close());
const page = await browser.newPage();
await runModule(page, "import './webgl-page.js';");

test('every op matches its definition, on shaders that serve all shapes', async () => {
  const { calls, error } = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    const calls = await countCalls(gl, () => checkEveryOp(rs, 'webgl', 5));
    return { calls, error: gl.getError() };
  });
  assert.equal(calls.linkProgram, 6, 'four copy, one checks indices, one rewrites them');
  assert.equal(calls.createTexture - calls.deleteTexture, 17, '16 are spare, and one checks reads');
  assert.equal(error, 0);
});

test('random chains match the oracle, fused and unfused', async () => {
  const calls = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    return countCalls(gl, () => checkChains(rs, 'webgl', 100));
  });
  assert.equal(calls.createTexture - calls.deleteTexture, 17, '16 are spare, and one checks reads');
});

test('views draw nothing, and a copy or a fused chain draws once', async () => {
  const [views, copy, chain] = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    const x = rs.tensor(new Float32Array(24), [1, 2, 3, 4]).to('webgl');
    const views = await countCalls(gl, () => {
      rs.expandDims(x, -1);
      rs.slice(rs.flip(rs.permute(rs.squeeze(x), [2, 0, 1])), 0, 1);
      rs.rearrange(rs.reshape(x, [6, 4]), 'a b -> (a b)');
      rs.windows(rs.broadcastTo(x, [5, 2, 3, 4]), 2);
    });
    const fused = rs.fuse((y) => rs.repeat(rs.depthToSpace(y, 2), 'b h w c -> b c w (h 2)'));
    const copy = await countCalls(gl, () => rs.depthToSpace(x, 2));
    return [views, copy, await countCalls(gl, () => fused(x))];
  });
  assert.deepEqual(views, {});
  assert.deepEqual([copy.drawArrays, chain.drawArrays], [1, 1]);
});

test('take draws once for each run of indices, which may lie on either device', async () => {
  const [draws, ...results] = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    const x = rs.tensor([10, 11, 12, 13, 14, 15]).to('webgl');
    const out = rs.take(x, [0, 0]);
    const run = rs.fuse(rs.take).plan(x, Int32Array.of(0, 0));
    return [
      (await countCalls(gl, () => rs.take(x, [0, 1, 2, 5, 3, 1]))).drawArrays,
      rs
        .take(x, rs.tensor([4, -1], [2], 'int16').to('webgl'))
        .dataSync()
        .join(),
      run(x, Int32Array.of(3, 1), { out: new Float32Array(2) }).join(),
      await messageOf(() => run(x, Int32Array.of(1, 6), { out })),
      out.dataSync().join(),
    ];
  });
  assert.equal(draws, 2);
  assert.match(results.splice(2, 1)[0], /index 6, number 1 of the indices/);
  assert.deepEqual(results, ['14,15', '13,11', '10,10']);
});

test('a frame goes from an ImageData to planes and back, with no cast and no tensor', async () => {
  const [first, second, count] = await page.evaluate(async () => {
    const rs = await init();
    const image = new ImageData(Uint8ClampedArray.of(1, 2, 3, 4, 5, 6, 7, 8), 2, 1);
    const planes = rs.rearrange(image, 'h w c -> c h w', {}, { out: new Uint8Array(8) });
    const back = rs.fuse((values) => rs.flip(rs.rearrange(values, '(c w) -> 1 w c', { c: 4 }), 1));
    const made = rs.tidy(() => new ImageData(back(planes).dataSync(), 2, 1));
    return [made.data.join(), back(planes, { out: image }).data.join(), rs.memory().numTensors];
  });
  assert.deepEqual([first, second, count], ['5,6,7,8,1,2,3,4', '5,6,7,8,1,2,3,4', 0]);
});

test('kept plans refuse a lost context, and serve no other', async () => {
  const { refusals, results } = await page.evaluate(async () => {
    const gl = newContext();
    const start = async (context) => {
      const rs = await init({ gl: context });
      const x = rs.tensor([1, 2, 3]).to('webgl');
      const work = (y) => rs.pad(rs.take(y, [2, 0]), [[1, 0]], 'constant', 9);
      const ways = [work, rs.fuse(work), rs.fuse(work).plan(x)];
      return ways.map((way) => () => rs.tidy(() => way(x)));
    };
    const read = (calls) => calls.map((call) => call().dataSync().join());
    const [old, beside] = [await start(gl), await start(newContext())];
    const results = read(old);
    const loser = gl.getExtension('WEBGL_lose_context');
    const refusals = [];
    for (const [change, event] of [
      ['loseContext', 'webglcontextlost'],
      ['restoreContext', 'webglcontextrestored'],
    ]) {
      const happened = nextEvent(gl, event);
      loser[change]();
      refusals.push(...(await Promise.all(old.map(messageOf))));
      await happened;
    }
    results.push(...read(await start(gl)), ...read(beside));
    refusals.push(...(await Promise.all(old.map(messageOf))));
    return { refusals, results };
  });
  assert.deepEqual(results, Array(9).fill('9,3,1'));
  for (const message of refusals) assert.match(message, /context was lost/);
});

test('a loop of ops asks the GPU nothing, unless the context is lent', async () => {
  const [own, lent] = await page.evaluate(async () => {
    let made;
    const { getContext } = OffscreenCanvas.prototype;
    OffscreenCanvas.prototype.getContext = function (...values) {
      return (made = getContext.apply(this, values));
    };
    const counts = [];
    for (const gl of [undefined, newContext()]) {
      const rs = await init({ gl });
      const x = rs.tensor(new Float32Array(24), [1, 2, 3, 4]).to('webgl');
      const work = () => rs.depthToSpace(x, 2).dispose();
      work();
      counts.push(await countCalls(gl ?? made, work));
    }
    OffscreenCanvas.prototype.getContext = getContext;
    return counts;
  });
  assert.deepEqual([own.drawArrays, own.getError, own.getParameter], [1, undefined, undefined]);
  assert.deepEqual([lent.drawArrays, lent.getError], [1, undefined]);
  assert.ok(lent.getParameter < 30, 'the state is read once');
});

test("a tensor longer than a texture's side works, on a context of our own", async () => {
  const wrong = await page.evaluate(async () => {
    const rs = await init();
    const values = Int32Array.from({ length: 160000 }, (_, i) => 16777217 + i);
    const y = rs.rearrange(rs.tensor(values, [40000, 4]).to('webgl'), 'a b -> b a');
    const pending = y.data();
    y.dispose();
    const result = await pending;
    return values.findIndex((value, i) => result[(i % 4) * 40000 + (i >> 2)] !== value);
  });
  assert.equal(wrong, -1);
});

test('data gives the values that the tensor had at the call, on either device', async () => {
  const results = await page.evaluate(async () => {
    const rs = await init();
    const results = [];
    for (const device of ['wasm', 'webgl']) {
      const [y, other] = [
        [1, 2],
        [3, 4],
      ].map((values) => rs.tensor(values).to(device));
      const pending = [y.data(), rs.flip(y).data()];
      rs.copy(other, { out: y });
      results.push((await Promise.all([...pending, y.data()])).join(' '));
    }
    return results;
  });
  assert.deepEqual(results, ['1,2 2,1 3,4', '1,2 2,1 3,4']);
});

// Node 20 has no Float16Array.
test("a Float16Array's bits are not taken for another dtype's", async () => {
  const [half, integer, ...messages] = await page.evaluate(async () => {
    const rs = await init();
    const one = Float16Array.of(1);
    const brain = rs.tensor(Uint16Array.of(0x3f80), [1], 'bfloat16');
    return [
      rs.tensor(one).dataSync()[0],
      rs.tensor(one, [1], 'uint16').dataSync()[0],
      await messageOf(() => rs.tensor(one, [1], 'bfloat16')),
      await messageOf(() => brain.dataSync(one)),
    ];
  });
  assert.deepEqual([half, integer], [0x3c00, 1]);
  assert.match(messages[0], /bfloat16 takes bits in a Uint16Array/);
  assert.match(messages[1], /into must be a typed array for 1 elements of bfloat16/);
});

test("a tensor of TensorFlow.js's webgl back end makes the round trip on the GPU", async () => {
  const { calls, actual, expected } = await page.evaluate(async () => {
    await tf.setBackend('webgl');
    const { gl } = tf.backend().gpgpu;
    const rs = await init({ gl });
    const x = tf.mul(tf.reshape(tf.range(0, 33 * 50 * 12), [1, 33, 50, 12]), 0.5);
    let result;
    const calls = await countCalls(gl, () => {
      const { texture, texShape } = x.dataToGPU({ customTexShape: [90, 55] });
      const input = rs.fromTexture({ texture, height: texShape[0], width: texShape[1] }, x.shape);
      const y = rs.depthToSpace(input, 2, 'NHWC', 'CRD');
      result = tf.neg(tf.tensor(y.toTexture(), [...y.shape]));
    });
    const crd = tf.transpose(tf.reshape(x, [33, 50, 3, 2, 2]), [0, 3, 1, 4, 2]);
    return { calls, actual: [...result.dataSync()], expected: [...tf.neg(crd).dataSync()] };
  });
  assert.deepEqual(actual, expected);
  assert.ok(calls.drawArrays > 0);
  for (const name of ['readPixels', 'getBufferSubData']) assert.equal(calls[name], undefined, name);
  assert.equal(calls.texSubImage2D, 1, 'only the check of the texture, which writes no texel');
});

test('integer textures keep every bit, and the wrong texture is refused', async () => {
  const [values, ...messages] = await page.evaluate(async () => {
    const rs = await init({ gl: newContext() });
    const image = rs.flip(rs.tensor([2n ** 63n - 1n, -1n, 5n])).toTexture();
    const foreign = { ...image, texture: newContext().createTexture() };
    return [
      rs.fromTexture(image, [3], 'int64').dataSync().join(),
      await messageOf(() => rs.fromTexture(image, [3], 'float32')),
      await messageOf(() => rs.fromTexture(image, [99], 'int64')),
      await messageOf(() => rs.fromTexture(foreign, [3], 'int64')),
    ];
  });
  assert.equal(values, '5,-1,9223372036854775807');
  assert.match(messages[0], /float32 needs an RGBA32F texture/);
  assert.match(messages[1], /too small for int64 \[99\]/);
  assert.match(messages[2], /a live texture of the context/);
});

test('a texture is refused unless it has the size and the format that it is said to have', async () => {
  const messages = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    const read = (format, dtype, width, height) => {
      const texture = gl.createTexture();
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, gl[format], 4, 2);
      return messageOf(() => rs.fromTexture({ texture, width, height }, [8], dtype));
    };
    return Promise.all([
      read('RGBA32F', 'float32', 4, 2),
      read('RGBA32F', 'float32', 2, 4),
      read('RGBA32UI', 'uint32', 5, 2),
      read('R32F', 'float32', 4, 2),
      read('RGBA8', 'float32', 4, 2),
      read('RGBA8UI', 'uint8', 4, 2),
    ]);
  });
  assert.equal(messages.shift(), 'nothing was thrown');
  for (const message of messages) assert.match(message, /needs an RGBA32\w+ texture .* wide/);
});

test("the caller's state neither disturbs us nor is disturbed", async () => {
  const { before, afterwards, error } = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    setUnusualState(gl);
    const before = describeState(gl);
    checkEveryOp(rs, 'webgl', 1);
    const floats = rs.fromTexture(rs.tensor([1.5, -2]).toTexture(), [2]);
    if ((await floats.data()).join() !== '1.5,-2') throw new Error('the floats changed');
    return { before, afterwards: describeState(gl), error: gl.getError() };
  });
  assert.equal(before.TRANSFORM_FEEDBACK_ACTIVE, 'true');
  assert.deepEqual(afterwards, before);
  assert.equal(error, 0);
});

test('what cannot be done is a clear error', async () => {
  const messages = await page.evaluate(async () => {
    const gl = newContext();
    const rs = await init({ gl });
    const x = rs.tensor([[1, 2]]).to('webgl');
    const messages = [
      await messageOf(() => init({ gl: document.createElement('canvas').getContext('webgl') })),
      await messageOf(() => rs.copy(x, { convert: { dtype: 'uint8' } })),
      await messageOf(() => rs.fuse((y) => rs.copy(y, { convert: { dtype: 'float64' } }))(x)),
      await messageOf(() => rs.stack([x, [[3, 4]]])),
      await messageOf(() => rs.fuse((...both) => both)(x, rs.tensor(1))),
      await messageOf(() => rs.quantize(x, 2, 'int8')),
      await messageOf(() => rs.spaceToBatch(x, [1], [[0, 2 ** 30]])),
    ];
    gl.readPixels = () => {}; // As when the GPU process has just died.
    messages.push(await messageOf(() => x.dataSync()));
    delete gl.readPixels;
    const loser = gl.getExtension('WEBGL_lose_context');
    const pending = messageOf(() => x.data());
    loser.loseContext();
    messages.push(await messageOf(() => rs.copy(x)));
    await nextEvent(gl, 'webglcontextlost');
    messages.push(await pending);
    loser.restoreContext();
    await nextEvent(gl, 'webglcontextrestored');
    messages.push(await messageOf(() => x.dataSync()));
    x.dispose();
    checkEveryOp(rs, 'wasm', 1);
    checkEveryOp(await init({ gl }), 'webgl', 1);
    return messages;
  });
  const [lost, convert, apart] = [/context was lost/, /support Convert/, /input 1 is on cpu, but/];
  const expected = [
    /a WebGL2 context/,
    convert,
    convert,
    apart,
    apart,
    /no kernel.*quantizing/,
    /too large/,
  ];
  expected.push(lost, lost, lost, lost);
  expected.forEach((pattern, i) => assert.match(messages[i], pattern));
});
