// A canvas's frame to float planes and back, beside the loops that a page would write, and what a
// traced op costs. It needs only the package, so it runs in Node and in a page.
import { init } from 'restride';

import { brief, checkEqual, medians } from './timing.js';

const SIZES = [
  [64, 64],
  [224, 224],
  [300, 416],
  [640, 640],
  [720, 1280],
  [1080, 1920],
];
const ROUNDS = 11;
const PIXELS_IN_A_TURN = 2e6;
const TRACED_OPS = 20;
// Not a division, which would be slower.
const SCALE = Math.fround(1 / 255);
const ALPHA = [
  [0, 0],
  [0, 0],
  [0, 1],
];

const rs = await init();

function loopToPlanes({ data, width, height }, planes) {
  for (let i = 0, n = width * height; i < n; ++i) {
    planes[i] = data[4 * i] * SCALE;
    planes[n + i] = data[4 * i + 1] * SCALE;
    planes[2 * n + i] = data[4 * i + 2] * SCALE;
  }
}

function loopToPixels(planes, { data, width, height }) {
  for (let i = 0, n = width * height; i < n; ++i) {
    data[4 * i] = planes[i] * 255;
    data[4 * i + 1] = planes[n + i] * 255;
    data[4 * i + 2] = planes[2 * n + i] * 255;
    data[4 * i + 3] = 255;
  }
}

const toPlanes = rs.fuse((rgba) => {
  const convert = { dtype: 'float32', scale: SCALE };
  return rs.rearrange(rs.slice(rgba, -1, 0, 3), 'h w c -> c h w', {}, { convert });
});

const toPixels = rs.fuse((planes, w) => {
  const convert = { dtype: 'uint8', scale: 255 };
  const rgb = rs.rearrange(planes, '(c h w) -> h w c', { c: 3, w }, { convert });
  return rs.pad(rgb, ALPHA, 'constant', 255);
});

/** Both ways: the loop, the fused function, its arguments, its `out`, and what belongs there. */
function jobsFor(height, width) {
  const data = Uint8ClampedArray.from({ length: 4 * height * width }, () => 256 * Math.random());
  const [image, back, expected] = [0, 1, 2].map(() => ({ data: data.slice(), width, height }));
  const planes = new Float32Array(3 * height * width);
  const floats = planes.slice();
  loopToPlanes(image, planes);
  loopToPixels(planes, expected);
  return {
    'to planes': [() => loopToPlanes(image, floats), toPlanes, [image], floats, planes],
    'to pixels': [() => loopToPixels(planes, back), toPixels, [planes, width], back, expected],
  };
}

function timeJob([loop, fused, [input, ...rest], out, expected], tiny, repeats) {
  fused(input, ...rest, { out });
  checkEqual(out.data ?? out, expected.data ?? expected);
  const x = rs.tensor(input);
  const y = fused(x, ...rest);
  const plan = fused.plan(x, ...rest);
  const calls = {
    loop,
    restride: () => fused(input, ...rest, { out }),
    planned: () => plan(input, ...rest, { out }),
    binding: () => fused(...tiny[2], { out: tiny[3] }),
    'copy in': () => rs.tensor(input).dispose(),
    kernel: () => plan(x, ...rest, { out: y }),
    'copy out': () => y.dataSync(out),
  };
  const times = medians(Object.values(calls), { rounds: ROUNDS, repeats });
  plan.dispose();
  const columns = Object.keys(calls).map((name, i) => [name, brief(1000 * times[i])]);
  return { 'times as fast': brief(times[0] / times[1]), ...Object.fromEntries(columns) };
}

function timeFrames() {
  const tiny = jobsFor(2, 2);
  return SIZES.flatMap(([height, width]) => {
    const repeats = Math.max(3, Math.round(PIXELS_IN_A_TURN / height / width));
    return Object.entries(jobsFor(height, width)).map(([job, parts]) => {
      const row = rs.tidy(() => timeJob(parts, tiny[job], repeats));
      return { frame: `${width} x ${height}`, job, ...row };
    });
  });
}

function timeTracing() {
  const x = rs.tensor(new Uint8Array(64), [4, 4, 4]);
  const ops = {
    none: (y) => y,
    flip: (y) => rs.flip(y, 0),
    slice: (y) => rs.slice(y, 0, 3, null, -1),
    permute: (y) => rs.permute(y, [1, 2, 0]),
    rearrange: (y) => rs.rearrange(y, 'h w c -> c h w'),
  };
  const calls = Object.values(ops).map((op) => {
    const fused = rs.fuse((first) =>
      Array(TRACED_OPS)
        .fill(op)
        .reduce((y, next) => next(y), first),
    );
    return () => fused(x).dispose();
  });
  const [none, ...times] = medians(calls, { rounds: ROUNDS, repeats: 1000 });
  const names = Object.keys(ops).slice(1);
  return times.map((time, i) => ({
    op: names[i],
    traced: brief((1000 * (time - none)) / TRACED_OPS),
  }));
}

/** A page's console.table does not reach the terminal. */
function print(rows) {
  for (const cells of [Object.keys(rows[0]), ...rows.map(Object.values)]) {
    console.log(cells.map((cell) => `${cell}`.padStart(14)).join(''));
  }
}

console.log('In microseconds. "binding" is the whole call on a frame of 2 x 2.');
print(timeFrames());
print(timeTracing());
