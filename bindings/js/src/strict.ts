// JavaScript drops a spare argument or an unknown key without a word. Here each is an error.
import { refuse } from './message.js';

export function checkObject(name: string, value: unknown, keys?: string[]): void {
  // A Map, a promise or a WebGL context is an object too, but has no keys to read.
  if (Object.prototype.toString.call(value) !== '[object Object]') refuse(name, 'an object', value);
  const unknown = keys && Object.keys(value as object).find((key) => !keys.includes(key));
  if (unknown !== undefined) refuse(`each key of ${name}`, `one of ${keys?.join(', ')}`, unknown);
}

export function checkCount(name: string, most: number, args: unknown[]): void {
  if (args.length <= most || args.slice(most).every((spare) => spare === undefined)) return;
  const taken = `${name} takes at most ${most} argument${most === 1 ? '' : 's'}`;
  throw new TypeError(`${taken}, not ${args.length}`);
}

/**
 * Makes these methods refuse more arguments than they declare. A parameter with a default value
 * would not be counted, so theirs have none.
 */
export function refuseSpareArguments(owner: object, names: string[]): void {
  const methods = owner as Record<string, (...args: unknown[]) => unknown>;
  for (const name of names) {
    const method = methods[name];
    methods[name] = function (...args) {
      checkCount(name, method.length, args);
      return method.apply(this, args);
    };
  }
}
