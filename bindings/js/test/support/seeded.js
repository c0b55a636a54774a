// Seeded calls of every op, checked against each op's definition. Runs in Node and in a page.

const ARRAYS = {
  uint8: Uint8Array,
  float16: Uint16Array,
  int32: Int32Array,
  float32: Float32Array,
  int64: BigInt64Array,
  float64: Float64Array,
};

const product = (sizes) => sizes.reduce((a, b) => a * b, 1);
const range = (count) => Array.from({ length: count }, (_, i) => i);
const ravel = (index, shape) => index.reduce((flat, i, axis) => flat * shape[axis] + i, 0);
const unravel = (flat, shape) =>
  shape.map((size, axis) => Math.floor(flat / product(shape.slice(axis + 1))) % size);

class Random {
  constructor(seed) {
    this.state = BigInt(seed);
  }
  between(low, high) {
    this.state = BigInt.asUintN(64, this.state * 6364136223846793005n + 1442695040888963407n);
    return low + (Number(this.state >> 33n) % (high - low + 1));
  }
  pick(choices) {
    return choices[this.between(0, choices.length - 1)];
  }
  sizes(count, most) {
    return range(count).map(() => this.between(1, most));
  }
  permutation(count) {
    const left = range(count);
    return range(count).map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }
}

// A case: the input's and the output's shape, the call, and the input index of an output index.

function blocks(random, layout, order) {
  const [p, n, c] = random.sizes(3, 3);
  const [h, w] = [random.between(1, 4), random.between(1, 20)];
  const laid = (x) => (layout === 'NCHW' ? x : [x[0], x[2], x[3], x[1]]);
  const source = (index) => {
    const [b, k, y, x] = layout === 'NCHW' ? index : [index[0], index[3], index[1], index[2]];
    const place = (y % p) * p + (x % p);
    const channel = order === 'DCR' ? place * c + k : k * p * p + place;
    return laid([b, channel, Math.floor(y / p), Math.floor(x / p)]);
  };
  return { p, from: laid([n, c * p * p, h, w]), to: laid([n, c, h * p, w * p]), source };
}

function inverse({ from, to, source }) {
  const outputs = range(product(to)).map((i) => unravel(i, to));
  const table = new Map(outputs.map((index) => [String(source(index)), index]));
  return { from: to, to: from, source: (index) => table.get(String(index)) };
}

function padded(random) {
  const [p, q, n, c] = random.sizes(4, 3);
  const margins = range(2).map(() => [random.between(0, 1), random.between(0, 1)]);
  const [h, w] = [random.between(3, 5), random.between(3, 9)];
  const from = [n, h * p - margins[0][0] - margins[0][1], w * q - margins[1][0] - margins[1][1], c];
  const source = ([b, y, x, k]) => {
    const [i, j, batch] = unravel(b, [p, q, n]);
    const index = [batch, y * p + i - margins[0][0], x * q + j - margins[1][0], k];
    return index.every((at, axis) => at >= 0 && at < from[axis]) ? index : null;
  };
  return { block: [p, q], margins, from, to: [n * p * q, h, w, c], source };
}

function permuted(random) {
  const rank = random.between(2, 5);
  const from = random.sizes(rank, [70, 16, 8, 5][rank - 2]);
  const axes = random.permutation(rank);
  const source = (index) => from.map((_, axis) => index[axes.indexOf(axis)]);
  return { axes, from, to: axes.map((axis) => from[axis]), source };
}

function inOrder(from, to) {
  return { from, to, source: (index) => unravel(ravel(index, to), from) };
}

const layoutAndOrder = (random) => [random.pick(['NCHW', 'NHWC']), random.pick(['DCR', 'CRD'])];

