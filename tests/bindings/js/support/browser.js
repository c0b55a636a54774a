import { existsSync } from 'node:fs';
import path from 'node:path';

import { build } from 'esbuild';
import { chromium } from 'playwright-core';

function findChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const candidates = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => path.join(folder, name)),
  );
  const found = process.env.CHROMIUM ?? candidates.find(existsSync);
  if (!found) throw new Error('Chromium is not on the PATH; install it, or set CHROMIUM');
  return found;
}

/** WebGL is rendered in software, so that every machine gives the same result. */
export function launchBrowser() {
  return chromium.launch({
    executablePath: findChromium(),
    args: [
      ...['--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-quic'],
      ...['--disable-background-networking', '--disable-component-update', '--disable-sync'],
    ],
  });
}

/** A module with all that it imports, as one text. Its imports are relative to this folder. */
export async function bundle(contents) {
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: import.meta.dirname },
    bundle: true,
    format: 'esm',
    write: false,
  });
  return outputFiles[0].text;
}

/** Runs such a module in a page, and waits for its last statement. */
export async function runModule(page, contents) {
  const code = await bundle(contents);
  await page.evaluate(async (text) => {
    await import(URL.createObjectURL(new Blob([text], { type: 'text/javascript' })));
  }, code);
}

/** Collects what a page logs, and its uncaught errors. */
export function recordOutput(page) {
  const lines = [];
  page.on('console', (message) => message.type() === 'log' && lines.push(message.text()));
  page.on('pageerror', (error) => lines.push(String(error)));
  return lines;
}
