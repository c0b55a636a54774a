import { init } from 'restride';
import type { Restride, Tensor } from 'restride';

import { element, messageOf, say, showList } from './dom.js';
import { chosenOption, FieldError, showChosenOp, showError } from './form.js';
import { startGrids } from './grid.js';
import { chosenOp } from './ops.js';
import type { Op } from './ops.js';
import { decode, fitted, pictureOf, samplePicture, whyUnread } from './picture.js';
import type { Picture } from './picture.js';
import { drawTensor } from './sheet.js';
import type { Drawing } from './sheet.js';
import { describeTime, isSoftwareRenderer } from './timing.js';

const TYPING_PAUSE_MILLISECONDS = 150;
/** The largest picture fits four times. More would freeze the page on a software renderer. */
const MAX_MEGABYTES = 12;

/** restride repeats the call before the cause, and that call may be one that prepares the input. */
function showFailure(error: unknown, op?: Op): void {
  const cause = messageOf(error).replace(/^\w+ of (?:'[^']*'|[^':])*: /, '');
  const name = chosenOption().text;
  const atFault = error instanceof FieldError ? error.field : op?.blame(cause);
  showError(`${cause[0].toUpperCase()}${cause.slice(1)}, in “${name}”.`, atFault);
}

function show(rs: Restride, id: string, x: Tensor, drawing?: Drawing): void {
  const isDrawn = drawTensor(rs, x, element(id), drawing);
  say(`${id}-shape`, showList(x.shape) + (isDrawn || !x.size ? '' : ', which is too long to draw'));
}

/** While the op is traced, its result's size is known and nothing has run. */
function limited(op: Op): (x: Tensor) => Tensor {
  return (x) => {
    const y = op.run(x);
    if (y.size <= MAX_MEGABYTES * 1e6) return y;
    const size = `${showList(y.shape)} has a size of ${Math.ceil(y.size / 1e6)} MB`;
    throw new Error(`the result would be too large: ${size}, and the limit is ${MAX_MEGABYTES} MB`);
  };
}

function showResults(rs: Restride, picture: Picture): void {
  showChosenOp();
  say('notes', picture.notes.join(' '));
  let op: Op | undefined;
  try {
    op = chosenOp(rs);
    const { image, notes } = fitted(rs, picture, op.multiples);
    say('notes', notes.join(' '));
    const input = op.inputFrom?.(image) ?? image;
    show(rs, 'input', input, op.inputDrawing);
    const run = rs.fuse(limited(op));
    const output = run(input);
    show(rs, 'output', output, op.drawing);
    for (const device of ['wasm', 'webgl'] as const) {
      say(`${device}-time`, describeTime(rs, run, input, output, device));
    }
    showError('');
  } catch (error) {
    showFailure(error, op);
  }
}

/** Makes the file field name the picture that is shown. */
function nameInPicker(file?: File): void {
  const list = new DataTransfer();
  if (file) list.items.add(file);
  element<HTMLInputElement>('file').files = list.files;
}

function startImagePanel(rs: Restride): void {
  let picture = rs.tidy(() => pictureOf(rs, samplePicture()));
  let shownFile: File | undefined;
  let latestFile: File | undefined;
  const refresh = (): void => rs.tidy(() => showResults(rs, picture));
  const load = async (file?: File): Promise<void> => {
    latestFile = file;
    try {
      const image = file && (await decode(file));
      if (file !== latestFile) return;
      if (image) {
        const next = rs.tidy(() => pictureOf(rs, image));
        picture.image.dispose();
        [picture, shownFile] = [next, file];
        refresh();
      }
    } catch (error) {
      if (file !== latestFile) return;
      showError(`${file?.name} ${whyUnread(error)}.`, 'file');
    }
    nameInPicker(shownFile);
  };

  let timer = 0;
  const picker = element<HTMLInputElement>('file');
  element('controls').addEventListener('input', (event) => {
    clearTimeout(timer);
    if (event.target === picker) void load(picker.files?.[0]);
    else timer = setTimeout(refresh, TYPING_PAUSE_MILLISECONDS);
  });
  for (const type of ['submit', 'dragover', 'drop']) {
    addEventListener(type, (event) => event.preventDefault());
  }
  addEventListener('drop', (event) => void load(event.dataTransfer?.files[0]));
  // After Back, the browser refills the form, and may do so as late as this.
  addEventListener('pageshow', refresh);
  refresh();
}

async function start(): Promise<void> {
  const gl = document.createElement('canvas').getContext('webgl2') ?? undefined;
  if (gl && isSoftwareRenderer(gl)) say('webgl-name', 'WebGL, on a software renderer');
  const rs = await init({ gl });
  rs.tidy(() => startGrids(rs));
  startImagePanel(rs);
}

start().catch((error: unknown) => showError(`restride could not start: ${messageOf(error)}`));
