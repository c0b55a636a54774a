// The op that the form describes.
import type { Order, PadMode, Restride, Tensor } from 'restride';

import { field, numberIn, sizesIn } from './form.js';
import type { Drawing } from './sheet.js';

export interface Op {
  /** What the picture's height and width should divide by. */
  multiples?: [number, number];
  /** A new tensor that suits the op, if the picture itself does not. */
  inputFrom?(image: Tensor): Tensor;
  inputDrawing?: Drawing;
  /** It is always fused. */
  run(x: Tensor): Tensor;
  drawing?: Drawing;
  /** The field at fault, if restride refuses the call for this cause. */
  blame(cause: string): string;
}

/** The names in each axis of one side of a pattern. */
function groupsOf(side = ''): string[][] {
  return (side.match(/\([^)]*\)|[^\s()]+/g) ?? []).map((group) => group.match(/[^\s()]+/g) ?? []);
}

/** The colour is the input's last axis. Where the pattern puts it tells how to draw the result. */
function drawingOf(left: string[][], right: string[][], sizes: Record<string, number>): Drawing {
  const colour = left.at(-1)?.at(-1) ?? '';
  const last = right.at(-1) ?? [];
  if (!last.includes(colour)) return { last: 'width' };
  if (last.length > 1) return { last: right.length > 2 ? 'channels' : 'width' };
  return {
    last: 'colour',
    columns: right[0].length > 1 ? sizes[right[0].at(-1) ?? ''] : undefined,
  };
}

/** What an axis of the picture must divide by, so that the pattern can infer a size from it. */
function multipleOf(left: string[][], axis: number, sizes: Record<string, number>): number {
  const ellipsis = left.findIndex(([name]) => name === '...');
  const place = ellipsis < 0 || axis < ellipsis ? axis : axis + left.length - 3;
  const group = axis >= ellipsis && place <= ellipsis ? [] : (left[place] ?? []);
  const given = group.map((name) => (Object.hasOwn(sizes, name) ? sizes[name] : Number(name)));
  const known = given.filter((size) => !Number.isNaN(size));
  return known.length < group.length ? known.reduce((a, b) => a * b, 1) : 1;
}

function patternOp(
  rs: Restride,
  name: 'rearrange' | 'repeat',
  patternField: string,
  sizesField: string,
): Op {
  const [pattern, sizes] = [field(patternField), sizesIn(sizesField)];
  const [left, right] = [0, 1].map((side) => groupsOf(pattern.split('->')[side]));
  return {
    multiples: [multipleOf(left, 0, sizes), multipleOf(left, 1, sizes)],
    run: (x) => rs[name](x, pattern, sizes),
    drawing: drawingOf(left, right, sizes),
    blame: (cause) =>
      /\bsize\b/.test(cause) && !cause.includes('only number') ? sizesField : patternField,
  };
}

function depthToSpace(rs: Restride): Op {
  const [block, order] = [numberIn('block'), field('order') as Order];
  return {
    multiples: [block, block],
    inputFrom: (image) => rs.spaceToDepth(image, block, 'HWC', 'DCR'),
    inputDrawing: { last: 'channels' },
    run: (x) => rs.depthToSpace(x, block, 'HWC', order),
    blame: () => 'block',
  };
}

function spaceToDepth(rs: Restride): Op {
  const [block, order] = [numberIn('block'), field('order') as Order];
  return {
    multiples: [block, block],
    run: (x) => rs.spaceToDepth(x, block, 'HWC', order),
    drawing: { last: 'channels' },
    blame: () => 'block',
  };
}

function spaceToBatch(rs: Restride): Op {
  const block = numberIn('block');
  return {
    multiples: [block, block],
    inputFrom: (image) => rs.expandDims(image, 0),
    run: (x) => rs.spaceToBatch(x, [block, block]),
    blame: () => 'block',
  };
}

function pad(rs: Restride): Op {
  const [margin, mode] = [numberIn('margin'), field('mode') as PadMode];
  const both = [margin, margin] as const;
  return {
    run: (x) => rs.pad(x, [both, both, [0, 0]], mode),
    blame: () => 'margin',
  };
}

function roll(rs: Restride): Op {
  const shift = numberIn('shift');
  return {
    run: (x) => rs.roll(x, shift, [0, 1]),
    blame: () => 'shift',
  };
}

function withMirrorImage(rs: Restride, name: 'concatenate' | 'stack'): Op {
  return { run: (x) => rs[name]([x, rs.flip(x, 1)], 0), blame: () => 'op' };
}

function overlappingTiles(rs: Restride): Op {
  const [tile, margin] = [numberIn('tile'), numberIn('margin')];
  const run = (x: Tensor): Tensor => {
    // The far margin also fills the last tile.
    const around = (side: number) => [margin, margin + ((tile - (side % tile)) % tile)] as const;
    const padded = rs.pad(x, [around(x.shape[0]), around(x.shape[1]), [0, 0]], 'reflect');
    const tiles = rs.windows(padded, tile + 2 * margin, tile, [0, 1]);
    return rs.rearrange(tiles, 'y x c h w -> y x h w c');
  };
  return { run, blame: () => 'tile' };
}

const OPS: Record<string, (rs: Restride) => Op> = {
  rearrange: (rs) => patternOp(rs, 'rearrange', 'pattern', 'sizes'),
  repeat: (rs) => patternOp(rs, 'repeat', 'repeat-pattern', 'repeat-sizes'),
  concatenate: (rs) => withMirrorImage(rs, 'concatenate'),
  stack: (rs) => withMirrorImage(rs, 'stack'),
  ...{ depthToSpace, spaceToDepth, spaceToBatch, pad, roll, overlappingTiles },
};

export function chosenOp(rs: Restride): Op {
  return OPS[field('op')](rs);
}
