// What each dense op means, index by index. Given a shape, each draws a call that suits it, or null:
//   args    what follows the tensor
//   to      the result's shape
//   source  the input's index for an index of the result, or null where `value` pads
//   parts   in place of those two, for an op that gives a list: both for each tensor
//   join    for a list: which `parts` go along which `axis`. The rest then describes what is joined.
import { product, range } from './random.js';

export const ravel = (index, shape) => index.reduce((flat, i, axis) => flat * shape[axis] + i, 0);
export const unravel = (flat, shape) =>
  shape.map((size, axis) => Math.floor(flat / product(shape.slice(axis + 1))) % size);

const modulo = (i, size) => ((i % size) + size) % size;
const inOrder = (from, to) => ({ to, source: (index) => unravel(ravel(index, to), from) });
const within = (index, shape) => (index.every((i, a) => i >= 0 && i < shape[a]) ? index : null);

/** Changes one axis alone. */
const along = (from, axis, size, source) => ({
  to: from.with(axis, size),
  source: (index) => index.with(axis, source(index[axis])),
});

function inverse(from, { to, source }) {
  const outputs = range(product(to)).map((i) => unravel(i, to));
  const table = new Map(outputs.map((index) => [String(source(index)), index]));
  return { to: from, source: (index) => table.get(String(index)) };
}

function fromDepth(from, { channel, spatial, order }, block) {
  const side = (axis) => block[spatial.indexOf(axis)] ?? 1;
  const to = from.map((size, axis) => size * side(axis));
  to[channel] /= product(block);
  const source = (index) => {
    const places = spatial.map((axis) => index[axis] % side(axis));
    const [k, place] = [index[channel], ravel(places, block)];
    const deep = order === 'DCR' ? place * to[channel] + k : k * product(block) + place;
    return index.map((i, axis) => Math.floor(i / side(axis))).with(channel, deep);
  };
  return { to, source };
}

function toDepth(from, axes, block) {
  const deep = from.map((size, axis) => size / (block[axes.spatial.indexOf(axis)] ?? 1));
  deep[axes.channel] *= product(block);
  return inverse(deep, fromDepth(deep, axes, block));
}

function drawLayout(random, rank) {
  const layouts = ['W', 'HW', 'DHW'].flatMap((s) => [`NC${s}`, `N${s}C`, `C${s}`, `${s}C`]);
  const layout = random.pick(layouts.filter((name) => name.length === rank));
  const spatial = layout && range(rank).filter((axis) => 'DHW'.includes(layout[axis]));
  const order = random.pick(['DCR', 'CRD']);
  return layout && { layout, channel: layout.indexOf('C'), spatial, order };
}

const lastThree = ({ length }) => ({
  channel: length - 3,
  spatial: [length - 2, length - 1],
  order: 'CRD',
});

function toBatch(from, block, margins) {
  const spatial = (values, change) =>
    values.map((value, axis) => (block[axis - 1] ? change(value, axis - 1) : value));
  const to = spatial(from, (size, i) => (margins[i][0] + size + margins[i][1]) / block[i]);
  to[0] *= product(block);
  const source = (index) => {
    const places = unravel(index[0], [...block, from[0]]);
    const moved = spatial(index, (at, i) => at * block[i] + places[i] - margins[i][0]);
    return within(moved.with(0, places.at(-1)), from);
  };
  return { to, source };
}

const MARGIN_SOURCES = {
  constant: (i) => i,
  edge: (i, size) => Math.min(Math.max(i, 0), size - 1),
  wrap: modulo,
  symmetric: (i, size) => Math.min(modulo(i, 2 * size), modulo(-1 - i, 2 * size)),
  reflect: (i, size) =>
    size === 1 ? 0 : Math.min(modulo(i, 2 * size - 2), modulo(-i, 2 * size - 2)),
};

