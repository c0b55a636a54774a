// Every method and option of an instance that runs in Node.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';

import { init } from 'restride';

const rs = await init();

const count = (shape) => shape.reduce((product, size) => product * size, 1);
const iota = (...shape) => rs.tensor(Int16Array.from(Array(count(shape)).keys()), shape);
const elements = (x) => Array.from(x.dataSync());

function check(x, shape, values, dtype = 'int16') {
  assert.deepEqual([x.shape, x.dtype, x.size, x.device], [shape, dtype, count(shape), 'wasm']);
  assert.deepEqual(elements(x), values);
}

/** Whether writing to x changes y. */
function sharesMemory(x, y) {
  rs.copy(rs.tensor(new Int16Array(x.size).fill(99), x.shape), { out: x });
  return elements(y).includes(99);
}

const DEEP = [1, 8, 1, 2];
const WIDE = [1, 2, 2, 4];
const DCR = [0, 4, 1, 5, 8, 12, 9, 13, 2, 6, 3, 7, 10, 14, 11, 15];
const CRD = [0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15];
const BY_TWO = [0, 4, 1, 5, 2, 6, 3, 7];
const SAME = [0, 1, 2, 3, 4, 5];
const TURNED = [0, 3, 1, 4, 2, 5];

// The op, its input's shape, all its arguments, and the result on 0, 1, 2, ...
const COPIES = [
  ['depthToSpace', DEEP, [2, 'NCHW', 'DCR'], WIDE, DCR],
  ['depthToSpace', DEEP, [[2, 2], 'NCHW', 'CRD'], WIDE, CRD],
  ['spaceToDepth', WIDE, [Int32Array.of(2, 2), 'NCHW', 'CRD'], DEEP, CRD],
  ['pixelShuffle', DEEP, [2], WIDE, CRD],
  ['pixelUnshuffle', WIDE, [2], DEEP, CRD],
  ['channelShuffle', [8], [2, -1], [8], BY_TWO],
  ['reorderChannels', [8], [[2, 2], 0, 'CRD', 'DCR'], [8], BY_TWO],
  ['spaceToBatch', [1, 3], [[2], [[1, 0]], -1], [2, 2], [-1, 1, 0, 2]],
  ['batchToSpace', [2, 2], [[2], [[1, 0]]], [1, 3], [2, 1, 3]],
  ['copy', [2, 3], [], [2, 3], SAME],
  ['rearrange', [6], ['(a b) -> b a', { a: 2 }], [3, 2], TURNED],
];
const RESHAPES = [
  ['rearrange', [2, 3], ['a ... -> (a ...) 1', {}], [6, 1], SAME],
  ['reshape', [2, 3], [[3, -1]], [3, 2], SAME],
  ['flatten', [1, 2, 3, 1], [1, -2], [1, 6, 1], SAME],
];
const VIEWS = [
  ['expandDims', [6], [], [1, 6], SAME],
  ['expandDims', [6], [-1], [6, 1], SAME],
  ['expandDims', [6], [[0, 2]], [1, 6, 1], SAME],
  ['squeeze', [1, 6, 1], [], [6], SAME],
  ['squeeze', [1, 6, 1], [0], [6, 1], SAME],
  ['squeeze', [1, 6, 1], [[-1]], [1, 6], SAME],
  ['permute', [2, 3], [[1, 0]], [3, 2], TURNED],
  ['flip', [2, 3], [], [2, 3], [5, 4, 3, 2, 1, 0]],
  ['flip', [2, 3], [0], [2, 3], [3, 4, 5, 0, 1, 2]],
  ['flip', [2, 3], [[-1]], [2, 3], [2, 1, 0, 5, 4, 3]],
  ['slice', [6], [0], [6], SAME],
  ['slice', [6], [0, 1, -2], [3], [1, 2, 3]],
  ['slice', [6], [-1, undefined, undefined, -2], [3], [5, 3, 1]],
];

for (const row of [...COPIES, ...RESHAPES, ...VIEWS]) {
  const [op, inputShape, rest, shape, values] = row;
  test(`${op} ${JSON.stringify(rest)}`, () => {
    const x = iota(...inputShape);
    const y = rs[op](x, ...rest);
    check(y, shape, values);
    assert.equal(sharesMemory(x, y), !COPIES.includes(row));
  });
}

for (const [op, inputShape, rest, shape, values] of [...COPIES, ...RESHAPES]) {
  test(`${op} with out and convert`, () => {
    const out = rs.flip(rs.tensor(new Float32Array(values.length), shape));
    const convert = { dtype: 'float32', scale: 2, bias: 1 };
    assert.equal(rs[op](iota(...inputShape), ...rest, { out, convert }), out);
    const converted = values.map((value) => (value === -1 ? value : 2 * value + 1));
    check(out, shape, converted, 'float32');
  });
}

