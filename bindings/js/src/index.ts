import createCore from './core.js';
import { createInstance } from './instance.js';
import { refuse } from './message.js';
import type { Restride } from './restride.js';
import { checkCount, checkObject } from './strict.js';
import { Runtime } from './tensor.js';
import { SharedContext } from './webgl.js';

export type { Convert, Layout, Margins, Options, Order, PadMode, Sizes } from './arguments.js';
export type { DType, Pixels, TypedArray, Values } from './arrays.js';
export type { Fused, Plan } from './fuse.js';
export type { Restride, SparseResult } from './restride.js';
export type { Device, Target, Tensor, TensorLike, Texture } from './tensor.js';

export interface InitOptions {
  /** The WebGL2 context for `webgl` tensors. Without it, one is made at first need. */
  gl?: WebGL2RenderingContext | WebGLRenderingContext;
}

/** Starts an instance of the library, with a memory of its own. */
export async function init(...args: [options?: InitOptions]): Promise<Restride> {
  checkCount('init', 1, args);
  const [options = {}] = args;
  checkObject('options', options, ['gl']);
  const { gl } = options;
  if (gl !== undefined && !(gl && 'texStorage2D' in Object(gl))) {
    refuse('gl', 'a WebGL2 context', gl);
  }
  const context = new SharedContext((gl as WebGL2RenderingContext | undefined) ?? null);
  const { enterContext, leaveContext } = context;
  return createInstance(new Runtime(await createCore({ enterContext, leaveContext }), context));
}
