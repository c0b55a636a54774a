// Tracing a function into one plan. The core keeps recent plans, so only the tracing is repeated.
import { isPixels, isTypedArray } from './arrays.js';
import type { Pixels, TypedArray } from './arrays.js';
import { refuse } from './message.js';
import { tensorOf } from './table.js';
import { Tensor } from './tensor.js';
import type { Runtime, Target } from './tensor.js';
import { isPlainObject, mapLeaves, match } from './trees.js';

/** A tensor, or arrays and objects of them. */
export type Results = Tensor | readonly Results[] | { readonly [name: string]: Results };

/** T, where each tensor may also be an `Other`. */
type Or<T, Other> = T extends Tensor
  ? T | Other
  : T extends readonly unknown[] | Record<string, unknown>
    ? { [Key in keyof T]: Or<T[Key], Other> }
    : T;
type Then<Args, Last> = Args extends unknown[] ? [...Args, Last] : never;
type WithOut<Args, Out> = (Args & unknown[]) | Then<Args, { out?: Out }>;
type Data = Pixels | TypedArray;

/** Takes the arguments of the function that was fused, and then perhaps `{ out }`. */
interface Call<Args, R> {
  (...args: WithOut<Args, Or<R, Tensor>>): R;
  <Out extends Or<R, Target>>(...args: Then<Args, { out: Out }>): Out;
}

export interface Fused<Args extends unknown[], R = Tensor> extends Call<Or<Args, Pixels>, R> {
  /** The passes and kernels of that call, which is not run. */
  explain(...args: WithOut<Or<Args, Pixels>, Or<R, Target>>): string;
  /** Traces that call once. Typed arrays count as tensors here. */
  plan(...args: WithOut<Or<Args, Data>, Or<R, Target>>): Plan<Args, R>;
}

/** Takes the arguments that it was planned with, but for other elements in the tensors. */
export interface Plan<Args, R = Tensor> extends Call<Or<Args, Data>, R>, Disposable {
  dispose(): void;
}

type Work = (this: unknown, ...args: unknown[]) => unknown;

/** Removes a last `{ out }`, and returns that `out`. One that is a size or a name is a plain value. */
function takeOut(args: unknown[]): unknown {
  const last = args.at(-1);
  if (!isPlainObject(last) || Object.keys(last).join() !== 'out') return undefined;
  if (last.out !== undefined && typeof last.out !== 'object') return undefined;
  args.pop();
  return last.out ?? undefined;
}

/**
 * A last `{ convert }` or `{ size, out }` looks like the call's options, but goes to the function.
 * So an object that it neither declares nor reads is an error, as is an `out` that it leaves unread.
 */
function apply(work: Work, self: unknown, args: unknown[]): unknown {
  const last = args.at(-1);
  if (!isPlainObject(last)) return work.apply(self, args);
  const hasOut = typeof last.out === 'object' && last.out !== null;
  if (args.length <= work.length && !hasOut) return work.apply(self, args);
  let unread = Object.keys(last).filter((key) => last[key] !== undefined);
  const get = (_: unknown, key: string): unknown => {
    unread = unread.filter((name) => hasOut && name === 'out' && key !== 'out');
    return last[key];
  };
  const result = work.call(self, ...args.slice(0, -1), new Proxy(last, { get }));
  if (unread.length === 0) return result;
  throw new TypeError(
    `fuse: the function ignores { ${unread.join(', ')} }; a fused call's only option is out, ` +
      'in a last object of its own, so give the others to an op inside it',
  );
}

/** The stand-in of a tensor, a picture or a typed array. */
function addInput(runtime: Runtime, x: unknown): Tensor {
  return runtime.tidy(() => runtime.addInput(tensorOf(runtime, x)));
}

const isData = (x: unknown): boolean => (x instanceof Tensor ? !x.isStandIn : isPixels(x));

/** Lists and objects stay the caller's own. An op gets stand-ins for what it takes from them. */
function withStandIns(runtime: Runtime, args: unknown[]): unknown[] {
  return args.map((x) => (isData(x) ? addInput(runtime, x) : x));
}

/** No array may be written before all are known to be right. */
function checkArrays(results: Tensor[], outs: unknown[]): void {
  const ends = new Map<ArrayBufferLike, number>();
  const arrays = outs.flatMap((x, i) => (x instanceof Tensor ? [] : results[i].arrayIn('out', x)));
  arrays.sort((a, b) => a.byteOffset - b.byteOffset);
  for (const { buffer, byteOffset, byteLength } of arrays.filter(({ length }) => length > 0)) {
    if (byteOffset < (ends.get(buffer) ?? 0)) throw new Error('two arrays of out overlap');
    ends.set(buffer, byteOffset + byteLength);
  }
}