test('arguments that are left out', () => {
  check(rs.depthToSpace(iota(1, 1, 2, 4), 2), [1, 2, 4, 1], [0, 1, 4, 5, 2, 3, 6, 7]);
  check(rs.depthToSpace(iota(...DEEP), 2, 'NCHW'), WIDE, DCR);
  check(rs.spaceToDepth(iota(1, 2, 2, 2), 2), [1, 1, 1, 8], [0, 1, 2, 3, 4, 5, 6, 7]);
  check(rs.channelShuffle(iota(1, 8), 2), [1, 8], BY_TWO);
  check(rs.spaceToBatch(iota(1, 4), [2]), [2, 2], [0, 2, 1, 3]);
  check(rs.spaceToBatch(iota(1, 3), [2], [[0, 1]]), [2, 2], [0, 2, 1, 0]);
  check(rs.batchToSpace(iota(2, 2), [2]), [1, 4], [0, 2, 1, 3]);
  check(rs.rearrange(iota(2, 3), 'a b -> b a'), [3, 2], TURNED);
  check(rs.flatten(iota(1, 2, 3)), [6], SAME);
  check(rs.flatten(iota(1, 2, 3), undefined, undefined, { copy: undefined }), [6], SAME);
});

test('every layout', () => {
  for (const spatial of ['W', 'HW', 'DHW']) {
    for (const layout of [`NC${spatial}`, `N${spatial}C`, `C${spatial}`, `${spatial}C`]) {
      const sizes = (channels, side) =>
        Array.from(layout, (axis) => ({ N: 1, C: channels })[axis] ?? side);
      const y = rs.depthToSpace(iota(...sizes(2 ** spatial.length, 1)), 2, layout);
      check(y, sizes(1, 2), [...Array(y.size).keys()]);
    }
  }
});

test('null leaves out what is optional', () => {
  const options = { out: null, convert: null, copy: null, checkIndices: null };
  check(rs.reshape(iota(2, 3), [6], options), [6], SAME);
  check(rs.squeeze(iota(1, 6), null), [6], SAME);
  check(rs.flip(iota(2), null), [2], [1, 0]);
  check(rs.slice(iota(6), 0, null, null, 3), [2], [0, 3]);
});

test('an op takes a plain or a typed array as one tensor', () => {
  check(
    rs.rearrange(
      [
        [0, 1, 2],
        [3, 4, 5],
      ],
      'a b -> b a',
    ),
    [3, 2],
    TURNED,
    'float32',
  );
  check(
    rs.rearrange([Int16Array.of(0, 1), Int16Array.of(2, 3)], 'a b -> (b a)'),
    [4],
    [0, 2, 1, 3],
  );
  check(rs.flip(Uint8Array.of(1, 2)), [2], [2, 1], 'uint8');
  check(rs.expandDims(5), [1], [5], 'float32');
  check(
    rs.spaceToBatch([[1n]], [1], [[1, 0]], 2n ** 60n + 1n),
    [1, 2],
    [2n ** 60n + 1n, 1n],
    'int64',
  );
});

test('the option copy', () => {
  for (const merge of [
    (x, options) => rs.rearrange(x, 'a b -> (a b)', {}, options),
    (x, options) => rs.reshape(x, [6], options),
    (x, options) => rs.flatten(x, 0, -1, options),
  ]) {
    for (const copy of [false, true]) {
      const x = iota(2, 3);
      assert.equal(sharesMemory(x, merge(x, { copy })), !copy);
    }
    assert.throws(() => merge(rs.permute(iota(2, 3), [1, 0]), { copy: false }), Error);
  }
});

test('convert', () => {
  for (const scale of [[2, 3], Float32Array.of(2, 3)]) {
    const convert = { dtype: 'float32', scale, bias: [0.5], axis: -1 };
    check(rs.copy(iota(2, 2), { convert }), [2, 2], [0.5, 3.5, 4.5, 9.5], 'float32');
  }
  const as = (x, dtype) => rs.copy(x, { convert: { dtype } });
  check(as([0.5, 1.5, 300, -1, NaN], 'uint8'), [5], [0, 2, 255, 0, 0], 'uint8');
  check(as([1], 'float16'), [1], [0x3c00], 'float16');
  check(as(rs.tensor(Uint16Array.of(0x4000), [1], 'bfloat16'), 'int16'), [1], [2]);
});

