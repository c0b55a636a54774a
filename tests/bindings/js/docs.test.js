import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, recordOutput, runModule } from './support/browser.js';
import { examplesIn } from './support/examples.js';

test('the examples in the docs print what they say', async (context) => {
  const browser = await launchBrowser();
  context.after(() => browser.close());
  const examples = ['docs/web.md', 'bindings/js/README.md'].flatMap(examplesIn);
  assert.ok(examples.length > 0);
  for (const { code, output } of examples) {
    const page = await browser.newPage();
    const printed = recordOutput(page);
    await runModule(page, code);
    assert.ok(output.length > 0, `this promises no output:\n${code}`);
    assert.deepEqual(printed, output, code);
  }
});
