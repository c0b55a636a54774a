export function element<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

/** Always as text, never as markup. */
export function say(id: string, text: string): void {
  element(id).textContent = text;
}

export function showList(numbers: readonly number[]): string {
  return `[${numbers.join(', ')}]`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
