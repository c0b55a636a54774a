// Three small grids that show where depth-to-space sends each element.
import type { Restride, Tensor } from 'restride';

import { element, say, showList } from './dom.js';

const SHAPE = [8, 2, 2];
const PER_CHANNEL = SHAPE[1] * SHAPE[2];

interface Grid {
  name: string;
  side: number;
  values: number[];
  cells: HTMLButtonElement[];
}

function placeOf({ side, values }: Grid, value: number): string {
  const i = values.indexOf(value);
  return showList([Math.floor(i / side ** 2), Math.floor(i / side) % side, i % side]);
}

function buildGrid(name: string, x: Tensor): Grid {
  const side = x.shape[1];
  const values = Array.from(x.dataSync());
  const cells = values.map((value) => {
    const cell = Object.assign(document.createElement('button'), { textContent: `${value}` });
    cell.style.setProperty('--channel', `${Math.floor(value / PER_CHANNEL)}`);
    return cell;
  });
  const planes = element(`grid-${name}`);
  planes.style.setProperty('--side', `${side}`);
  for (let first = 0; first < cells.length; first += side ** 2) {
    const plane = Object.assign(document.createElement('div'), { className: 'plane' });
    plane.append(...cells.slice(first, first + side ** 2));
    planes.append(plane);
  }
  return { name, side, values, cells };
}

function select(grids: Grid[], value: number): void {
  for (const { cells, values } of grids) {
    cells.forEach((cell, i) => {
      cell.setAttribute('aria-pressed', `${values[i] === value}`);
      // One tab stop for each grid.
      cell.tabIndex = values[i] === value ? 0 : -1;
    });
  }
  const [from, ...to] = grids.map((grid) => `${grid.name} ${placeOf(grid, value)}`);
  say('route', `${value}: ${from} goes to ${to.join(' or ')}`);
}

/** Goes to the nearest cell in that direction on the screen, which may be in another channel. */
function moveFocus({ cells }: Grid, from: number, event: KeyboardEvent): void {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
    event.key
  ];
  if (direction === undefined) return;
  event.preventDefault();
  const [right, down] = direction;
  const start = cells[from].getBoundingClientRect();
  const inLine = cells.flatMap((cell) => {
    const { x, y } = cell.getBoundingClientRect();
    const ahead = (x - start.x) * right + (y - start.y) * down;
    const aside = Math.abs((x - start.x) * down + (y - start.y) * right);
    return ahead > start.width / 2 && aside < start.width / 2 ? [{ cell, ahead }] : [];
  });
  inLine.sort((a, b) => a.ahead - b.ahead)[0]?.cell.focus();
}

export function startGrids(rs: Restride): void {
  const numbers = Int32Array.from({ length: SHAPE[0] * PER_CHANNEL }, (_, i) => i);
  const x = rs.tensor(numbers, SHAPE);
  const outputs = (['DCR', 'CRD'] as const).map((order) =>
    buildGrid(order, rs.depthToSpace(x, 2, 'CHW', order)),
  );
  const grids = [buildGrid('input', x), ...outputs];
  for (const grid of grids) {
    grid.cells.forEach((cell, i) => {
      for (const type of ['pointerenter', 'focus', 'click']) {
        cell.addEventListener(type, () => select(grids, grid.values[i]));
      }
      cell.addEventListener('keydown', (event) => moveFocus(grid, i, event));
    });
  }
  select(grids, 6);
}
