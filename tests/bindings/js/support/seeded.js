// Seeded calls and chains of ops, checked against the oracle. Runs in Node and in a page.
import { COPIES, VIEWS } from './definitions.js';
import * as oracle from './oracle.js';
import { product, Random, range } from './random.js';

const DENSE = { ...COPIES, ...VIEWS };
const SPARSE = ['sparseReshape', 'sparseRearrange'];
const DTYPES = Object.keys(oracle.ARRAYS);
const WIDE = ['int32', 'int64', 'float64'];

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

function drawShape(random) {
  const rank = random.between(1, 5);
  const sizes = [1, 2, 3, 4, 4, 5, 6, 8, 9, 12, 18, 35, 70].slice(0, [13, 13, 11, 9, 6][rank - 1]);
  return range(rank).map(() => random.pick(sizes));
}

/** A first input, the calls that follow, and what the oracle makes of them. */
class Chain {
  inputs = [];
  calls = [];

  constructor(random, converts) {
    Object.assign(this, { random, converts });
    this.result = this.addInput(random.pick(DTYPES), drawShape(random));
  }

  /** Random bits include denormals and NaNs with payloads, which only a move must keep. */
  addInput(dtype, shape) {
    const { random } = this;
    const number = () => random.between(-1200, 1200) / 4;
    const bits = oracle.encode(dtype, range(product(shape)).map(number));
    const bytes = new Uint8Array(bits.buffer);
    if (!this.converts) bytes.set(bytes.map(() => random.between(0, 255)));
    this.inputs.push({ dtype, shape, bits });
    return this.inputs.at(-1);
  }

  drawConvert({ dtype, shape }) {
    const { random } = this;
    const targets = DTYPES.filter((target) => !WIDE.includes(dtype) || !WIDE.includes(target));
    const [axis] = random.axes(shape.length, 1);
    const scale = range(shape[axis]).map(() => random.between(-12, 12) / 10);
    return { dtype: random.pick(targets), scale, bias: random.between(-9, 9) / 2, axis };
  }

  /** Returns false if the op does not suit the result so far. */
  add(name) {
    let x = this.result;
    const call = DENSE[name](this.random, x.shape);
    if (call === null || call.to.length > 6 || product(call.to) > 3000) return false;
    const parts = call.join?.parts.map((shape) => shape && this.addInput(x.dtype, shape));
    const places = parts?.map((part) => part && this.inputs.indexOf(part));
    if (parts)
      x = oracle.join(
        parts.map((part) => part ?? x),
        call.join,
      );
    const converts = this.converts && name in COPIES && this.random.oneIn(2);
    const convert = converts ? this.drawConvert(x) : undefined;
    this.result = oracle.gather(convert ? oracle.convert(x, convert) : x, call);
    this.calls.push({ name, places, args: convert ? [...call.args, { convert }] : call.args });
    return true;
  }

  /** Makes the calls with restride, and disposes of what lies between them. */
  run(rs, inputs) {
    return this.calls.reduce((x, { name, places, args }) => {
      const y = rs[name](places?.map((place) => inputs[place] ?? x) ?? x, ...args);
      if (x !== inputs[0]) x.dispose();
      return y;
    }, inputs[0]);
  }

  /** Some tensors lie backwards in memory. */
  upload(rs, device, { dtype, shape, bits }) {
    const backwards = this.random.oneIn(3);
    const array = new oracle.ARRAYS[dtype]((backwards ? bits.toReversed() : bits).buffer);
    const x = moveTo(device, rs.tensor(array, shape));
    const view = rs.flip(x, backwards ? undefined : []);
    x.dispose();
    return view;
  }

  check(rs, device) {
    const { dtype, shape, bits } = this.result;
    const inputs = this.inputs.map((x) => this.upload(rs, device, x));
    const out = this.upload(rs, device, { dtype, shape, bits: bits.map((element) => ~element) });
    const fused = rs.fuse((xs) => this.run(rs, xs));
    fused(inputs, { out });
    const results = { unfused: this.run(rs, inputs), fused: fused(inputs), 'into out': out };
    const story = JSON.stringify([inputs.map((x) => `${x.dtype} [${x.shape}]`), ...this.calls]);
    for (const [how, y] of Object.entries(results)) {
      expectSame(`${how} ${story}`, [y.device, y.dtype, ...y.shape], [device, dtype, ...shape]);
      expectSame(`${how} ${story}`, oracle.bitsOf(y.dataSync()), bits);
    }
    for (const x of [...inputs, ...Object.values(results)]) x.dispose();
  }
}

const newChain = (random, device) => new Chain(random, device === 'wasm' && random.oneIn(2));

function checkDense(rs, device, random, name) {
  if (!(name in DENSE)) throw new Error(`definitions.js lacks ${name}`);
  let chain;
  do chain = newChain(random, device);
  while (!chain.add(name));
  chain.check(rs, device);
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

/** Throws at the first wrong result. */
export function checkEveryOp(rs, device, rounds, names = [...Object.keys(DENSE), ...SPARSE]) {
  const random = new Random(1);
  for (let round = 0; round < rounds; ++round) {
    for (const name of names) {
      (SPARSE.includes(name) ? checkSparse : checkDense)(rs, device, random, name);
    }
  }
}

/** Chains of two to six ops. Throws at the first wrong result. */
export function checkChains(rs, device, count, seed = 1) {
  const random = new Random(seed);
  for (let done = 0; done < count; ++done) {
    const [chain, length] = [newChain(random, device), random.between(2, 6)];
    while (chain.calls.length < length) chain.add(random.pick(Object.keys(DENSE)));
    chain.check(rs, device);
  }
}
