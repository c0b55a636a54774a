// Runs a benchmark of this folder in Chromium, whose WebGL is then a software renderer.
import path from 'node:path';

import { launchBrowser, recordOutput, runModule } from '../../tests/bindings/js/support/browser.js';

const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  const output = recordOutput(page);
  await runModule(page, `import ${JSON.stringify(path.resolve(process.argv[2]))};`);
  console.log([`In Chromium ${browser.version()}:`, ...output].join('\n'));
} finally {
  await browser.close();
}
