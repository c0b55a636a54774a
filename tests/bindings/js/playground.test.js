import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';

import { preview } from 'vite';

import { launchBrowser, recordOutput } from './support/browser.js';
import { ROOT } from './support/examples.js';

const outDir = path.resolve(ROOT, process.env.BUILD ?? 'build', 'playground');
const server = await preview({ build: { outDir }, logLevel: 'error' });
const browser = await launchBrowser();
after(() => Promise.all([browser.close(), server.close()]));

async function open(context, { before, ...options } = {}) {
  const page = await browser.newPage(options);
  const output = recordOutput(page);
  context.after(async () => {
    await page.close();
    assert.deepEqual(output, []);
  });
  page.setDefaultTimeout(120_000);
  if (before) await page.addInitScript(before);
  await page.goto(server.resolvedUrls.local[0]);
  await shows(page, '#wasm-time', / ms$/);
  return page;
}

const shows = (page, selector, hasText) => page.locator(selector, { hasText }).waitFor();

const pixelsOf = (page, selector) =>
  page.$eval(selector, (canvas) => [
    ...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data,
  ]);

/** A PNG of 2 x 2 pixels: red, green, blue, white. */
async function tinyPng(page) {
  const url = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 2, height: 2 });
    const pen = canvas.getContext('2d');
    ['#f00', '#0f0', '#00f', '#fff'].forEach((colour, i) => {
      pen.fillStyle = colour;
      pen.fillRect(i % 2, i >> 1, 1, 1);
    });
    return canvas.toDataURL();
  });
  return Buffer.from(url.split(',')[1], 'base64');
}

const sizeOf = (page, selector) => page.$eval(selector, ({ width, height }) => [width, height]);
const faults = (page) => page.$$eval('[aria-invalid=true]', (fields) => fields.map(({ id }) => id));
const pickedName = (page) => page.$eval('#file', ({ files }) => files[0]?.name);

