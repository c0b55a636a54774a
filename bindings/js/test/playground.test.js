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

test('every op runs on both devices, and a software renderer is named', async (context) => {
  const page = await open(context);
  await shows(page, '#webgl-name', 'software renderer');
  for (const [op, shape] of [
    ['Depth to space', '[288, 480, 3]'],
    ['Space to depth', '[144, 240, 12]'],
    ['Space to batch', '[4, 144, 240, 3]'],
    ['Rearrange by pattern', '[9, 96, 160, 3]'],
  ]) {
    await page.selectOption('#op', { label: op });
    await shows(page, '#output-shape', shape);
    await shows(page, '#webgl-time', /^[\d.]+ ms$/);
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
  await drop(await page.screenshot({ clip: { x: 0, y: 0, width: 100, height: 7 } }), 'strip.png');
  await shows(page, '#output-shape', '[96, 7, 3]');
});

test('errors appear as text, and go when mended', async (context) => {
  const page = await open(context);
  await page.locator('#pattern').fill('<img src=x> -> a');
  await shows(page, '#error', '<img src=x>');
  assert.equal(await page.locator('img').count(), 0);
  await page.locator('#pattern').fill('(h p) (w q) c -> h w (p q c)');
  await shows(page, '#output-shape', '[96, 160, 27]');
  assert.equal(await page.textContent('#error'), '');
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