test('sparse ops', () => {
  const indices = [
    [0, 1, 0],
    [1, 2, 3],
  ];
  const reshaped = rs.sparseReshape(indices, [2, 3, 6], [9, -1]);
  check(reshaped.outputIndices, [2, 2], [1, 2, 8, 1], 'int32');
  assert.deepEqual(reshaped.outputShape, [9, 4]);

  const out = rs.tensor(new BigInt64Array(4), [2, 2]);
  const wide = rs.tensor(indices, undefined, 'int64');
  const options = { out, checkIndices: false };
  const moved = rs.sparseRearrange(wide, [2, 3, 6], 'a b (c d) -> (d a) (b c)', { d: 2 }, options);
  assert.equal(moved.outputIndices, out);
  assert.deepEqual(
    [elements(out), moved.outputShape],
    [
      [0n, 3n, 3n, 7n],
      [4, 9],
    ],
  );
  assert.equal(rs.sparseReshape(wide, [2, 3, 6], [6, 6], options).outputIndices, out);
  assert.deepEqual(rs.sparseRearrange(indices, [2, 3, 6], 'a b c -> c b a').outputShape, [6, 3, 2]);
  check(
    rs.sparseReshape([[2 ** 32, 1]], [2 ** 33, 2], [-1]).outputIndices,
    [1, 1],
    [2n ** 33n + 1n],
    'int64',
  );
  check(rs.sparseReshape([], [2, 3], [6]).outputIndices, [0, 1], [], 'int32');
});

test('each dtype has its typed array', async () => {
  const arrays = {
    int8: Int8Array,
    uint8: Uint8Array,
    int16: Int16Array,
    uint16: Uint16Array,
    int32: Int32Array,
    uint32: Uint32Array,
    int64: BigInt64Array,
    uint64: BigUint64Array,
    float32: Float32Array,
    float64: Float64Array,
  };
  const borrowed = { bool: Uint8Array, float16: Uint16Array, bfloat16: Uint16Array };
  for (const [dtype, Type] of Object.entries({ ...arrays, ...borrowed })) {
    const values = Type.from(['1', '0']);
    const x = dtype in arrays ? rs.tensor(values) : rs.tensor(values, [2], dtype);
    assert.equal(x.dtype, dtype);
    assert.deepEqual([x.dataSync(), await x.data()], [values, values]);
    const into = [new Type(2), new Type(2)];
    assert.equal(x.dataSync(into[0]), into[0]);
    assert.equal(await x.data(into[1]), into[1]);
    assert.deepEqual(into, [values, values]);
  }
  check(rs.tensor(Uint8ClampedArray.of(7)), [1], [7], 'uint8');
  check(rs.tensor([[true, false]]), [1, 2], [1, 0], 'bool');
  check(rs.tensor([1n]), [1], [1n], 'int64');
  check(rs.tensor(0.5), [], [0.5], 'float32');
  check(rs.tensor([1, 2], [2, 1], 'int16'), [2, 1], [1, 2]);
});

test('tensors are counted and disposed of, and each instance has its own', async () => {
  const own = await init({});
  const x = own.tensor([1, 2]);
  const views = [x.to('wasm'), own.flip(x)];
  assert.equal(own.memory().numTensors, 3);
  assert.throws(() => rs.copy(x), Error);
  x.dispose();
  x.dispose();
  assert.throws(() => x.dataSync(), Error);
  assert.deepEqual(views.map(elements), [
    [1, 2],
    [2, 1],
  ]);
  for (const view of views) view.dispose();
  assert.equal(own.memory().numTensors, 0);
});

test('a bad value is an Error', () => {
  const x = iota(2, 3);
  for (const call of [
    () => rs.tensor([1, 2], [3]),
    () => rs.tensor([300], [1], 'uint8'),
    () => rs.depthToSpace(x, 3, 'CW'),
    () => rs.rearrange(x, 'a b -> a'),
    () => rs.reshape(x, [4]),
    () => rs.squeeze(x, 0),
    () => rs.copy(x, { out: iota(3, 2) }),
    () => rs.copy(x, { out: rs.flip(x) }),
    () => rs.sparseReshape([[2]], [2], [2]),
    // Node has no WebGL2, and nothing falls back to the CPU.
    () => x.to('webgl'),
    () => x.toTexture(),
  ]) {
    assert.throws(
      call,
      (error) => error instanceof Error && !/is not a function/.test(error.message),
    );
  }
  check(x, [2, 3], SAME);
});

test('a bad type is a TypeError', async () => {
  const x = iota(2, 3);
  assert.equal(typeof rs.fromTexture, 'function');
  for (const call of [
    () => rs.tensor(['one']),
    () => rs.depthToSpace(x, 'two'),
    () => rs.rearrange(x, 5),
    () => rs.copy(x, { noSuchOption: true }),
    () => rs.fromTexture({ texture: {}, width: 1, height: 1 }, [1], 'float32'),
    () => x.dataSync(new Float32Array(6)),
  ]) {
    assert.throws(call, TypeError);
  }
  await assert.rejects(init({ gl: {} }), TypeError);
});

test('package.json is exported', () => {
  assert.equal(createRequire(import.meta.url)('restride/package.json').name, 'restride');
});
