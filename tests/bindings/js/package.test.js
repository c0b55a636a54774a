// The packed package, as a user gets it: installed outside the checkout.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';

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

test("it is under 300 KB, and has the library's version", () => {
  assert.ok(statSync(tarball).size < 300_000, `${statSync(tarball).size} bytes`);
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

test('its types accept TensorFlow.js and refuse a wrong layout', () => {
  const { resolve } = createRequire(import.meta.url);
  const tfjs = path.join(path.dirname(resolve('@tensorflow/tfjs-core')), 'index.js');
  write(
    'typed.ts',
    `import * as tf from ${JSON.stringify(tfjs)};
    import { init } from 'restride';
    import { registerKernels } from 'restride/tfjs';
    const rs = await init();
    await registerKernels(tf, rs);
    rs.depthToSpace([[[[1]]]], 1, 'NHWC');
    // @ts-expect-error
    rs.depthToSpace([[[[1]]]], 1, 'NWHC');`,
  );
  const flags = ['--noEmit', '--strict', '--target', 'es2022', '--module', 'nodenext'];
  run(process.execPath, resolve('typescript/bin/tsc'), ...flags, '--skipLibCheck', 'typed.ts');
});
