// Seeded calls and chains of ops, checked against the oracle. Runs in Node and in a page.
import { COPIES, Operand, VIEWS } from './definitions.js';
import * as oracle from './oracle.js';
import { product, Random, range } from './random.js';

const DENSE = { ...COPIES, ...VIEWS };
const QUANTIZING = ['quantize', 'dequantize'];
const SPARSE = ['sparseReshape', 'sparseRearrange'];
const DTYPES = Object.keys(oracle.ARRAYS);

function expectSame(call, actual, expected) {
  const at = expected.findIndex((value, i) => value !== actual[i]);
  if (at >= 0 || actual.length !== expected.length) {
    throw new Error(`${call}: item ${at} is ${actual[at]} and should be ${expected[at]}`);
  }
}

function nested(numbers, [size, ...rest]) {
  if (size === undefined) return numbers[0];
  return range(size).map((i) => nested(numbers.slice(i * product(rest)), rest));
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
  /** The parts of a split that the chain does not go on with. They are results too. */
  leftOver = [];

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

  /** Returns the operand as the oracle's tensor, and as an argument. */
  addOperand({ shape, numbers, dtypes }) {
    const dtype = this.random.oneIn(2) && this.random.pick(dtypes);
    const x = {
      dtype: dtype || 'float64',
      shape,
      bits: oracle.encode(dtype || 'float64', numbers),
    };
    return [x, dtype ? { input: this.inputs.push(x) - 1 } : nested(numbers, shape)];
  }

  drawConvert({ shape }) {
    const { random } = this;
    const dtype = random.pick(DTYPES);
    if (random.oneIn(4)) return { dtype };
    const [axis] = random.axes(shape.length, 1);
    const scale = range(shape[axis]).map(() => random.between(-12, 12) / 10);
    return { dtype, scale, bias: random.between(-9, 9) / 2, axis };
  }

  addQuantizing(name) {
    const { random, result: x } = this;
    const isInverse = name === 'dequantize';
    const dtype = random.pick(DTYPES.filter((type) => /float(32|64)/.test(type) === isInverse));
    const block = x.shape.map((size) => (random.oneIn(2) ? size : random.between(1, size)));
    const counts = x.shape.map((size, axis) => Math.ceil(size / block[axis]));
    const draw = (number, dtypes) =>
      random.oneIn(2)
        ? Array(2).fill(number())
        : this.addOperand(new Operand(counts, range(product(counts)).map(number), dtypes));
    const [scale, scaleGiven] = draw(() => random.between(3, 30) / 10, ['float32', 'float64']);
    const [zero, zeroGiven] = draw(() => random.between(1, 9), ['uint8', 'int32']);
    this.result = oracle.quantize(x, dtype, block, [scale, zero], isInverse);
    this.calls.push({ name, args: [scaleGiven, dtype, block, zeroGiven] });
    return true;
  }

  /** Returns false if the op does not suit the result so far. */
  add(name) {
    if (QUANTIZING.includes(name)) return this.converts && this.addQuantizing(name);
    const { random } = this;
    let x = this.result;
    const call = DENSE[name](random, x.shape);
    if (call === null || call.to?.length > 6 || product(call.to ?? []) > 3000) return false;
    const args = call.args.map((arg) => (arg instanceof Operand ? this.addOperand(arg)[1] : arg));
    const joined = call.join?.parts.map((shape) => shape && this.addInput(x.dtype, shape));
    const places = joined?.map((part) => part && this.inputs.indexOf(part));
    const list = joined?.map((part) => part ?? x);
    if (list) x = oracle.join(list, call.join);
    if (this.converts && name in COPIES && random.oneIn(2)) {
      args.push({ convert: this.drawConvert(x) });
      x = oracle.convert(x, args.at(-1).convert);
    }
    const results = (call.parts ?? [call]).map((part) => oracle.gather(x, part));
    this.result = random.pick(results.filter(({ bits }) => bits.length > 0));
    this.leftOver.push(...results.filter((result) => result !== this.result));
    this.calls.push({ name, places, args, next: results.indexOf(this.result) });
    return true;
  }

  /** Makes the calls with restride. */
  run(rs, inputs) {
    const leftOver = [];
    let [x] = inputs;
    for (const { name, places, args, next = 0 } of this.calls) {
      const given = args.map((arg) => inputs[arg?.input] ?? arg);
      const results = [rs[name](places?.map((place) => inputs[place] ?? x) ?? x, ...given)].flat();
      [x] = results.splice(next, 1);
      leftOver.push(...results);
    }
    return [x, ...leftOver];
  }

  /** Some tensors lie backwards in memory. */
  upload(rs, device, { dtype, shape, bits }) {
    const backwards = this.random.oneIn(3);
    const array = new oracle.ARRAYS[dtype]((backwards ? bits.toReversed() : bits).buffer);
    return rs.flip(rs.tensor(array, shape, dtype).to(device), backwards ? undefined : []);
  }

  /** A tensor or a typed array, with every bit wrong. */
  drawOut(rs, device, { dtype, shape, bits: right }) {
    const bits = right.map((element) => ~element);
    if (this.random.oneIn(3)) return new oracle.ARRAYS[dtype](bits.buffer);
    return this.upload(rs, device, { dtype, shape, bits });
  }

  check(rs, device) {
    const expected = [this.result, ...this.leftOver];
    const inputs = this.inputs.map((x) => this.upload(rs, device, x));
    const out = expected.map((x) => this.drawOut(rs, device, x));
    const fused = rs.fuse((xs) => this.run(rs, xs));
    const plan = fused.plan(inputs);
    const ways = { unfused: this.run(rs, inputs), fused: fused(inputs), planned: plan(inputs) };
    plan.dispose();
    fused(inputs, { out });
    const story = JSON.stringify([inputs.map((x) => `${x.dtype} [${x.shape}]`), ...this.calls]);
    for (const [how, results] of Object.entries({ ...ways, 'into out': out })) {
      expected.forEach(({ dtype, shape, bits }, i) => {
        const [call, y] = [`result ${i} ${how} ${story}`, results[i]];
        if (y.shape) expectSame(call, [y.device, y.dtype, ...y.shape], [device, dtype, ...shape]);
        expectSame(call, oracle.bitsOf(y.dataSync?.() ?? y), bits);
      });
    }
  }
}

