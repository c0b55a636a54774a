// From pictures to uint8 tensors, with a word on each change that this makes.
import type { Restride, Tensor } from 'restride';

import { contextOf } from './dom.js';

const MAX_SIDE = 960;
const CHECK_SIDE = 8;

export interface Picture {
  /** [height, width, 3] */
  image: Tensor;
  notes: string[];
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

/**
 * Unlike createImageBitmap, an image element reads SVG too. It gets a data URL, since from a blob's
 * URL a browser may withhold the pixels of an SVG that has a foreignObject.
 */
export async function decode(file: File): Promise<HTMLImageElement> {
  const reader = new FileReader();
  reader.readAsDataURL(file);
  await new Promise((resolve) => reader.addEventListener('loadend', resolve));
  const image = Object.assign(new Image(), { src: reader.result });
  await image.decode();
  return image;
}

export function whyUnread(error: unknown): string {
  return error instanceof DOMException && error.name === 'SecurityError'
    ? 'is an image whose pixels this browser withholds from pages; save it as a PNG'
    : 'is not an image that this browser can read';
}

/** Both black and white show against these. */
function drawChecksBehind(pen: CanvasRenderingContext2D, width: number, height: number): void {
  pen.globalCompositeOperation = 'destination-over';
  for (let y = 0; y < height; y += CHECK_SIDE) {
    for (let x = 0; x < width; x += CHECK_SIDE) {
      pen.fillStyle = (x + y) % (2 * CHECK_SIDE) === 0 ? '#ccc' : '#aaa';
      pen.fillRect(x, y, CHECK_SIDE, CHECK_SIDE);
    }
  }
}

export function pictureOf(rs: Restride, source: HTMLImageElement | HTMLCanvasElement): Picture {
  // An SVG need not have a size.
  const sides = [source.width || MAX_SIDE, source.height || MAX_SIDE];
  const scale = Math.min(1, MAX_SIDE / Math.max(...sides));
  const [width, height] = sides.map((side) => Math.max(1, Math.round(side * scale)));
  const notes = scale < 1 ? [`Shrunk from ${sides.join(' x ')} to ${width} x ${height}.`] : [];
  const pen = contextOf(document.createElement('canvas'), width, height);
  pen.drawImage(source, 0, 0, width, height);
  const pixels = (): ImageData => pen.getImageData(0, 0, width, height);
  if (pixels().data.some((value, i) => i % 4 === 3 && value < 255)) {
    drawChecksBehind(pen, width, height);
    notes.push('Its transparent parts show grey checks.');
  }
  return { image: rs.copy(rs.slice(pixels(), 2, 0, 3)), notes };
}

/** A new tensor, cropped as little as makes its height and width divide by these. */
export function fitted(rs: Restride, { image, notes }: Picture, multiples = [1, 1]): Picture {
  const [height, width] = multiples.map((multiple, axis) => {
    const side = image.shape[axis];
    return side - (side % multiple) || side;
  });
  const cropped = rs.copy(rs.slice(rs.slice(image, 0, 0, height), 1, 0, width));
  const note = `Cropped from ${image.shape[1]} x ${image.shape[0]} to ${width} x ${height}, so that the blocks fit.`;
  return { image: cropped, notes: cropped.size < image.size ? [...notes, note] : notes };
}
