// Draws a uint8 tensor as a sheet of tiles.
import type { Restride, Tensor } from 'restride';

import { contextOf } from './dom.js';

const MAX_CANVAS_SIDE = 8192;

export interface Drawing {
  /** What the last axis holds: red, green and blue; channels, for a grey tile each; or a grey row. */
  last: 'colour' | 'channels' | 'width';
  /** The tiles in a row, where a single axis counts them. */
  columns?: number;
}

/** A view as [...tiles, height, width, 1 or 3]. */
function framesOf(rs: Restride, x: Tensor, { last }: Drawing): Tensor {
  const axes = x.shape.map((_, axis) => axis);
  const isColour = last === 'colour' && x.shape.at(-1) === 3;
  if (last === 'channels' && x.ndim >= 3) axes.splice(-3, 0, ...axes.splice(-1));
  const turned = rs.permute(x, axes);
  const shape = isColour ? turned.shape : [...turned.shape, 1];
  return rs.reshape(turned, [...[1, 1, 1].slice(shape.length), ...shape]);
}

function columnsOf(tiles: readonly number[], count: number, { columns }: Drawing): number {
  if (tiles.length > 1 && count > tiles[tiles.length - 1]) return tiles[tiles.length - 1];
  return columns && count % columns === 0 ? columns : Math.ceil(Math.sqrt(count));
}

/** Returns false, and clears the canvas, if the sheet is empty or too large for one. */
export function drawTensor(
  rs: Restride,
  x: Tensor,
  canvas: HTMLCanvasElement,
  drawing: Drawing = { last: 'colour' },
): boolean {
  const frames = framesOf(rs, x, drawing);
  const values = frames.dataSync();
  const [height, width, channels] = frames.shape.slice(-3);
  const tiles = frames.shape.slice(0, -3);
  const count = tiles.reduce((a, b) => a * b, 1);
  const gap = Math.min(height, width) >= 8 ? 2 : 0;
  const columns = columnsOf(tiles, count, drawing);
  const sheetWidth = columns * (width + gap) - gap;
  const sheetHeight = Math.ceil(count / columns) * (height + gap) - gap;
  if (values.length === 0 || Math.max(sheetWidth, sheetHeight) > MAX_CANVAS_SIDE) {
    contextOf(canvas, 1, 1);
    return false;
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
  return true;
}
