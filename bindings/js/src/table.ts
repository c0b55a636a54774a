// The core's table of ops, and how any of them is called.
import { ENCODERS, encodeOptions } from './arguments.js';
import type { Options } from './arguments.js';
import { flattenIndices, flattenValues } from './arrays.js';
import type { Values } from './arrays.js';
import { optional, refuse } from './message.js';
import type { Message, Reply } from './message.js';
import { Tensor } from './tensor.js';
import type { Runtime } from './tensor.js';

/** Arrays become a `wasm` tensor for the length of the call. */
export type TensorLike = Tensor | Values;

export interface SparseResult {
  outputIndices: Tensor;
  outputShape: number[];
}

/** As in src/ops/table.hpp. */
const TAKES = ['one', 'list', 'oneOrList', 'indices'] as const;

interface Op {
  address: number;
  takes: (typeof TAKES)[number];
  parameters: ((value: unknown) => Message)[];
}

function readName(reply: Reply): string {
  return reply.text().replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

function readParameter(reply: Reply): (value: unknown) => Message {
  const [name, encode, hasDefault] = [readName(reply), ENCODERS[reply.number()], reply.number()];
  return (value) => (hasDefault ? optional(name, value, encode) : [1, encode(name, value)]);
}

function readOp(reply: Reply): [string, Op] {
  const [name, address, takes] = [readName(reply), reply.number(), TAKES[reply.number()]];
  return [name, { address, takes, parameters: reply.list(() => readParameter(reply)) }];
}

/** Where an op also takes one tensor, an array that holds no tensor is that one. */
function isListFor(op: Op, x: unknown): x is readonly TensorLike[] {
  if (op.takes === 'list') return Array.isArray(x) || refuse('xs', 'an array of tensors', x);
  if (!Array.isArray(x) || !x.some((item) => item instanceof Tensor)) return false;
  if (op.takes !== 'oneOrList') throw new TypeError('the input must be one tensor, not a list');
  return true;
}

/** @internal */
export class Table {
  /** By the names of their methods. */
  readonly ops: Map<string, Op>;

  constructor(private readonly runtime: Runtime) {
    const reply = runtime.call('listOps');
    this.ops = new Map(reply.list(() => readOp(reply)));
  }

  /** `values` are the op's arguments, in the table's order. */
  call<Result = Tensor>(
    name: string,
    x: unknown,
    values: unknown[],
    options: Options = {},
  ): Result {
    const { runtime } = this;
    const op = this.ops.get(name)!;
    const isList = isListFor(op, x);
    const rest = [
      Number(isList),
      op.parameters.map((encode, i) => encode(values[i])),
      encodeOptions(runtime, options),
    ];
    const temporaries: Tensor[] = [];
    const tensorOf = (input: TensorLike): Tensor => {
      if (input instanceof Tensor) return input;
      // A sparse op's first argument is the shape that the indices refer to.
      const rank = op.takes === 'indices' ? (values[0] as number[]).length : null;
      const flat = rank === null ? flattenValues(input) : flattenIndices(input, rank);
      return temporaries[temporaries.push(runtime.upload(flat)) - 1];
    };
    try {
      const inputs = isList ? Array.from(x, tensorOf) : [tensorOf(x as TensorLike)];
      const outsider = runtime.trace && inputs.find((input) => !input.isStandIn);
      if (outsider) {
        const shape = outsider.shape.join(', ');
        throw new Error(`${name}: a tensor of [${shape}] does not come from an argument of fuse`);
      }
      const reply = runtime.call('call', op.address, runtime.encode(inputs), rest);
      const outputShape = op.takes === 'indices' && reply.numbers();
      const result = options.out ?? new Tensor(runtime, reply);
      return (outputShape ? { outputIndices: result, outputShape } : result) as Result;
    } finally {
      for (const temporary of temporaries) temporary.dispose();
    }
  }
}
