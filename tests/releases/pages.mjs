// Usage: node pages.mjs MODULE...
// Runs each module in a page of Chromium, and fails if one throws.
import path from 'node:path';

import { launchBrowser, runModule } from '../../bindings/js/test/support/browser.js';

const browser = await launchBrowser();
try {
  for (const file of process.argv.slice(2)) {
    await runModule(await browser.newPage(), `import ${JSON.stringify(path.resolve(file))};`);
    console.log(`${file} passed`);
  }
} finally {
  await browser.close();
}
