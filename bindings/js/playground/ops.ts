// The op that the form describes.
import type { Options, Order, Restride, Sizes, Tensor } from 'restride';

import { element } from './dom.js';

export interface Op {
  hint: string;
  /** A new tensor that suits the op. */
  inputFrom(image: Tensor): Tensor;
  run(x: Tensor, options?: Options): Tensor;
}

export function field(id: string): string {
  return element<HTMLInputElement>(id).value;
}

function parseSizes(text: string): Sizes {
  const words = text.replace(/\s*=\s*/g, '=').match(/[^\s,]+/g) ?? [];
  return Object.fromEntries(
    words.map((word) => {
      const match = /^([^=]+)=(-?\d+)$/.exec(word);
      if (!match) throw new Error(`Write sizes as in p=2 q=2, not ${word}`);
      return [match[1], Number(match[2])];
    }),
  );
}

export function chosenOp(rs: Restride): Op {
  const block = Number(field('block'));
  const order = field('order') as Order;
  switch (field('op')) {
    case 'depthToSpace':
      return {
        hint: 'The input is the image packed in DCR order. Read as CRD, it comes out scrambled.',
        inputFrom: (image) => rs.spaceToDepth(image, block, 'HWC', 'DCR'),
        run: (x, options) => rs.depthToSpace(x, block, 'HWC', order, options),
      };
    case 'spaceToDepth':
      return {
        hint: 'Each channel of the output is drawn as one grey tile.',
        inputFrom: (image) => image.to('wasm'),
        run: (x, options) => rs.spaceToDepth(x, block, 'HWC', order, options),
      };
    case 'spaceToBatch':
      return {
        hint: 'Each item of the batch is drawn as one tile.',
        inputFrom: (image) => rs.expandDims(image, 0),
        run: (x, options) => rs.spaceToBatch(x, [block, block], [], 0, options),
      };
    default: {
      const [pattern, sizes] = [field('pattern'), parseSizes(field('sizes'))];
      return {
        hint: 'The axes are height, width and colour. Leading axes of the output are drawn as tiles.',
        inputFrom: (image) => image.to('wasm'),
        run: (x, options) => rs.rearrange(x, pattern, sizes, options),
      };
    }
  }
}
