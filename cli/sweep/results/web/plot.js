// One plot: lines, or groups of bars, over evenly spaced labels.
/* global prepareCanvas, themeColour, pointerIn, showTooltip */
/* exported makeScale, drawPlot */
'use strict';

const PLOT_HEIGHT = 280;
const PLOT_MARGIN = { left: 70, right: 10, top: 12, bottom: 26 };

/**
 * Logarithmic if the values span orders of magnitude, unless bars are to stand on it.
 * @param {number[]} values
 * @param {boolean} isLine
 * @returns {Scale}
 */
function makeScale(values, isLine) {
  const highest = values.reduce((a, b) => Math.max(a, b), 0) || 1;
  const lowest = values.reduce((a, b) => Math.min(a, b), highest);
  const ticks = [];
  if (isLine && lowest > 0 && highest / lowest > 30) {
    const first = Math.floor(Math.log10(lowest));
    const last = Math.ceil(Math.log10(highest));
    for (let power = first; power <= last; power++) ticks.push(10 ** power);
    return { ticks, share: (value) => (Math.log10(value) - first) / (last - first) };
  }
  const power = 10 ** Math.floor(Math.log10(highest / 5));
  const step = power * ([1, 2, 5].find((factor) => 6 * factor * power >= highest) || 10);
  const count = Math.ceil(highest / step);
  for (let i = 0; i <= count; i++) ticks.push(i * step);
  return { ticks, share: (value) => value / (count * step) };
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} width
 */
function shortened(pen, text, width) {
  let kept = text.length;
  const tail = () => (kept < text.length ? `…${text.slice(-kept)}` : text);
  while (kept > 1 && pen.measureText(tail()).width > width) kept--;
  return tail();
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Plot} plot
 * @param {number} slot the width that each label has
 * @param {(value: number) => number} yOf
 */
function drawAxes(pen, plot, slot, yOf) {
  pen.textAlign = 'right';
  for (const tick of plot.scale.ticks) {
    pen.fillStyle = themeColour('line');
    pen.fillRect(PLOT_MARGIN.left, Math.round(yOf(tick)), slot * plot.labels.length, 1);
    pen.fillStyle = themeColour('muted');
    pen.fillText(plot.format(tick), PLOT_MARGIN.left - 6, yOf(tick));
  }
  pen.textAlign = 'center';
  const widest = plot.labels.reduce((width, label) => Math.max(width, pen.measureText(label).width), 0);
  const every = Math.ceil((plot.isLine ? widest + 10 : 24) / slot);
  for (let i = 0; i < plot.labels.length; i += every) {
    const label = shortened(pen, plot.labels[i], every * slot - 4);
    pen.fillText(label, PLOT_MARGIN.left + (i + 0.5) * slot, PLOT_HEIGHT - PLOT_MARGIN.bottom / 2);
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {({x: number, y: number, mark: Mark} | undefined)[]} spots a gap breaks the line
 */
function drawLine(pen, spots) {
  pen.beginPath();
  spots.forEach((spot, i) => spot && pen[spots[i - 1] ? 'lineTo' : 'moveTo'](spot.x, spot.y));
  pen.stroke();
  for (const spot of spots) {
    if (!spot) continue;
    pen.beginPath();
    pen.arc(spot.x, spot.y, 2, 0, 2 * Math.PI);
    pen.fillStyle = spot.mark.isHollow ? themeColour('card') : pen.strokeStyle;
    pen.fill();
    pen.stroke();
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Plot} plot
 */
function drawPlot(canvas, plot) {
  const pen = prepareCanvas(canvas, PLOT_HEIGHT);
  const floor = PLOT_HEIGHT - PLOT_MARGIN.bottom;
  const slot = (canvas.clientWidth - PLOT_MARGIN.left - PLOT_MARGIN.right) / plot.labels.length;
  const bar = plot.isLine ? 0 : Math.min(48, (0.8 * slot) / plot.series.length);
  /** @param {number} value */
  const yOf = (value) => floor - Math.max(0, plot.scale.share(value)) * (floor - PLOT_MARGIN.top);
  drawAxes(pen, plot, slot, yOf);
  pen.lineWidth = 1.75;
  const allSpots = plot.series.flatMap((series, place) => {
    const left = PLOT_MARGIN.left + (place + 0.5 - plot.series.length / 2) * bar;
    const spots = series.marks.map((mark, i) =>
      mark && { x: left + (i + 0.5) * slot, y: yOf(mark.value), mark });
    pen.strokeStyle = pen.fillStyle = themeColour(series.colour);
    if (plot.isLine) drawLine(pen, spots);
    return spots.flatMap((spot) => {
      if (spot && !plot.isLine) {
        const paint = spot.mark.isHollow ? 'strokeRect' : 'fillRect';
        pen[paint](spot.x - 0.45 * bar, spot.y, 0.9 * bar, floor - spot.y);
      }
      return spot ? [spot] : [];
    });
  });
  pen.fillStyle = themeColour('ink');
  for (const { x, mark } of allSpots) {
    if (mark.low === undefined || mark.high === undefined) continue;
    pen.fillRect(x - 0.5, yOf(mark.high), 1, yOf(mark.low) - yOf(mark.high));
    for (const end of [mark.low, mark.high]) pen.fillRect(x - 4, yOf(end) - 0.5, 8, 1);
  }
  canvas.onmouseleave = (event) => showTooltip(event, []);
  canvas.onmousemove = (event) => {
    const pointer = pointerIn(canvas, event);
    /** @param {{x: number, y: number}} spot */
    const distance = (spot) => Math.hypot(spot.x - pointer.x, plot.isLine ? spot.y - pointer.y : 0);
    const nearest = allSpots.reduce((a, b) => (distance(b) < distance(a) ? b : a), allSpots[0]);
    showTooltip(event, nearest && distance(nearest) < 30 ? nearest.mark.tooltip : []);
  };
}