const newChain = (random, device) => new Chain(random, device === 'wasm' && random.oneIn(2));

function checkDense(rs, device, random, name) {
  if (QUANTIZING.includes(name) && device !== 'wasm') return;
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
  const x = rs.tensor(indices, undefined, dtype).to(device);
  const reshapes = name === 'sparseReshape';
  const rest = reshapes ? [[a, -1]] : ['(a b) c -> a (c b)', { b }];
  const { outputIndices, outputShape } = rs[name](x, from, ...rest);
  const call = `${name} of ${dtype} in [${from}]`;
  expectSame(call, outputShape, to);
  const expected = entries.flatMap(([i, j, k]) => [i, reshapes ? j * c + k : k * b + j]);
  expectSame(call, Array.from(outputIndices.dataSync(), Number), expected);
}

const DENSE_OPS = [...Object.keys(DENSE), ...QUANTIZING];
export const ALL_OPS = [...DENSE_OPS, ...SPARSE];

/** Throws at the first wrong result. */
export function checkEveryOp(rs, device, rounds) {
  const random = new Random(1);
  for (let round = 0; round < rounds; ++round) {
    for (const name of ALL_OPS) {
      rs.tidy(() => (SPARSE.includes(name) ? checkSparse : checkDense)(rs, device, random, name));
    }
  }
}

/** Chains of two to six ops. Throws at the first wrong result. */
export function checkChains(rs, device, count, seed = 1) {
  const random = new Random(seed);
  for (let done = 0; done < count; ++done) {
    const [chain, length] = [newChain(random, device), random.between(2, 6)];
    while (chain.calls.length < length) chain.add(random.pick(DENSE_OPS));
    rs.tidy(() => chain.check(rs, device));
  }
}
