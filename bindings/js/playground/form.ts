// Reading the form, and marking the field at fault.
import type { Sizes } from 'restride';

import { element, say } from './dom.js';

/** A mistake in one field of the form. */
export class FieldError extends Error {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message);
  }
}

export function field(id: string): string {
  return element<HTMLInputElement>(id).value;
}

/** A whole number within the field's own limits. */
export function numberIn(id: string): number {
  const input = element<HTMLInputElement>(id);
  if (input.value !== '' && input.validity.valid) return Number(input.value);
  throw new FieldError(id, `the ${id} must be a whole number from ${input.min} to ${input.max}`);
}

export function sizesIn(id: string): Record<string, number> & Sizes {
  const words =
    field(id)
      .replace(/\s*=\s*/g, '=')
      .match(/[^\s,]+/g) ?? [];
  const sizes = new Map<string, number>();
  for (const word of words) {
    const [, name, size] = /^([^=]+)=(-?\d+)$/.exec(word) ?? [];
    if (!name) throw new FieldError(id, `write sizes as in p=2 q=2, not ${word}`);
    if (sizes.has(name)) throw new FieldError(id, `the size of ${name} is given twice`);
    sizes.set(name, Number(size));
  }
  return Object.fromEntries(sizes);
}

/** An empty message clears the error. */
export function showError(message: string, fieldAtFault?: string): void {
  say('error', message);
  element('results').classList.toggle('stale', message !== '');
  for (const input of element('controls').querySelectorAll('input, select')) {
    input.setAttribute('aria-invalid', `${input.id === fieldAtFault}`);
  }
}

export function chosenOption(): HTMLOptionElement {
  return element<HTMLSelectElement>('op').selectedOptions[0];
}

/** Shows the chosen op's hint, and only the fields that it reads. */
export function showChosenOp(): void {
  const { value: op, dataset } = chosenOption();
  say('hint', dataset.hint ?? '');
  for (const label of document.querySelectorAll<HTMLElement>('[data-ops]')) {
    label.hidden = !label.dataset.ops?.split(' ').includes(op);
  }
}
