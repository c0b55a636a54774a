// Between pictures and uint8 tensors.
import type { Restride, Tensor } from 'restride';

const MAX_SIDE = 960;
/** Divides by most blocks that people try. */
const SIDE_MULTIPLE = 48;
const MAX_CANVAS_SIDE = 8192;

function contextOf(
  canvas: HTMLCanvasElement,
  width: number,
  height: number,
): CanvasRenderingContext2D {
  Object.assign(canvas, { width, height });
  return canvas.getContext('2d') as CanvasRenderingContext2D;
}

/** Something to look at until the user picks an image. */
export function samplePicture(): HTMLCanvasElement {
  const canvas = document.createElement('canvas');
  const pen = contextOf(canvas, 480, 288);
  const sky = pen.createLinearGradient(0, 0, 0, 288);
  ['#20308f', '#e0508a', '#ffc247'].forEach((colour, i) => sky.addColorStop(i / 2, colour));
  pen.fillStyle = sky;
  pen.fillRect(0, 0, 480, 288);
  for (const [colour, outline] of [
    ['#fff3b0', 'M330 170a48 48 0 1 1 .1 0z'],
    ['#19806b', 'M0 288V200l110-90 120 120 70-50 180 90v18z'],
    ['#0d3f45', 'M0 288v-30l170-50 150 45 160-55v90z'],
  ]) {
    pen.fillStyle = colour;
    pen.fill(new Path2D(outline));
  }
  pen.fillStyle = '#fff';
  pen.font = 'bold 48px sans-serif';
  pen.fillText('restride', 24, 64);
  return canvas;
}

/** [height, width, 3], scaled down if large, and cropped a little so that blocks fit. */
export function tensorOf(rs: Restride, picture: ImageBitmap | HTMLCanvasElement): Tensor {
  const scale = Math.min(1, MAX_SIDE / Math.max(picture.width, picture.height));
  const scaled = [picture.width, picture.height].map((side) =>
    Math.max(1, Math.round(side * scale)),
  );
  const [width, height] = scaled.map((side) => side - (side % SIDE_MULTIPLE) || side);
  const pen = contextOf(document.createElement('canvas'), width, height);
  pen.drawImage(picture, 0, 0, scaled[0], scaled[1]);
  const rgba = rs.tensor(pen.getImageData(0, 0, width, height).data, [height, width, 4]);
  const rgb = rs.slice(rgba, 2, 0, 3);
  const result = rs.copy(rgb);
  for (const x of [rgba, rgb]) x.dispose();
  return result;
}

/** Reads any shape as [frames, height, width, 1 or 3]. */
function framesOf(rs: Restride, x: Tensor): Tensor {
  const [height, width, last] = [1, 1, 1, ...x.shape].slice(-3);
  const rank = x.shape.length;
  if (rank >= 3 && (last === 1 || last === 3)) return rs.reshape(x, [-1, height, width, last]);
  if (rank === 3 && last < height) return rs.rearrange(x, 'h w c -> c h w 1');
  return rs.reshape(x, [-1, width, last, 1]);
}

/** Draws a tensor's frames side by side. */
export function drawTensor(rs: Restride, x: Tensor, canvas: HTMLCanvasElement): void {
  const frames = framesOf(rs, x);
  const values = frames.dataSync() as Uint8Array;
  frames.dispose();
  const [count, height, width, channels] = frames.shape;
  const gap = Math.min(height, width) >= 8 ? 2 : 0;
  const columns = Math.ceil(Math.sqrt(count));
  const sheetWidth = columns * (width + gap) - gap;
  const sheetHeight = Math.ceil(count / columns) * (height + gap) - gap;
  if (Math.max(sheetWidth, sheetHeight) > MAX_CANVAS_SIDE) {
    throw new Error(`The result, of shape [${x.shape.join(', ')}], is too long to draw.`);
  }
  const sheet = new ImageData(sheetWidth, sheetHeight);
  for (let line = 0, from = 0; line < count * height; ++line) {
    const frame = Math.floor(line / height);
    const top = Math.floor(frame / columns) * (height + gap) + (line % height);
    let to = 4 * (top * sheetWidth + (frame % columns) * (width + gap));
    for (let i = 0; i < width; ++i, from += channels, to += 4) {
      for (let c = 0; c < 3; ++c) sheet.data[to + c] = values[from + (c % channels)];
      sheet.data[to + 3] = 255;
    }
  }
  contextOf(canvas, sheetWidth, sheetHeight).putImageData(sheet, 0, 0);
}
