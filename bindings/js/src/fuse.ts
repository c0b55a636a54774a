// Tracing a function into one plan, and keeping such plans.
import { encodeOptions } from './arguments.js';
import { isList, MAX_DEPTH } from './arrays.js';
import { refuse } from './message.js';
import type { Message } from './message.js';
import { Tensor } from './tensor.js';
import type { Runtime } from './tensor.js';

type WithOut<Args extends unknown[]> = Args | [...Args, { out?: Tensor }];

/** Takes the arguments of the function that was fused, and then perhaps `{ out }`. */
export interface Fused<Args extends unknown[]> {
  (...args: WithOut<Args>): Tensor;
  /** The passes and kernels of that call, which is not run. */
  explain(...args: WithOut<Args>): string;
}

type Work = (...args: unknown[]) => Tensor;

interface Plan {
  bytes: number;
  handle: number;
}

const bytesOf = (key: string, plan: Plan): number => 2 * key.length + plan.bytes;

function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  // Another realm has an Object.prototype of its own.
  return Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) === null;
}

/** Text that is equal only for values that trace alike. It also collects their tensors. */
function describe(value: unknown, tensors: Tensor[] | null, depth = 0): string {
  if (depth > MAX_DEPTH) throw new TypeError('fuse: arguments may nest at most 32 deep');
  if (value instanceof Tensor) {
    if (!tensors) throw new TypeError('fuse: no object may hold a tensor, but for a last { out }');
    tensors.push(value);
    return value.describe();
  }
  if (typeof value === 'number') return Object.is(value, -0) ? '-0' : String(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (value == null || typeof value === 'string' || typeof value === 'boolean') {
    return JSON.stringify(value) ?? 'undefined';
  }
  if (isPlainObject(value)) return `{${describe(Object.entries(value), null, depth)}}`;
  if (!isList(value)) refuse('fuse: each argument', 'a tensor, a list or a plain value', value);
  const items = Array.from(value, (item) => describe(item, tensors, depth + 1));
  return `${value.constructor.name}[${items.join()}]`;
}

/** Removes and returns a last `{ out }`. An `out` that is a size or a name is a plain value. */
function takeOptions(args: unknown[]): { out?: Tensor } {
  const last = args.at(-1);
  if (!isPlainObject(last) || Object.keys(last).join() !== 'out') return {};
  const { out } = last;
  const isOption = out == null || out instanceof Tensor || ArrayBuffer.isView(out);
  return isOption ? (args.pop() as { out?: Tensor }) : {};
}

/**
 * A last `{ convert }` looks like an option of the call, but goes to the function. So an object
 * that the function neither declares nor reads is an error.
 */
function ignoringNoOptions(work: Work): Work {
  return (...args) => {
    const last = args.at(-1);
    if (args.length <= work.length || !isPlainObject(last)) return work(...args);
    let unread = Object.keys(last).filter((key) => last[key] !== undefined);
    const watched = new Proxy(last, { get: (_, key) => ((unread = []), last[key as string]) });
    const result = work(...args.slice(0, -1), watched);
    if (unread.length === 0) return result;
    throw new TypeError(
      `fuse: the function ignores { ${unread.join(', ')} }; a fused call's only option is out, ` +
        'so give the others to an op inside it',
    );
  };
}

/** @internal The plans of all the fused functions of one instance. */
export class Plans {
  /** Past this many bytes, the plans that were used longest ago are freed. */
  limit = 64 * 2 ** 20;
  private bytes = 0;
  private functions = 0;
  private readonly kept = new Map<string, Plan>();

  constructor(private readonly runtime: Runtime) {}

  fuse(given: Work): Fused<unknown[]> {
    if (typeof given !== 'function') refuse("fuse's argument", 'a function', given);
    const work = ignoringNoOptions(given);
    const { runtime } = this;
    const id = this.functions++;
    const prepare = (args: unknown[], options: { out?: Tensor }): Message[] => {
      const tensors: Tensor[] = [];
      const described = describe(args, tensors);
      if (tensors.length === 0) throw new TypeError('fuse: no argument is or holds a tensor');
      const [inputs, last] = [runtime.encode(tensors), encodeOptions(runtime, options)];
      const key = `${id} ${options.out?.describe()} ${described}`;
      const plan = this.kept.get(key) ?? this.trace(work, args, tensors, last);
      this.keep(key, plan);
      return [plan.handle, inputs, last];
    };
    const fused = (...args: unknown[]): Tensor => {
      const options = takeOptions(args);
      if (runtime.trace && options.out) throw new Error('inside fuse, a call takes no out');
      // Called by another fused function, it becomes part of that one's trace.
      if (runtime.trace) return work(...args);
      const reply = runtime.call('runPlan', prepare(args, options));
      return options.out ?? new Tensor(runtime, reply);
    };
    const explain = (...args: unknown[]): string => {
      if (runtime.trace) throw new Error('inside fuse, there is no plan to explain');
      return runtime.call('explain', prepare(args, takeOptions(args))).text();
    };
    return Object.assign(fused, { explain });
  }

  private trace(work: Work, args: unknown[], tensors: Tensor[], options: Message): Plan {
    const { runtime } = this;
    const reply = runtime.call('startTrace', runtime.encode(tensors));
    const { standIns } = (runtime.trace = { device: tensors[0].device, standIns: [] as Tensor[] });
    try {
      const substitute = (value: unknown): unknown => {
        if (value instanceof Tensor) return new Tensor(runtime, reply);
        return Array.isArray(value) ? value.map(substitute) : value;
      };
      const result: unknown = work(...args.map(substitute));
      if (!(result instanceof Tensor && result.isStandIn)) {
        refuse('fuse: the result', 'one tensor that comes from an argument', result);
      }
      const plan = runtime.call('planTrace', result.handleFor(runtime), options);
      return { bytes: plan.number(), handle: plan.number() };
    } finally {
      runtime.trace = null;
      for (const standIn of standIns) standIn.dispose();
    }
  }

  /** Makes it the newest plan, which stays whatever its size. */
  private keep(key: string, plan: Plan): void {
    if (!this.kept.delete(key)) this.bytes += bytesOf(key, plan);
    this.kept.set(key, plan);
    while (this.bytes > this.limit && this.kept.size > 1) {
      const [[oldKey, old]] = this.kept;
      this.runtime.call('releasePlan', old.handle);
      this.kept.delete(oldKey);
      this.bytes -= bytesOf(oldKey, old);
    }
  }
}