/** Each part is the tensor itself, as null, or the shape of another input. */
function drawJoin(random, from, stacks, axis) {
  const other = () => (stacks ? from : from.with(axis, random.between(0, 3)));
  const parts = range(random.between(0, 2)).map(() => (random.oneIn(3) ? null : other()));
  parts.splice(random.between(0, parts.length), 0, null);
  const shapes = parts.map((part) => (stacks ? from.toSpliced(axis, 0, 1) : (part ?? from)));
  const length = shapes.reduce((sum, shape) => sum + shape[axis], 0);
  return { parts, shapes, axis, shape: shapes[0].with(axis, length) };
}

function joining(random, from, stacks) {
  const rank = from.length + Number(stacks);
  const join = drawJoin(random, from, stacks, random.between(0, rank - 1));
  return { join, args: [random.spelling(join.axis, rank)], ...inOrder(join.shape, join.shape) };
}

/** Splits some axes in two, adds new ones, shuffles them all and merges some neighbours. */
function byPattern(random, shape, newAxes) {
  const join = random.oneIn(4) ? drawJoin(random, shape, true, 0) : undefined;
  const sizes = {};
  const left = (join?.shape ?? shape).map((size, axis) => {
    if (!random.oneIn(3)) return [{ name: `a${axis}`, size }];
    const inner = (sizes[`b${axis}`] = random.divisor(size));
    return [
      { name: `a${axis}`, size: size / inner },
      { name: `b${axis}`, size: inner },
    ];
  });
  const added = random.sizes(newAxes, 3).map((size, i) => {
    return random.oneIn(2)
      ? { name: size, size }
      : { name: `r${i}`, size: (sizes[`r${i}`] = size) };
  });
  const all = [...left.flat(), ...added];
  const shuffled = random.permutation(all.length).map((i) => all[i]);
  const right = [];
  for (const axis of shuffled) {
    if (right.length === 0 || random.oneIn(2)) right.push([]);
    right.at(-1).push(axis);
  }
  const spell = (side) => side.map((group) => `(${group.map((a) => a.name).join(' ')})`).join(' ');
  const sizesOf = (group) => group.map((axis) => axis.size);
  const to = right.map((group) => product(sizesOf(group)));
  const source = (index) => {
    const digits = unravel(ravel(index, to), sizesOf(shuffled));
    const digit = (axis) => digits[shuffled.indexOf(axis)];
    return left.map((group) => ravel(group.map(digit), sizesOf(group)));
  };
  return { join, args: [`${spell(left)} -> ${spell(right)}`, sizes], to, source };
}

/** An argument that may be given as nested arrays, or as a tensor of one of these dtypes. */
export class Operand {
  constructor(shape, numbers, dtypes) {
    Object.assign(this, { shape, numbers, dtypes });
  }
}

