// Tensors in nested arrays and objects: a fused function's arguments, results and `out`.
import { isPixels, MAX_DEPTH } from './arrays.js';
import { refuse } from './message.js';
import { Tensor } from './tensor.js';

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // Another realm has an Object.prototype of its own.
  return Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
}

function isBranch(value: unknown): value is Record<string, unknown> {
  return Array.isArray(value) || (isPlainObject(value) && !isPixels(value));
}

/** A copy of the tree with other leaves. */
export function mapLeaves(tree: unknown, replace: (leaf: unknown) => unknown, depth = 0): unknown {
  if (!isBranch(tree)) return replace(tree);
  if (depth > MAX_DEPTH) throw new TypeError('fuse: arrays and objects may nest at most 32 deep');
  const map = (item: unknown): unknown => mapLeaves(item, replace, depth + 1);
  if (Array.isArray(tree)) return tree.map(map);
  return Object.fromEntries(Object.entries(tree).map(([key, item]) => [key, map(item)]));
}

/** What `given` has in the places of the model's tensors. All else must be as in the model. */
export function match(name: string, model: unknown, given: unknown): unknown[] {
  if (model instanceof Tensor) return [given];
  if (!isBranch(model)) {
    return Object.is(model, given) ? [] : refuse(name, `${String(model)}, as planned`, given);
  }
  const keys = Object.keys(model);
  if (!isBranch(given) || keys.length !== Object.keys(given).length) {
    const form = Array.isArray(model) ? `a list of ${keys.length}` : `{ ${keys.join(', ')} }`;
    refuse(name, form, given);
  }
  return keys.flatMap((key) => match(`${name}[${key}]`, model[key], given[key]));
}
