import type { Device, Fused, Restride, Tensor } from 'restride';

import { messageOf } from './dom.js';

/** Browsers blur their clocks, so one run is too short to time. */
const MIN_MILLISECONDS = 20;

/** Reading one element back waits for a GPU to finish. */
function finish(rs: Restride, x: Tensor): void {
  rs.slice(rs.flatten(x), 0, 0, 1).dataSync();
}

function millisecondsPerRun(rs: Restride, run: Fused<[Tensor]>, x: Tensor, out: Tensor): number {
  finish(rs, out);
  for (let runs = 1; ; runs *= 2) {
    const start = performance.now();
    for (let i = 0; i < runs; ++i) run(x, { out });
    finish(rs, out);
    const elapsed = performance.now() - start;
    if (elapsed >= MIN_MILLISECONDS) return elapsed / runs;
  }
}

/**
 * The time of an op on a tensor that is already on the device, or why there is none. A result that is
 * not `expected` gets no time.
 */
export function describeTime(
  rs: Restride,
  run: Fused<[Tensor]>,
  input: Tensor,
  expected: Tensor,
  device: Device,
): string {
  try {
    const x = input.to(device);
    const out = run(x);
    const time = `${Number(millisecondsPerRun(rs, run, x, out).toPrecision(2))} ms`;
    if (device === 'wasm') return time;
    const [ours, theirs] = [out, expected].map((y) => y.dataSync());
    const isSame = ours.length === theirs.length && ours.every((value, i) => value === theirs[i]);
    return isSame ? `${time}, with the same result` : "A result that differs from WebAssembly's";
  } catch (error) {
    return messageOf(error);
  }
}

export function isSoftwareRenderer(gl: WebGL2RenderingContext): boolean {
  const info = gl.getExtension('WEBGL_debug_renderer_info');
  const renderer = String(gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER));
  return /swiftshader|llvmpipe|software|basic render/i.test(renderer);
}