export const COPIES = {
  depthToSpace(random, from) {
    const axes = drawLayout(random, from.length);
    if (!axes) return null;
    const block = random.factors(from[axes.channel], axes.spatial.length);
    return { args: [block, axes.layout, axes.order], ...fromDepth(from, axes, block) };
  },
  spaceToDepth(random, from) {
    const axes = drawLayout(random, from.length);
    if (!axes) return null;
    const block = axes.spatial.map((axis) => random.divisor(from[axis]));
    return { args: [block, axes.layout, axes.order], ...toDepth(from, axes, block) };
  },
  pixelShuffle(random, from, p = random.between(2, 3)) {
    if (from.at(-3) % (p * p) !== 0) return null;
    return { args: [p], ...fromDepth(from, lastThree(from), [p, p]) };
  },
  pixelUnshuffle(random, from, p = random.between(2, 3)) {
    if (from.length < 3 || from.at(-2) % p !== 0 || from.at(-1) % p !== 0) return null;
    return { args: [p], ...toDepth(from, lastThree(from), [p, p]) };
  },
  channelShuffle(random, from, [axis] = random.axes(from.length, 1)) {
    const [size, groups] = [from[axis], random.divisor(from[axis])];
    const source = (k) => (k % groups) * (size / groups) + Math.floor(k / groups);
    return { args: [groups, axis], ...along(from, axis, size, source) };
  },
  reorderChannels(random, from, [axis] = random.axes(from.length, 1)) {
    const block = random.factors(from[axis], 2);
    const channels = from[axis] / product(block);
    const source = (k) => (k % channels) * product(block) + Math.floor(k / channels);
    return { args: [block, axis, 'CRD', 'DCR'], ...along(from, axis, from[axis], source) };
  },
  spaceToBatch(random, from, value = random.between(0, 100)) {
    if (from.length < 2) return null;
    const block = random.sizes(random.between(1, Math.min(2, from.length - 1)), 3);
    const margins = block.map((side, i, _, before = random.between(0, 2)) => {
      return [before, modulo(-before - from[i + 1], side)];
    });
    return { args: [block, margins, value], value, ...toBatch(from, block, margins) };
  },
  batchToSpace(random, from) {
    if (from.length < 2) return null;
    const block = random.factors(from[0], random.between(1, Math.min(2, from.length - 1)));
    const crops = block.map(() => [random.between(0, 1), random.between(0, 1)]);
    const space = from.with(0, from[0] / product(block));
    block.forEach((side, i) => (space[i + 1] = from[i + 1] * side - crops[i][0] - crops[i][1]));
    if (space.some((size) => size < 1)) return null;
    return { args: [block, crops], ...inverse(space, toBatch(space, block, crops)) };
  },
  pad(random, from, value = random.between(0, 100)) {
    const mode = random.pick(Object.keys(MARGIN_SOURCES));
    const margins = from.map(() => [0, 0]);
    for (const axis of random.axes(from.length, 2)) {
      margins[axis] = range(2).map(() => random.between(0, random.pick([2, 7])));
    }
    if (mode === 'constant' && random.oneIn(2)) {
      margins[from.length - 1] = [0, 0];
      value = range(from.at(-1)).map(() => random.pick([0, 7, 100]));
    }
    const to = from.map((size, axis) => margins[axis][0] + size + margins[axis][1]);
    const inside = (i, axis) => MARGIN_SOURCES[mode](i - margins[axis][0], from[axis]);
    const source = (index) => within(index.map(inside), from);
    return { args: [margins, mode, mode === 'constant' ? value : 0], value, to, source };
  },
  roll(random, from) {
    const axes = range(random.between(0, 2)).map(() => random.between(0, from.length - 1));
    const shifts = range(axes.length || 1).map(() => random.between(-20, 20));
    if (axes.length === 0) {
      const source = (index) =>
        unravel(modulo(ravel(index, from) - shifts[0], product(from)), from);
      return { args: [shifts[0], undefined], to: from, source };
    }
    const back = (index, axis, i) => index.with(axis, modulo(index[axis] - shifts[i], from[axis]));
    return { args: [shifts, axes], to: from, source: (index) => axes.reduce(back, index) };
  },
  copy: (random, from) => ({ args: [], ...inOrder(from, from) }),
  rearrange: (random, from) => byPattern(random, from, 0),
  repeat: (random, from) => byPattern(random, from, random.between(1, 2)),
  reshape(random, from) {
    const sizes = random.factors(product(from), random.between(0, 3));
    const place = random.between(0, sizes.length);
    const to = sizes.toSpliced(place, 0, product(from) / product(sizes));
    return { args: [to.with(place, -1)], ...inOrder(from, to) };
  },
  flatten(random, from, [start] = random.axes(from.length, 1)) {
    const end = random.between(start, from.length - 1);
    const to = from.toSpliced(start, end + 1 - start, product(from.slice(start, end + 1)));
    return { args: [start, random.spelling(end, from.length)], ...inOrder(from, to) };
  },
  concatenate: (random, from) => joining(random, from, false),
  stack: (random, from) => joining(random, from, true),
  take(random, from, [axis] = random.axes(from.length, 1)) {
    const value = random.oneIn(3) ? random.between(0, 100) : undefined;
    const [size, shape] = [from[axis], random.sizes(random.between(1, 2), 5)];
    const reach = value === undefined ? size - 1 : size + 1;
    const numbers = range(product(shape)).map(() => random.between(-size, reach));
    const source = (index) => {
      const i = numbers[ravel(index.slice(axis, axis + shape.length), shape)];
      const picked = value === undefined ? modulo(i, size) : i;
      return within(index.toSpliced(axis, shape.length, picked), from);
    };
    const args = [new Operand(shape, numbers, ['int8', 'int32', 'int64']), axis, value];
    return { args, value, to: from.toSpliced(axis, 1, ...shape), source };
  },
};

