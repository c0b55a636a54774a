// An instance put together by hand, for tests that need what a user cannot reach.
import createCore from '../../../../bindings/js/dist/core.js';
import { createInstance } from '../../../../bindings/js/dist/instance.js';
import { Runtime } from '../../../../bindings/js/dist/tensor.js';

export async function initOpenly() {
  const core = await createCore({});
  const runtime = new Runtime(core, null);
  return { core, runtime, rs: createInstance(runtime) };
}
