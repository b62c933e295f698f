// Uses a report as a reader would, by what is on the screen, and writes down what it sees.
/* global byId */
'use strict';

const map = /** @type {HTMLCanvasElement} */ (byId('heat-map'));

/**
 * @param {string} name
 * @param {string | number} value
 */
function note(name, value) {
  document.body.setAttribute(`data-${name}`, String(value));
}

function mapState() {
  const pressed = byId('views').querySelector('[aria-pressed="true"]');
  return `${pressed && pressed.textContent}: ${byId('chosen-name').textContent}`;
}

/**
 * The centre of a canvas's red pixels, in the window.
 * @param {HTMLCanvasElement} canvas
 */
function findRed(canvas) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  const { data, width } = pen.getImageData(0, 0, canvas.width, canvas.height);
  const sum = { x: 0, y: 0, count: 0 };
  for (let i = 0; i < data.length / 4; i++) {
    if (data[4 * i] < 190 || data[4 * i + 1] > 110 || data[4 * i + 3] < 255) continue;
    sum.x += (i % width) + 0.5;
    sum.y += Math.floor(i / width) + 0.5;
    sum.count++;
  }
  const box = canvas.getBoundingClientRect();
  return { clientX: box.left + sum.x / sum.count, clientY: box.top + sum.y / sum.count };
}

/** @param {string} type */
function pointAtRed(type) {
  map.scrollIntoView();
  const point = findRed(map);
  const target = document.elementFromPoint(point.clientX, point.clientY) || document;
  target.dispatchEvent(new MouseEvent(type, point));
}

/** @param {string} label */
function press(label) {
  const buttons = Array.from(document.querySelectorAll('button'));
  buttons.filter((button) => (button.textContent || '').startsWith(label))[0].click();
}

function useHeatMap() {
  press('Replicas');
  for (const step of [1, 2, 3]) {
    pointAtRed('click');
    note(`unfolded-${step}`, mapState());
  }
  pointAtRed('mousemove');
  note('tooltip', byId('tooltip').textContent || '');
  press('Fold');
  note('folded', mapState());

  const choice = /** @type {HTMLSelectElement} */ (byId('indicator'));
  const before = map.toDataURL();
  choice.value = 'not_overlapped_min';
  choice.dispatchEvent(new Event('change'));
  note('repainted', String(map.toDataURL() !== before));
  press('Rank ');
  note('indicator', choice.value);
  press('Ranks');
  note('map-fits', String(map.clientHeight < 600 && document.body.scrollWidth <= window.innerWidth));
}

function useTimeline() {
  const timeline = /** @type {HTMLCanvasElement} */ (byId('timeline'));
  const box = timeline.getBoundingClientRect();
  /** @type {(type: string, x: number) => void} */
  const point = (type, x) => {
    timeline.dispatchEvent(new PointerEvent(type, { clientX: box.left + x, clientY: box.top + 5 }));
  };
  const whole = timeline.toDataURL();
  point('pointerdown', 50);
  point('pointerup', 200);
  note('zoomed', String(timeline.toDataURL() !== whole));
  point('pointermove', 114);
  note('first-pass', byId('tooltip').textContent || '');
  press('Whole step');
  note('zoomed-back', String(timeline.toDataURL() === whole));
}

useHeatMap();
if (!byId('timeline-card').hidden) useTimeline();
note('images', document.images.length);