export const VIEWS = {
  expandDims(random, from, axis = random.between(0, from.length)) {
    const to = from.toSpliced(axis, 0, 1);
    return { args: [random.spelling(axis, to.length)], ...inOrder(from, to) };
  },
  squeeze(random, from, axis = from.indexOf(1)) {
    if (axis < 0 || product(from) === 1) return null;
    const all = from.filter((size) => size > 1);
    if (random.oneIn(2)) return { args: [], ...inOrder(from, all) };
    return { args: [axis], ...inOrder(from, from.toSpliced(axis, 1)) };
  },
  permute(random, from, axes = random.permutation(from.length)) {
    const source = (index) => from.map((_, axis) => index[axes.indexOf(axis)]);
    return { args: [axes], to: axes.map((axis) => from[axis]), source };
  },
  flip(random, from, axes = random.axes(from.length, 3)) {
    const source = (index) => index.map((i, a) => (axes.includes(a) ? from[a] - 1 - i : i));
    return { args: [axes], to: from, source };
  },
  slice(random, from, [axis] = random.axes(from.length, 1)) {
    const low = random.between(0, from[axis] - 1);
    const high = random.between(low, from[axis] - 1);
    const step = random.pick([1, 1, 2, 3, -1, -2]);
    const [start, stop] = step > 0 ? [low, high + 1] : [high, low - 1 - from[axis]];
    const count = Math.floor((high - low) / Math.abs(step)) + 1;
    return {
      args: [axis, start, stop, step],
      ...along(from, axis, count, (i) => start + i * step),
    };
  },
  broadcastTo(random, from, added = random.sizes(random.between(0, 1), 3)) {
    const to = [...added, ...from.map((size) => (size > 1 ? size : random.between(1, 4)))];
    const source = (index) => from.map((size, axis) => index[added.length + axis] % size);
    return { args: [to], to, source };
  },
  windows(random, from, axes = random.axes(from.length, 2)) {
    const sizes = axes.map((axis) => random.between(1, from[axis]));
    const steps = random.sizes(axes.length, 3);
    const to = [...from, ...sizes];
    axes.forEach((axis, i) => (to[axis] = Math.floor((from[axis] - sizes[i]) / steps[i]) + 1));
    const source = (index) => {
      const at = index.slice(0, from.length);
      axes.forEach((axis, i) => (at[axis] = at[axis] * steps[i] + index[from.length + i]));
      return at;
    };
    return { args: [sizes, steps, axes], to, source };
  },
  split(random, from, [axis] = random.axes(from.length, 1)) {
    const [size, count] = [from[axis], random.oneIn(2) && random.divisor(from[axis])];
    const cuts = range(random.between(0, 3)).map(() => random.between(0, size));
    const starts = count ? range(count).map((i) => (i * size) / count) : [0, ...cuts];
    starts.sort((a, b) => a - b);
    const sizes = starts.map((start, i) => (starts[i + 1] ?? size) - start);
    const given = count ? { parts: count } : sizes.with(random.between(0, cuts.length), -1);
    const parts = starts.map((start, i) => along(from, axis, sizes[i], (k) => start + k));
    return { args: [given, axis], parts };
  },
  unstack(random, from, [axis] = random.axes(from.length, 1)) {
    if (from.length < 2 || from[axis] > 6) return null;
    const to = from.toSpliced(axis, 1);
    const parts = range(from[axis]).map((i) => ({ to, source: (at) => at.toSpliced(axis, 0, i) }));
    return { args: [axis], parts };
  },
};
