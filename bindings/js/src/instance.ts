// Puts an instance together: the ops, and its few other methods.
import { reals } from './arguments.js';
import type { Convert, Numbers } from './arguments.js';
import { encodeDType, flattenValues } from './arrays.js';
import type { DType, Values } from './arrays.js';
import { fuse } from './fuse.js';
import { integer, integers, refuse } from './message.js';
import type { Restride } from './restride.js';
import { checkObject, refuseSpareArguments } from './strict.js';
import { methodsOf } from './table.js';
import type { Runtime, Tensor, Texture } from './tensor.js';

function fromTexture(runtime: Runtime, image: Texture, shape: number[], dtype: DType): Tensor {
  checkObject('the image', image, ['texture', 'width', 'height']);
  const { texture, width, height } = image;
  if (!runtime.context.owns(texture)) {
    refuse('texture', 'a live texture of the context that init() was given', texture);
  }
  const { GL } = runtime.core;
  const name = GL.getNewId(GL.textures);
  const source = [name, integer('width', width), integer('height', height)];
  const message = [source, encodeDType(dtype), integers('shape', shape)];
  GL.textures[name] = texture;
  try {
    return runtime.receive(runtime.call('fromTexture', message));
  } finally {
    GL.textures[name] = null;
  }
}

/** @internal */
export function createInstance(runtime: Runtime): Restride {
  const methods = {
    tensor(values: Values, shape?: number[], dtype?: DType): Tensor {
      const flat = flattenValues(values, dtype);
      return runtime.upload({ ...flat, shape: shape ?? flat.shape });
    },
    fromTexture: (image: Texture, shape: number[], dtype?: DType) =>
      fromTexture(runtime, image, shape, dtype ?? 'float32'),
    tidy(work: () => unknown): unknown {
      // An async function would go on after its tensors were freed.
      const kind = Object.prototype.toString.call(work);
      if (kind !== '[object Function]') refuse("tidy's argument", 'a synchronous function', kind);
      return runtime.tidy(work);
    },
    memory: () => ({ numTensors: runtime.live.size }),
    fuse: (work: () => unknown) => fuse(runtime, work),
  };
  const Convert = {
    normalize(dtype: DType, mean: Numbers, std: Numbers, axis?: number): Convert {
      const reply = runtime.call('normalize', reals('mean', mean), reals('std', std));
      return { dtype, scale: reply.numbers(), bias: reply.numbers(), axis };
    },
  };
  for (const owner of [methods, Convert]) refuseSpareArguments(owner, Object.keys(owner));
  return { ...methodsOf(runtime), ...methods, Convert } as unknown as Restride;
}
