// Runs webgl-page.js in Chromium, on its software renderer.
import { launchBrowser, recordOutput, runModule } from '../../tests/bindings/js/support/browser.js';

const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  const output = recordOutput(page);
  await runModule(page, "import '../../../../bench/js/webgl-page.js';");
  console.log(['On a software renderer, which says little of a GPU:', ...output].join('\n'));
} finally {
  await browser.close();
}