function pickSvg(
  page,
  name,
  width,
  height,
  shapes = '<rect width="100%" height="100%" fill="red"/>',
) {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${shapes}</svg>`;
  return page.setInputFiles('#file', { name, mimeType: 'image/svg+xml', buffer: Buffer.from(svg) });
}

test('every op runs on both devices, and a software renderer is named', async (context) => {
  const page = await open(context);
  await shows(page, '#webgl-name', 'software renderer');
  for (const [op, shape] of [
    ['Depth to space', '[288, 480, 3]'],
    ['Space to depth', '[144, 240, 12]'],
    ['Space to batch', '[4, 144, 240, 3]'],
    ['Repeat by pattern', '[576, 960, 3]'],
    ['Pad', '[336, 528, 3]'],
    ['Roll', '[288, 480, 3]'],
    ['Concatenate', '[576, 480, 3]'],
    ['Stack', '[2, 288, 480, 3]'],
    ['Reflect-pad into overlapping tiles', '[3, 4, 176, 176, 3]'],
    ['Rearrange by pattern', '[9, 96, 160, 3]'],
  ]) {
    await page.selectOption('#op', { label: op });
    await shows(page, '#output-shape', shape);
    await shows(page, '#webgl-time', /^[\d.]+ ms, with the same result$/);
  }
});

test('a picked or dropped image goes through a typed pattern', async (context) => {
  const page = await open(context);
  const buffer = await tinyPng(page);
  await page.getByLabel('Sizes').fill('');
  await page.locator('#pattern').fill('h w c -> w h c');
  await page.setInputFiles('#file', { name: 'tiny.png', mimeType: 'image/png', buffer });
  await shows(page, '#output-shape', '[2, 2, 3]');
  const [red, green, blue, white] = [0xff0000ff, 0x00ff00ff, 0x0000ffff, 0xffffffff];
  const colours = async (selector) => {
    const bytes = Buffer.from(await pixelsOf(page, selector));
    return [0, 4, 8, 12].map((at) => bytes.readUInt32BE(at));
  };
  assert.deepEqual(await colours('#input'), [red, green, blue, white]);
  assert.deepEqual(await colours('#output'), [red, blue, green, white]);

  const drop = (bytes, name) =>
    page.evaluate(
      ([bytes, name]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
      },
      [[...bytes], name],
    );
  await drop([1, 2, 3], '<b>notes.txt');
  await shows(page, '#error', '<b>notes.txt is not an image');
  assert.deepEqual([await pickedName(page), await faults(page)], ['tiny.png', ['file']]);
  await drop(await page.screenshot({ clip: { x: 0, y: 0, width: 100, height: 7 } }), 'strip.png');
  await shows(page, '#output-shape', '[100, 7, 3]');
  assert.equal(await pickedName(page), 'strip.png');
});

test('any block draws each channel as a tile', async (context) => {
  const page = await open(context);
  await page.selectOption('#op', 'spaceToDepth');
  // 108 tiles of 80 x 48 with gaps, 11 to a row; and 6912 of 10 x 6, 84 to a row.
  for (const [block, shape, size] of [
    ['6', '[48, 80, 108]', [11 * 82 - 2, 10 * 50 - 2]],
    ['48', '[6, 10, 6912]', [840, 83 * 6]],
  ]) {
    await page.fill('#block', block);
    await shows(page, '#output-shape', shape);
    assert.deepEqual(await sizeOf(page, '#output'), size);
  }
});

test('tiles follow the leading axes, and a result that cannot be drawn is still timed', async (context) => {
  const page = await open(context);
  await page.fill('#sizes', 'p=2 q=4');
  for (const [tiles, shape] of [
    ['p q', '[2, 4, 144, 120, 3]'],
    ['(p q)', '[8, 144, 120, 3]'],
  ]) {
    await page.fill('#pattern', `(p h) (q w) c -> ${tiles} h w c`);
    await shows(page, '#output-shape', shape);
    assert.deepEqual(await sizeOf(page, '#output'), [4 * 122 - 2, 2 * 146 - 2]);
  }
  await page.$eval('#wasm-time', (time) => (time.textContent = ''));
  await page.fill('#pattern', '(p h) (q w) c -> (p q h w c)');
  await shows(page, '#output-shape', '[414720], which is too long to draw');
  await shows(page, '#wasm-time', / ms$/);
  assert.equal(await page.textContent('#error'), '');
});

test('a picture is changed as little as need be, and never without a word', async (context) => {
  const page = await open(context);
  await pickSvg(page, 'logo.svg', 95, 95, '<rect x="40" y="40" width="20" height="20"/>');
  await shows(page, '#input-shape', '[93, 93, 3]');
  await shows(page, '#notes', /transparent.*Cropped from 95 x 95 to 93 x 93/);
  const pixels = await pixelsOf(page, '#input');
  assert.deepEqual([pixels[0], pixels[4 * (50 * 93 + 50)]], [0xcc, 0]);
  await pickSvg(page, 'large.svg', 3840, 2160);
  await shows(page, '#notes', /^Shrunk from 3840 x 2160 to 960 x 540.$/);
});

test('an error marks its field, leads with the cause, and names the chosen op', async (context) => {
  const page = await open(context);
  await page.fill('#sizes', '<img/src>');
  await shows(page, '#error', 'not <img/src>, in “Rearrange by pattern”.');
  assert.deepEqual([await page.locator('img').count(), await faults(page)], [0, ['sizes']]);
  await page.fill('#sizes', 'p=3 q=3');
  await page.fill('#pattern', '(h p) (w q) c -> h: w');
  await shows(page, '#error', /^Unexpected character ':'/);
  assert.deepEqual(await faults(page), ['pattern']);
  await page.fill('#pattern', '(h p) (w q) c -> h w (p q c)');
  await shows(page, '#output-shape', '[96, 160, 27]');
  assert.deepEqual([await page.textContent('#error'), await faults(page)], ['', []]);

  await pickSvg(page, 'small.svg', 7, 7);
  await page.selectOption('#op', 'depthToSpace');
  await page.fill('#block', '8');
  await shows(page, '#error', /^(?!.*_to_).*\b7\b.*8, in “Depth to space”.$/);
  assert.deepEqual(await faults(page), ['block']);
});

test('a result that is too large is refused before it is made, for any op', async (context) => {
  const before = () => {
    const { drawArrays } = WebGL2RenderingContext.prototype;
    WebGL2RenderingContext.prototype.drawArrays = function (...values) {
      globalThis.draws = (globalThis.draws ?? 0) + 1;
      drawArrays.apply(this, values);
    };
  };
  const page = await open(context, { before });
  await page.selectOption('#op', 'repeat');
  await shows(page, '#output-shape', '[576, 960, 3]');
  const draws = await page.evaluate('draws');
  for (const [n, message] of [
    [100, 'too large: [28800, 960, 3] has a size of 83 MB'],
    [1e6, 'has a size of 829440 MB'],
  ]) {
    await page.fill('#repeat-sizes', `n=${n}`);
    await shows(page, '#error', message);
    assert.deepEqual([await faults(page), await page.evaluate('draws')], [['repeat-sizes'], draws]);
  }
  await pickSvg(page, 'square.svg', 960, 960);
  await shows(page, '#input-shape', '[960, 960, 3]');
  await page.evaluate(() => (document.getElementById('tile').value = 32));
  await page.selectOption('#op', 'overlappingTiles');
  await shows(page, '#error', /too large: \[30, 30, 80, 80, 3\].*overlapping tiles/);
  assert.equal(await page.evaluate('draws'), draws);
});

test('a picture is cropped only for a group that has an axis to infer', async (context) => {
  const page = await open(context);
  for (const [pattern, sizes, message] of [
    ['h w c -> w h c', 'h=200', 'has size 288, but the pattern makes it 200'],
    ['h (w q) c -> w h q c', 'w=100 q=4', 'has size 480, but the pattern makes it 400'],
    ['(h 1) w c -> w h c', 'h=201', 'has size 288, but the pattern makes it 201'],
    ['... (c q) -> q ... c', 'q=7', 'does not divide by 7'],
  ]) {
    await page.fill('#pattern', pattern);
    await page.fill('#sizes', sizes);
    await shows(page, '#error', message);
    const shown = [await page.textContent('#input-shape'), await page.textContent('#notes')];
    assert.deepEqual(shown, ['[288, 480, 3]', ''], pattern);
  }
  await page.fill('#pattern', '... (w q) c -> q ... w c');
  await shows(page, '#notes', 'Cropped from 480 x 288 to 476 x 288');
});

test('after Back, the form describes what is shown', async (context) => {
  const page = await open(context);
  await page.selectOption('#op', 'stack');
  await page.setInputFiles('#file', path.join(ROOT, 'docs/playground.png'));
  await shows(page, '#notes', 'Shrunk');
  await page.goto(`${server.resolvedUrls.local[0]}?elsewhere`);
  await page.goBack();
  await shows(page, '#output-shape', '[2, 288, 480, 3]');
  assert.deepEqual([await pickedName(page), await page.inputValue('#op')], [undefined, 'stack']);
});

test('a size that is given twice is an error', async (context) => {
  const page = await open(context);
  await page.fill('#sizes', 'p=3 q=3 p=4');
  await shows(page, '#error', 'The size of p is given twice');
  assert.deepEqual(await faults(page), ['sizes']);
});

test('an SVG with a foreignObject is shown, or else refused for its reason', async (context) => {
  const page = await open(context);
  const html = '<div xmlns="http://www.w3.org/1999/xhtml" style="height:30px;background:lime"/>';
  const shapes = `<foreignObject width="60" height="30">${html}</foreignObject>`;
  await pickSvg(page, 'diagram.svg', 60, 30, shapes);
  await shows(page, '#input-shape', '[30, 60, 3]');
  assert.deepEqual((await pixelsOf(page, '#input')).slice(0, 4), [0, 255, 0, 255]);
  await page.evaluate(() => {
    CanvasRenderingContext2D.prototype.getImageData = () => {
      throw new DOMException('The canvas has been tainted', 'SecurityError');
    };
  });
  await pickSvg(page, 'withheld.svg', 60, 30, shapes);
  await shows(page, '#error', 'withheld.svg is an image whose pixels this browser withholds');
  assert.equal(await pickedName(page), 'diagram.svg');
});

test("the hint is the chosen op's, even while its fields are wrong", async (context) => {
  const page = await open(context);
  await page.selectOption('#op', 'depthToSpace');
  await page.fill('#block', '');
  await shows(page, '#hint', 'packed in DCR order');
  await page.selectOption('#op', 'spaceToBatch');
  await shows(page, '#error', /block must be a whole number.*Space to batch/);
  assert.equal(await page.textContent('#hint'), 'Each item of the batch is drawn as one tile.');
});

test('a wrong result from WebGL gets no time', async (context) => {
  const before = () => (WebGL2RenderingContext.prototype.drawArrays = () => {});
  await shows(await open(context, { before }), '#webgl-time', 'differs');
});

test('the selected cell stands out in the dark', async (context) => {
  const page = await open(context, { colorScheme: 'dark' });
  const style = await page.$eval('[aria-pressed=true]', (cell) => {
    const { backgroundColor, outlineColor } = getComputedStyle(cell);
    return [backgroundColor, outlineColor];
  });
  assert.deepEqual(style, ['rgb(18, 21, 28)', 'rgb(230, 233, 239)']);
  await shows(page, 'section', /\[channel,\s+row,\s+column\][^]*DCR \(depth, column, row\)/);
});

test('the grid answers the pointer and the keyboard', async (context) => {
  const page = await open(context);
  const cell = page.locator('#grid-input').getByText('4', { exact: true });
  await cell.hover();
  await shows(page, '#route', '4: input [1, 0, 0] goes to DCR [1, 0, 0] or CRD [0, 0, 1]');
  assert.deepEqual(await page.locator('[aria-pressed=true]').allTextContents(), ['4', '4', '4']);
  // Focus may scroll another cell under a pointer that is left on the grid.
  await page.mouse.move(0, 0);
  await page.getByLabel('Sizes').focus();
  for (const key of ['Tab', 'ArrowRight', 'Tab', 'Tab', 'ArrowDown'])
    await page.keyboard.press(key);
  await shows(page, '#route', '13: input [3, 0, 1] goes to DCR [1, 0, 3] or CRD [0, 1, 3]');
  // The keys follow the screen from one channel to the next, and stop at its edge.
  await page.locator('#grid-input').getByText('5', { exact: true }).focus();
  for (const key of ['ArrowRight', 'ArrowUp', 'ArrowDown', 'ArrowDown'])
    await page.keyboard.press(key);
  await shows(page, '#route', '24: input [6, 0, 0]');
});

test('it fits a phone, and works there without WebGL', async (context) => {
  const page = await open(context, {
    viewport: { width: 360, height: 740 },
    isMobile: true,
    hasTouch: true,
    before: () => {
      for (const { prototype } of [HTMLCanvasElement, OffscreenCanvas]) {
        const { getContext } = prototype;
        prototype.getContext = function (kind) {
          return kind === 'webgl2' ? null : getContext.call(this, kind);
        };
      }
    },
  });
  await shows(page, '#webgl-time', 'WebGL2 is not available');
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await page.locator('#grid-CRD').getByText('31').tap();
  await shows(page, '#route', '31: input [7, 1, 1]');
});
