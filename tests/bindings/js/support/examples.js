import { readFileSync } from 'node:fs';
import path from 'node:path';

export const ROOT = path.resolve(import.meta.dirname, '../../../..');

/** The `js` blocks of a page, each with the output that the comments on its logs promise. */
export function examplesIn(file) {
  const page = readFileSync(path.join(ROOT, file), 'utf8');
  return Array.from(page.matchAll(/^```js\n(.*?)^```/gms), ([, code]) => ({
    code,
    output: Array.from(code.matchAll(/console\.log\(.*\); +\/\/ (.*)/g), ([, line]) => line),
  }));
}
