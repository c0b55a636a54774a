// The packed package, as a user gets it: installed outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';

import { buildSync } from 'esbuild';
import { build, createServer, preview } from 'vite';

import { launchBrowser, recordOutput } from './support/browser.js';
import { examplesIn, ROOT } from './support/examples.js';

const { version } = JSON.parse(readFileSync(path.join(ROOT, 'bindings/js/package.json')));
const tarball = path.resolve(ROOT, process.env.BUILD ?? 'build', `restride-${version}.tgz`);
const [example] = examplesIn('README.md');

const root = mkdtempSync(path.join(tmpdir(), 'restride-'));
after(() => rmSync(root, { recursive: true }));
const write = (name, text) => writeFileSync(path.join(root, name), text);
const run = (command, ...words) => execFileSync(command, words, { cwd: root, encoding: 'utf8' });

write('package.json', '{"type": "module"}');
write('main.js', example.code);
write('index.html', '<!doctype html><script type="module" src="main.js"></script>');
run('npm', 'install', '--offline', '--no-audit', '--no-fund', tarball);

test("it has the library's version", () => {
  const { resolve } = createRequire(path.join(root, 'main.js'));
  assert.equal(JSON.parse(readFileSync(resolve('restride/package.json'))).version, version);
  const project = readFileSync(path.join(ROOT, 'CMakeLists.txt'), 'utf8');
  assert.equal(/restride VERSION (\S+)/.exec(project)[1], version);
});

test("the README's example runs in Node", () => {
  assert.deepEqual(run(process.execPath, 'main.js').trim().split('\n'), example.output);
});

test("the README's example runs in a Vite page, in development and built", async (context) => {
  const browser = await launchBrowser();
  context.after(() => browser.close());
  const config = { root, logLevel: 'error' };
  await build(config);
  for (const start of [async () => (await createServer(config)).listen(), () => preview(config)]) {
    const server = await start();
    context.after(() => server.close());
    const page = await browser.newPage();
    const output = recordOutput(page);
    await page.goto(server.resolvedUrls.local[0]);
    // Importing a module again waits for its first run to end.
    await page.evaluate(() => import(document.querySelector('script:not([src*="@vite"])').src));
    assert.deepEqual(output, example.output);
  }
});

test('a bundle has the size that the docs state, within a tenth', () => {
  const options = { bundle: true, minify: true, format: 'esm', write: false };
  const [{ contents }] = buildSync({
    entryPoints: [path.join(root, 'main.js')],
    ...options,
  }).outputFiles;
  const page = readFileSync(path.join(ROOT, 'docs/web.md'), 'utf8');
  const [, ...stated] = /(\d+)\sKB,\sor\s(\d+)\sKB\swith\sgzip/.exec(page);
  [contents, gzipSync(contents)].forEach(({ length }, i) => {
    assert.ok(Math.abs(length / 1000 / stated[i] - 1) < 0.1, `${length} bytes`);
  });
});

test('its types accept what works, with no cast, and refuse what does not', () => {
  for (const scope of ['@tensorflow', 'onnxruntime-common']) {
    symlinkSync(path.join(ROOT, 'node_modules', scope), path.join(root, 'node_modules', scope));
  }
  write('typed.ts', readFileSync(new URL('support/typed.ts', import.meta.url)));
  const flags = ['--noEmit', '--strict', '--target', 'es2022', '--module', 'nodenext'];
  const tsc = path.join(ROOT, 'node_modules/typescript/bin/tsc');
  run(process.execPath, tsc, ...flags, '--skipLibCheck', 'typed.ts');
});