/** A plan in the core. */
class Traced {
  readonly handle: number;
  /** The function's stand-ins, in the form that it gave them and in the plan's order. */
  private readonly tree: unknown;
  private readonly results: Tensor[] = [];

  /** Of the inputs that `work` adds, `given` will be replaced at each run, and the others kept. */
  constructor(
    private readonly runtime: Runtime,
    out: unknown,
    work: (given: Tensor[]) => unknown,
  ) {
    if (runtime.trace) throw new Error('inside fuse, there is no plan to make or to explain');
    runtime.call('startTrace');
    runtime.trace = new Map();
    try {
      const given: Tensor[] = [];
      this.tree = mapLeaves(work(given), (x) => {
        if (x instanceof Tensor) return (this.results.push(x as Tensor), x);
        refuse('fuse: the result', 'a tensor, or arrays and objects of tensors', x);
      });
      if (this.results.length === 0) throw new TypeError('fuse: the result holds no tensor');
      const outs = this.targetsIn(out).map((x) => runtime.encodeOut(x));
      const reply = runtime.call('planTrace', runtime.encode(this.results), outs, given.length);
      this.handle = reply.number();
    } finally {
      runtime.trace = null;
      runtime.call('endTrace');
    }
  }

  run(given: unknown[], out: unknown): unknown {
    const { runtime } = this;
    const targets = this.targetsIn(out);
    if (out !== undefined && targets.length > 1) checkArrays(this.results, targets);
    return runtime.tidy(() => {
      const inputs = runtime.encode(given.map((x) => tensorOf(runtime, x)));
      const outs = targets.map((x) => runtime.encodeOut(x));
      const reply = runtime.call('runPlan', this.handle, inputs, outs);
      if (out === undefined) return mapLeaves(this.tree, () => runtime.receive(reply));
      const fresh = targets.map((x) => (x instanceof Tensor ? null : runtime.receive(reply)));
      fresh.forEach((x, i) => x?.read('out', targets[i]));
      return out;
    });
  }

  private targetsIn(out: unknown): unknown[] {
    return out === undefined ? this.results.map(() => null) : match('out', this.tree, out);
  }
}

function plan(runtime: Runtime, work: Work, self: unknown, planned: unknown[]): Work {
  let model: unknown;
  const traced = new Traced(runtime, takeOut(planned), (given) => {
    model = mapLeaves(planned, (x) => {
      if (isData(x) || isTypedArray(x)) return given[given.push(addInput(runtime, x)) - 1];
      // What a Map or an object of a class holds could change unseen.
      if (typeof x !== 'object' || x === null) return x;
      refuse("each object in a plan's arguments", 'a plain one, an array or a tensor', x);
    });
    return apply(work, self, mapLeaves(model, (x) => x) as unknown[]);
  });
  const run: Work = (...args) => {
    if (model === null) throw new Error('the plan was disposed');
    if (runtime.trace) throw new Error('inside fuse, call the fused function and not its plan');
    const out = takeOut(args);
    return traced.run(match('arguments', model, args), out);
  };
  const dispose = (): void => {
    if (runtime.forgotten.unregister(traced)) runtime.release(traced.handle);
    model = null;
  };
  runtime.forgotten.register(traced, traced.handle, traced);
  return Object.assign(run, { dispose, [Symbol.dispose]: dispose });
}

/** @internal */
export function fuse(runtime: Runtime, work: Work): Work {
  if (typeof work !== 'function') refuse("fuse's argument", 'a function', work);
  const once = <T>(self: unknown, args: unknown[], out: unknown, use: (traced: Traced) => T): T => {
    const traced = new Traced(runtime, out, () => apply(work, self, withStandIns(runtime, args)));
    try {
      return use(traced);
    } finally {
      runtime.release(traced.handle);
    }
  };
  function fused(this: unknown, ...args: unknown[]): unknown {
    const out = takeOut(args);
    if (!runtime.trace) return once(this, args, out, (traced) => traced.run([], out));
    if (out) throw new Error('inside fuse, a call takes no out');
    // Called by another fused function, it becomes part of that one's trace.
    return apply(work, this, withStandIns(runtime, args));
  }
  // In `object.method.plan(x)`, the object is lost: `this` must not be the method instead.
  const selfOf = (self: unknown): unknown => (self === fused ? undefined : self);
  return Object.assign(fused, {
    explain(...args: unknown[]): string {
      const describe = ({ handle }: Traced): string => runtime.call('explain', handle).text();
      return once(selfOf(this), args, takeOut(args), describe);
    },
    plan(...args: unknown[]): Work {
      return plan(runtime, work, selfOf(this), args);
    },
  });
}
