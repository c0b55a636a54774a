import { init } from 'restride';
import type { Restride, Tensor } from 'restride';

import { element, messageOf, say, showList } from './dom.js';
import { startGrids } from './grid.js';
import { chosenOp, field } from './ops.js';
import { drawTensor, samplePicture, tensorOf } from './picture.js';
import { describeTime, isSoftwareRenderer } from './timing.js';

const TYPING_PAUSE_MILLISECONDS = 150;

function showError(message: string): void {
  say('error', message);
  element('results').classList.toggle('stale', message !== '');
}

function showResults(rs: Restride, image: Tensor): void {
  for (const label of document.querySelectorAll<HTMLElement>('[data-ops]')) {
    label.hidden = !label.dataset.ops?.includes(field('op'));
  }
  const shown: Tensor[] = [];
  const show = (id: string, x: Tensor): Tensor => {
    shown.push(x);
    drawTensor(rs, x, element(id));
    say(`${id}-shape`, showList(x.shape));
    return x;
  };
  try {
    const op = chosenOp(rs);
    say('hint', op.hint);
    const input = show('input', op.inputFrom(image));
    show('output', op.run(input));
    for (const device of ['wasm', 'webgl'] as const) {
      say(`${device}-time`, describeTime(rs, op, input, device));
    }
    showError('');
  } catch (error) {
    showError(messageOf(error));
  } finally {
    for (const x of shown) x.dispose();
  }
}

function startImagePanel(rs: Restride): void {
  let image = tensorOf(rs, samplePicture());
  const load = async (file?: File): Promise<void> => {
    if (!file) return;
    const picture = await createImageBitmap(file).catch(() => null);
    if (!picture) return showError(`${file.name} is not an image that this browser can read.`);
    image.dispose();
    image = tensorOf(rs, picture);
    showResults(rs, image);
  };

  let timer = 0;
  const picker = element<HTMLInputElement>('file');
  element('controls').addEventListener('input', (event) => {
    clearTimeout(timer);
    if (event.target === picker) void load(picker.files?.[0]);
    else timer = setTimeout(() => showResults(rs, image), TYPING_PAUSE_MILLISECONDS);
  });
  for (const type of ['submit', 'dragover', 'drop']) {
    addEventListener(type, (event) => event.preventDefault());
  }
  addEventListener('drop', (event) => void load(event.dataTransfer?.files[0]));
  showResults(rs, image);
}

async function start(): Promise<void> {
  const gl = document.createElement('canvas').getContext('webgl2') ?? undefined;
  if (gl && isSoftwareRenderer(gl)) say('webgl-name', 'WebGL, on a software renderer');
  const rs = await init({ gl });
  startGrids(rs);
  startImagePanel(rs);
}

start().catch((error: unknown) => showError(`restride could not start: ${messageOf(error)}`));
