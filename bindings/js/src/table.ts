// The core's table of ops, and how any of them is called.
import { ENCODERS, encodeOptions } from './arguments.js';
import type { Options } from './arguments.js';
import { flattenExactly, flattenValues, isPixels } from './arrays.js';
import type { DType, FlatValues, Values } from './arrays.js';
import { optional, refuse } from './message.js';
import type { Encode, Reply } from './message.js';
import { checkCount, checkObject } from './strict.js';
import { Tensor } from './tensor.js';
import type { Runtime, Target } from './tensor.js';

/** As in src/ops/table.hpp. */
const TAKES = ['one', 'list', 'oneOrList', 'indices'] as const;

interface Op {
  name: string;
  address: number;
  takes: (typeof TAKES)[number];
  takesOptions: number;
  givesList: number;
  parameters: { name: string; encode?: Encode<unknown>; hasDefault: number }[];
}

function readOp(reply: Reply): Op {
  const readName = (): string => reply.text().replace(/_./g, (pair) => pair[1].toUpperCase());
  return {
    name: readName(),
    address: reply.number(),
    takes: TAKES[reply.number()],
    takesOptions: reply.number(),
    givesList: reply.number(),
    parameters: reply.list(() => {
      return { name: readName(), encode: ENCODERS[reply.number()], hasDefault: reply.number() };
    }),
  };
}

/** Where an op also takes one tensor, an array that holds no tensor or picture is that one. */
function isListFor(op: Op, x: unknown): x is unknown[] {
  if (op.takes === 'list') return Array.isArray(x) || refuse('xs', 'an array of tensors', x);
  if (!Array.isArray(x) || !x.some((item) => item instanceof Tensor || isPixels(item)))
    return false;
  if (op.takes !== 'oneOrList') throw new TypeError('the input must be one tensor, not a list');
  return true;
}

/** @internal Values are uploaded, for the `tidy` around the call to free. */
export function tensorOf(runtime: Runtime, x: unknown, flatten = flattenValues): Tensor {
  return x instanceof Tensor ? (x as Tensor) : runtime.upload(flatten(x as Values));
}

/** An empty list does not say how many indices an entry has. The sparse tensor's shape does. */
function flattenEntries(entries: Values, shape: ArrayLike<number>): FlatValues {
  const flat = flattenExactly(entries);
  return flat.shape[0] === 0 ? { ...flat, shape: [0, shape.length] } : flat;
}

/** `values` are the op's arguments in the table's order, and then its options. */
function callOp(runtime: Runtime, op: Op, x: unknown, values: unknown[]): unknown {
  const isList = isListFor(op, x);
  const operands: Tensor[] = [];
  const encodeOperand: Encode<unknown> = (name, value) => {
    if (typeof value === 'number') return [-1, value];
    if (value == null) refuse(name, 'a tensor, an array or a number', value);
    return [operands.push(tensorOf(runtime, value, flattenExactly)), 0];
  };
  const encoded = op.parameters.map(({ name, encode = encodeOperand, hasDefault }, i) =>
    hasDefault ? optional(name, values[i], encode) : [1, encode(name, values[i])],
  );
  const { [op.parameters.length]: options = {} } = values as Options<DType, Target>[];
  const [encodedOptions, out] = [encodeOptions(options), options.out ?? undefined];
  if (out !== undefined && runtime.trace) {
    throw new Error('inside fuse an op takes no out; give it to the fused call');
  }
  if (out !== undefined && options.copy === false) throw new Error('copy = false goes with no out');

  const isSparse = op.takes === 'indices';
  const flatten = isSparse ? (given: Values) => flattenEntries(given, values[0] as []) : undefined;
  const inputs = (isList ? Array.from(x) : [x]).map((item) => tensorOf(runtime, item, flatten));
  inputs.push(...operands);
  const message = [op.address, runtime.encode(inputs), Number(isList), encoded];
  const name = runtime.trace ? 'traceCall' : 'call';
  const reply = runtime.call(name, message, runtime.encodeOut(out), encodedOptions);

  const receive = (): Tensor =>
    runtime.trace ? new Tensor(runtime, reply, inputs[0].device) : runtime.receive(reply);
  if (op.givesList) return reply.list(receive);
  const outputShape = isSparse && reply.numbers();
  const fresh = out instanceof Tensor ? null : receive();
  if (out !== undefined) fresh?.read('out', out);
  return isSparse ? { outputIndices: out ?? fresh, outputShape } : (out ?? fresh);
}

type Method = (x: unknown, ...values: unknown[]) => unknown;

/** @internal A method for each op. */
export function methodsOf(runtime: Runtime): Record<string, Method> {
  const reply = runtime.call('listOps');
  const methods: Record<string, Method> = {};
  for (const op of reply.list(() => readOp(reply))) {
    const spell = SPELLINGS[op.name];
    methods[op.name] = (...args) => {
      checkCount(op.name, 1 + op.parameters.length + op.takesOptions, args);
      const [x, ...values] = args;
      spell?.(values);
      return runtime.tidy(() => callOp(runtime, op, x, values));
    };
  }
  return methods;
}

/** Where JavaScript's arguments are not the table's. The defaults are TensorFlow.js's. */
const SPELLINGS: Record<string, ((values: unknown[]) => unknown) | undefined> = {
  depthToSpace: (values) => (values[1] ??= 'NHWC'),
  spaceToDepth: (values) => (values[1] ??= 'NHWC'),
  expandDims: (values) => (values[0] ??= 0),
  split: (values) => {
    checkCount('split', 3, [null, ...values]);
    const [sizes] = values as [{ parts: number; length?: number }?];
    if (typeof sizes === 'number') refuse('sizes', 'an array, or { parts } for equal ones', sizes);
    if (typeof sizes !== 'object' || !sizes || 'length' in sizes) return;
    checkObject('sizes', sizes, ['parts']);
    [values[0], values[2]] = [null, sizes.parts];
  },
};
