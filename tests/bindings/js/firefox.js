// Runs the seeded tests of WebAssembly and WebGL2 in Firefox. Playwright drives only its own build
// of that browser, so the page reports to a local server instead.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';

import { bundle } from './support/browser.js';

const code = await bundle(`
  import { init } from 'restride';
  import { checkChains, checkEveryOp } from './seeded.js';

  let report = 'passed in ' + navigator.userAgent;
  try {
    const rs = await init();
    checkEveryOp(rs, 'wasm', 30);
    checkChains(rs, 'wasm', 600);
    checkEveryOp(rs, 'webgl', 5);
    checkChains(rs, 'webgl', 100);
    const lent = await init({ gl: document.createElement('canvas').getContext('webgl2') });
    for (const dtype of ['float32', 'int32']) {
      const image = lent.tensor([1, 2], [2], dtype).toTexture();
      const values = lent.fromTexture(image, [2], dtype).dataSync().join();
      if (values !== '1,2') throw new Error('a texture gave ' + values);
    }
  } catch (error) {
    report = String(error);
  }
  await fetch('/report', { method: 'POST', body: report });
`);

const server = createServer(async (request, response) => {
  if (request.url === '/report') server.emit('report', await text(request));
  const isScript = request.url === '/test.js';
  response.setHeader('Content-Type', `text/${isScript ? 'javascript' : 'html'}; charset=utf-8`);
  response.end(isScript ? code : '<!doctype html><script type="module" src="test.js"></script>');
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const { port } = server.address();

// A software renderer is allowed, and Firefox's own requests go no further than this server.
const preferences = {
  'webgl.force-enabled': true,
  'network.proxy.type': 1,
  'network.proxy.failover_direct': false,
  'network.proxy.allow_bypass': false,
  'network.dns.disabled': true,
  ...Object.fromEntries(
    ['http', 'ssl'].flatMap((kind) => [
      [`network.proxy.${kind}`, '127.0.0.1'],
      [`network.proxy.${kind}_port`, port],
    ]),
  ),
};
const profile = mkdtempSync(path.join(tmpdir(), 'restride-'));
const lines = Object.entries(preferences).map((pair) => JSON.stringify(pair).slice(1, -1));
writeFileSync(path.join(profile, 'user.js'), lines.map((line) => `user_pref(${line});\n`).join(''));

const firefox = spawn(
  process.env.FIREFOX ?? 'firefox-esr',
  ['--no-remote', '--profile', profile, `http://127.0.0.1:${port}/`],
  { stdio: 'ignore', timeout: 600_000 },
);
const exit = once(firefox, 'exit').then(() => ['Firefox ended without a report']);
const [report] = await Promise.race([once(server, 'report'), exit]);
firefox.kill();
await exit;
server.close();
rmSync(profile, { recursive: true, maxRetries: 10 });
console.log(report);
process.exitCode = report.startsWith('passed') ? 0 : 1;
