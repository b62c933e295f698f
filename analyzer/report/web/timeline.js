// One pipeline's passes over a step, with a lane for each stage.
/* global byId, makeSwatch, themeColour, formatDuration, formatShare, prepareCanvas, pointerIn,
   showTooltip, onRedraw */
/* exported TimelineChart */
'use strict';

const LANE_LABEL_WIDTH = 112;
const TIME_AXIS_HEIGHT = 22;
const PASS_COLOURS = ['blue', 'teal', 'violet', 'brown', 'pink', 'grey'];
const GRADIENT_COLOUR = 'orange';

class TimelineChart {
  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
    this.laneHeight = Math.max(14, Math.min(40, Math.floor(320 / timeline.lanes.length)));
    this.fromUs = 0;
    this.toUs = timeline.length_us;
    /** @type {?number} */
    this.dragStartX = null;
    const legend = timeline.names.map((name, i) => makeSwatch(PASS_COLOURS[i % PASS_COLOURS.length], name));
    if (timeline.lanes.some((lane) => lane.dp_calls.length > 0))
      legend.push(makeSwatch(GRADIENT_COLOUR, 'data-parallel calls'));
    byId('timeline-legend').append(...legend);
    this.addControls();
    onRedraw(() => this.draw());
  }

  get pixelsPerUs() {
    return (this.canvas.clientWidth - LANE_LABEL_WIDTH) / (this.toUs - this.fromUs);
  }

  /** @param {number} timeUs */
  xOf(timeUs) {
    const x = LANE_LABEL_WIDTH + (timeUs - this.fromUs) * this.pixelsPerUs;
    return Math.max(LANE_LABEL_WIDTH, Math.min(this.canvas.clientWidth, x));
  }

  /** @param {number} x */
  timeAt(x) {
    return this.fromUs + Math.max(0, x - LANE_LABEL_WIDTH) / this.pixelsPerUs;
  }

  /**
   * @param {number} fromUs
   * @param {number} toUs
   */
  zoom(fromUs, toUs) {
    if (toUs - fromUs >= 0.01) [this.fromUs, this.toUs] = [fromUs, toUs];
    this.draw();
  }

  addControls() {
    const canvas = this.canvas;
    byId('zoom-in').addEventListener('click', () => this.zoom(this.fromUs, (this.fromUs + this.toUs) / 2));
    byId('zoom-out').addEventListener('click', () => this.zoom(0, this.timeline.length_us));
    canvas.addEventListener('pointerdown', (event) => {
      this.dragStartX = pointerIn(canvas, event).x;
    });
    canvas.addEventListener('pointermove', (event) => {
      const { x, y } = pointerIn(canvas, event);
      showTooltip(event, this.dragStartX === null ? this.describe(x, y) : []);
      if (this.dragStartX === null) return;
      const pen = this.draw();
      pen.globalAlpha = 0.2;
      pen.fillStyle = themeColour('ink');
      pen.fillRect(this.dragStartX, 0, x - this.dragStartX, canvas.clientHeight);
    });
    /** @param {PointerEvent} event */
    const endDrag = (event) => {
      showTooltip(event, []);
      if (this.dragStartX === null) return;
      const [left, right] = [this.dragStartX, pointerIn(canvas, event).x].sort((a, b) => a - b);
      this.dragStartX = null;
      if (right - left > 4) this.zoom(this.timeAt(left), this.timeAt(right));
      else this.draw();
    };
    canvas.addEventListener('pointerup', endDrag);
    canvas.addEventListener('pointerleave', endDrag);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  describe(x, y) {
    const lane = this.timeline.lanes[Math.floor(y / this.laneHeight)];
    const timeUs = this.timeAt(x);
    const pass = lane && lane.passes.find(([startUs, endUs]) => startUs <= timeUs && timeUs < endUs);
    if (!pass) return [];
    const [startUs, endUs, computeUs, name, microBatch] = pass;
    return [
      this.timeline.names[name] + (microBatch < 0 ? '' : `, micro-batch ${microBatch}`),
      `${formatDuration(endUs - startUs)} from ${formatDuration(startUs)} on rank ${lane.rank}`,
      `${formatShare(computeUs / (endUs - startUs))} of it compute`,
    ];
  }

  draw() {
    const lanes = this.timeline.lanes;
    const pen = prepareCanvas(this.canvas, lanes.length * this.laneHeight + TIME_AXIS_HEIGHT);
    this.drawAxis(pen, lanes.length * this.laneHeight);
    lanes.forEach((lane, i) => this.drawLane(pen, lane, i * this.laneHeight));
    byId('zoom-out').toggleAttribute('disabled', this.toUs - this.fromUs === this.timeline.length_us);
    return pen;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} top
   */
  drawAxis(pen, top) {
    const leastStepUs = 90 / this.pixelsPerUs;
    const decadeUs = 10 ** Math.floor(Math.log10(leastStepUs));
    const stepUs = decadeUs * ([1, 2, 5].find((factor) => factor * decadeUs >= leastStepUs) || 10);
    for (let tick = Math.ceil(this.fromUs / stepUs); stepUs > 0 && tick * stepUs < this.toUs; tick++) {
      const x = Math.round(this.xOf(tick * stepUs));
      pen.fillStyle = themeColour('line');
      pen.fillRect(x, 0, 1, top + 14);
      pen.fillStyle = themeColour('muted');
      if (x < this.canvas.clientWidth - 50) pen.fillText(formatDuration(tick * stepUs), x + 4, top + 10);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Lane} lane
   * @param {number} top
   */
  drawLane(pen, lane, top) {
    const height = this.laneHeight - 5;
    const colours = PASS_COLOURS.map(themeColour);
    pen.textAlign = 'left';
    pen.fillStyle = themeColour('muted');
    pen.fillText(`pp${lane.stage} · rank ${lane.rank}`, 0, top + height / 2);
    pen.textAlign = 'center';
    for (const [startUs, endUs, computeUs, name, microBatch] of lane.passes) {
      const left = this.xOf(startUs);
      const span = this.xOf(endUs) - left;
      const width = span > 4 ? span - 1 : span;
      pen.fillStyle = colours[name % colours.length];
      pen.globalAlpha = 0.45;
      pen.fillRect(left, top, width, height);
      pen.globalAlpha = 1;
      pen.fillRect(left, top + height, width, (-height * computeUs) / (endUs - startUs));
      pen.fillStyle = 'white';
      if (microBatch >= 0 && width > 12 + 4 * String(lane.passes.length).length)
        pen.fillText(String(microBatch), left + width / 2, top + height / 2 + 1);
    }
    pen.fillStyle = themeColour(GRADIENT_COLOUR);
    for (const [startUs, endUs] of lane.dp_calls)
      pen.fillRect(this.xOf(startUs), top + height, this.xOf(endUs) - this.xOf(startUs), 3);
  }
}
