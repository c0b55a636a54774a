// A user's program, for tsc to check against the package's types. It is never run.
import * as tf from '@tensorflow/tfjs-core';
import * as ort from 'onnxruntime-common';
import { init } from 'restride';
import type { Options, Tensor } from 'restride';
import { registerKernels } from 'restride/tfjs';

const rs = await init();
await registerKernels(tf, rs);
const image = new ImageData(2, 2);

const planes = rs.rearrange(image, 'h w c -> c h w', {}, { convert: { dtype: 'float32' } });
const floats = rs.flip(planes).dataSync();
const pixels = rs.copy(planes, { convert: { dtype: 'uint8', scale: 255 } });
new ort.Tensor('float32', floats, planes.shape);
new ort.Tensor('float32', await planes.data());
new ort.Tensor('uint8', pixels.dataSync());
new ort.Tensor('int8', rs.quantize(planes, 0.1, 'int8').dataSync());
new ImageData(pixels.dataSync(), 2, 2);

export function withUnknownDType(y: Tensor, options: Options): Tensor {
  new ort.Tensor('float32', y.dataSync());
  new ort.Tensor('float32', y.dataSync(), [1, 3, 2, 2]);
  new ort.Tensor('int64', y.dataSync() as BigInt64Array);
  new ImageData(y.dataSync(), 2, 2);
  Math.max(...Array.from(y.dataSync().map((value) => value / 2)));
  return rs.copy(rs.stack([y, planes, [1, 2]]), options);
}

new ort.Tensor('float32', rs.depthToSpace(rs.tensor(floats, [1, 1, 4, 4]), 2).dataSync());
withUnknownDType(planes, {});

const toPlanes = rs.fuse((x: Tensor, scale: number) =>
  rs.rearrange(x, 'h w c -> c h w', {}, { convert: rs.Convert.normalize('float32', 0, scale) }),
);
new ort.Tensor('float32', toPlanes(image, 255).dataSync());
new ort.Tensor('float32', toPlanes(image, 255, { out: floats }));
toPlanes(pixels, 255, { out: undefined }).dispose();
rs.copy(pixels, { out: image }).data.fill(0);

const halves = rs.fuse((xs: Tensor[]) => {
  const [top, bottom] = rs.split(rs.stack(xs), { parts: 2 });
  return { top, rest: [bottom] };
});
halves([image, pixels], { out: { top: floats, rest: [planes] } }).top.fill(0);
{
  using run = halves.plan([image, image]);
  using top = rs.tidy(() => run([pixels, image]).top);
  top.to('webgl');
}

// @ts-expect-error: no such layout
rs.depthToSpace([[[[1]]]], 1, 'NWHC');
// @ts-expect-error: floats are no pixels
new ImageData(planes.dataSync(), 2, 2);
// @ts-expect-error: bytes are no floats
new ort.Tensor('float32', pixels.dataSync());
// @ts-expect-error: without out, the result is a tensor
new ImageData(rs.copy(pixels), 2, 2);
// @ts-expect-error: the scale is missing
toPlanes(image);
// @ts-expect-error: neither sizes nor parts
rs.split(planes, 2);