// Each gives a case and the arguments that follow the tensor.
const CASES = {
  depthToSpace(random, how = layoutAndOrder(random), c = blocks(random, ...how)) {
    return [c, c.p, ...how];
  },
  spaceToDepth(random, how = layoutAndOrder(random), c = blocks(random, ...how)) {
    return [inverse(c), c.p, ...how];
  },
  pixelShuffle: (random, c = blocks(random, 'NCHW', 'CRD')) => [c, c.p],
  pixelUnshuffle: (random, c = blocks(random, 'NCHW', 'CRD')) => [inverse(c), c.p],
  spaceToBatch: (random, c = padded(random)) => [c, c.block, c.margins],
  batchToSpace: (random, c = padded(random)) => [inverse(c), c.block, c.margins],
  permute: (random, c = permuted(random)) => [c, c.axes],
  rearrange(random, c = permuted(random)) {
    const names = (axes) => axes.map((axis) => `a${axis}`).join(' ');
    return [c, `${names(range(c.axes.length))} -> ${names(c.axes)}`];
  },
  channelShuffle(random, [n, g, c] = random.sizes(3, 6)) {
    const source = ([b, k]) => [b, (k % g) * c + Math.floor(k / g)];
    return [{ from: [n, g * c], to: [n, g * c], source }, g];
  },
  reorderChannels(random, [c, i] = random.sizes(2, 5)) {
    const source = ([o, k]) => [(o % c) * 6 + Math.floor(o / c), k];
    return [{ from: [6 * c, i], to: [6 * c, i], source }, [2, 3], 0, 'CRD', 'DCR'];
  },
  flip(random, from = random.sizes(2, 9)) {
    return [{ from, to: from, source: ([y, x]) => [y, from[1] - 1 - x] }, -1];
  },
  slice(random, [h, w] = random.sizes(2, 9)) {
    const source = ([y, x]) => [y, 1 + 2 * x];
    return [{ from: [h, 2 * w], to: [h, w], source }, 1, 1, undefined, 2];
  },
  copy: (random, from = random.sizes(2, 9)) => [inOrder(from, from)],
  reshape: (random, [a, b] = random.sizes(2, 9)) => [inOrder([a, b], [b, a]), [-1, a]],
  flatten: (random, [a, b] = random.sizes(2, 9)) => [inOrder([2, a, b], [2, a * b]), 1],
  expandDims: (random, [a, b] = random.sizes(2, 9)) => [inOrder([a, b], [a, 1, b]), -2],
  squeeze: (random, [a] = random.sizes(1, 9)) => [inOrder([1, a, 1], [1, a]), 2],
};

function expectSame(call, actual, expected) {
  const at = expected.findIndex((value, i) => value !== actual[i]);
  if (at >= 0 || actual.length !== expected.length) {
    throw new Error(`${call}: item ${at} is ${actual[at]} and should be ${expected[at]}`);
  }
}

function moveTo(device, x) {
  const moved = x.to(device);
  x.dispose();
  return moved;
}

// Random bits, which as floats include NaNs with payloads and denormals.
function checkDense(rs, device, random, name) {
  const [{ from, to, source }, ...rest] = CASES[name](random);
  const dtype = random.pick(Object.keys(ARRAYS));
  const size = ARRAYS[dtype].BYTES_PER_ELEMENT;
  const bytes = Uint8Array.from(range(product(from) * size), () => random.between(0, 255));
  const expected = new Uint8Array(product(to) * size);
  for (const i of range(product(to))) {
    const index = source(unravel(i, to));
    if (index) expected.set(bytes.subarray(ravel(index, from) * size).subarray(0, size), i * size);
  }
  const x = moveTo(device, rs.tensor(new ARRAYS[dtype](bytes.buffer), from, dtype));
  const y = rs[name](x, ...rest);
  const call = `${name} of ${dtype} [${from}] with ${JSON.stringify(rest)}`;
  expectSame(call, [y.device, y.dtype, ...y.shape], [device, dtype, ...to]);
  expectSame(call, new Uint8Array(y.dataSync().buffer), expected);
  for (const tensor of [x, y]) tensor.dispose();
}

function checkSparse(rs, device, random, name) {
  const [a, b, c] = random.sizes(3, random.pick([5, 1000, 100000]));
  const [from, to] = [
    [a * b, c],
    [a, c * b],
  ];
  const entries = range(random.between(1, 150)).map(() =>
    [a, b, c].map((size) => random.between(0, size - 1)),
  );
  const dtype = a * b < 2 ** 31 ? random.pick(['int32', 'int64']) : 'int64';
  const indices = entries.map(([i, j, k]) => [i * b + j, k]);
  const x = moveTo(device, rs.tensor(indices, undefined, dtype));
  const reshapes = name === 'sparseReshape';
  const rest = reshapes ? [[a, -1]] : ['(a b) c -> a (c b)', { b }];
  const { outputIndices, outputShape } = rs[name](x, from, ...rest);
  const call = `${name} of ${dtype} in [${from}]`;
  expectSame(call, outputShape, to);
  const expected = entries.flatMap(([i, j, k]) => [i, reshapes ? j * c + k : k * b + j]);
  expectSame(call, Array.from(outputIndices.dataSync(), Number), expected);
  for (const tensor of [x, outputIndices]) tensor.dispose();
}

/** Throws at the first wrong result. Returns the names of the ops that it checked. */
export function checkEveryOp(rs, device, rounds) {
  const names = [...Object.keys(CASES), 'sparseReshape', 'sparseRearrange'];
  const random = new Random(1);
  for (let round = 0; round < rounds; ++round) {
    for (const name of names) (name in CASES ? checkDense : checkSparse)(rs, device, random, name);
  }
  return names;
}
