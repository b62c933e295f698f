// The heat map. A click unfolds a cell's replica by one level; Fold goes back.
/* global Grid, GridLayout, VIEW_ORDER, Shading, indicatorLabel, formatIndicator, nearestIndicator,
   byId, make, fillFacts, themeColour, prepareCanvas, pointerIn, showTooltip, onRedraw */
/* exported HeatMap */
'use strict';

const VIEW_LABELS = { dp: 'Replicas', pp: 'Stages', cp: 'TP groups', tp: 'Ranks' };
const MOST_CELLS_AT_FIRST = 4096;
const MOST_CULPRITS_LISTED = 50;

class HeatMap {
  /** @param {Report} report */
  constructor(report) {
    this.report = report;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('heat-map'));
    this.indicatorChoice = /** @type {HTMLSelectElement} */ (byId('indicator'));
    this.relativeChoice = /** @type {HTMLInputElement} */ (byId('relative'));
    this.ranks = this.gridOf('tp');
    this.culprits = report.analysis.culprits.map((culprit) => this.ranks.placeOf(culprit.rank));
    this.views = VIEW_ORDER.filter((view) => view in report.views);
    this.view = this.views.filter((view) => this.gridOf(view).size <= MOST_CELLS_AT_FIRST).pop() || 'dp';
    this.indicator = 'computing';
    /** @type {?number} */
    this.onlyReplica = null;
    this.chosen = this.culprits[0] || this.ranks.placeOf(0);
    this.layout = new GridLayout(this.ranks, null, this.canvas.clientWidth);
    this.relativeChoice.checked = this.culprits.length > 0;
    this.addControls();
    onRedraw(() => this.draw());
  }

  /** @param {ViewName} view */
  gridOf(view) {
    return new Grid(this.report.analysis.strategy, view);
  }

  /**
   * @param {ViewName} view
   * @param {?number} onlyReplica
   */
  show(view, onlyReplica) {
    this.view = view;
    this.onlyReplica = this.ranks.dp > 1 ? onlyReplica : null;
    this.draw();
  }

  /** @param {Place} at */
  choose(at) {
    this.chosen = at;
    byId('chosen-details').toggleAttribute('open', true);
  }

  /** @param {Place} at */
  unfold(at) {
    const size = this.layout.grid.size;
    this.choose(at);
    this.show(this.views.find((view) => this.gridOf(view).size > size) || 'tp', at.dp);
  }

  fold() {
    const size = this.layout.grid.size;
    this.show(this.views.filter((view) => this.gridOf(view).size < size).pop() || 'dp', null);
  }

  addControls() {
    /** @type {(parent: string, action: () => void, ...content: Content[]) => void} */
    const addButton = (parent, action, ...content) => {
      byId(parent).appendChild(make('button', '', ...content)).addEventListener('click', action);
    };
    for (const view of this.views) addButton('views', () => this.show(view, null), VIEW_LABELS[view]);
    this.report.analysis.culprits.slice(0, MOST_CULPRITS_LISTED).forEach((culprit, i) => {
      const visit = () => {
        this.choose(this.culprits[i]);
        this.show('tp', this.chosen.dp);
      };
      addButton('culprits', visit, make('b', '', `Rank ${culprit.rank} `), culprit.evidence);
    });
    byId('fold').addEventListener('click', () => this.fold());
    byId('chosen-details').addEventListener('toggle', () => this.draw());
    this.relativeChoice.addEventListener('change', () => this.draw());
    this.indicatorChoice.addEventListener('change', () => {
      this.indicator = this.indicatorChoice.value;
      this.draw();
    });
    this.canvas.addEventListener('click', (event) => {
      const at = this.layout.placeAt(pointerIn(this.canvas, event));
      showTooltip(event, []);
      if (at) this.unfold(at);
    });
    this.canvas.addEventListener('mousemove', (event) => {
      const at = this.layout.placeAt(pointerIn(this.canvas, event));
      showTooltip(event, at ? this.describe(at) : []);
    });
    this.canvas.addEventListener('mouseleave', (event) => showTooltip(event, []));
  }

  /** @param {Place} at */
  titleOf(at) {
    const grid = this.layout.grid;
    const index = grid.indexOf(at);
    const count = this.ranks.size / grid.size;
    if (count === 1) return `Rank ${index} · ${grid.nameOf(at)}`;
    const isOneRun = this.view !== 'dp' || grid.stagesVaryFirst || this.ranks.pp === 1;
    const ranks = isOneRun ? `Ranks ${index * count}–${(index + 1) * count - 1}` : `${count} ranks`;
    return `${ranks} · ${grid.nameOf(at)}`;
  }

  /** @param {Place} at */
  describe(at) {
    const key = this.indicatorChoice.value;
    const value = this.report.views[this.view][key][this.layout.grid.indexOf(at)];
    return [this.titleOf(at), `${indicatorLabel(key)}: ${formatIndicator(key, value)}`];
  }

  draw() {
    const indicators = this.report.views[this.view];
    const keys = Object.keys(indicators);
    const key = nearestIndicator(this.indicator, keys);
    const grid = this.gridOf(this.view);
    const shading = new Shading(indicators[key], grid, this.relativeChoice.checked);
    this.layout = new GridLayout(grid, this.onlyReplica, this.canvas.clientWidth);
    const pen = prepareCanvas(this.canvas, this.layout.height);
    this.drawLabels(pen);
    this.drawCells(pen, key, shading);
    if (byId('chosen-details').hasAttribute('open')) this.outline(pen, [this.chosen], 'ink', 0);
    this.outline(pen, this.culprits, 'red', 3);

    this.indicatorChoice.replaceChildren(
      ...keys.map((other) => new Option(indicatorLabel(other), other, false, other === key)));
    this.describeMap(key, shading);
    byId('chosen-name').textContent = this.titleOf(this.chosen);
    const chosen = grid.indexOf(this.chosen);
    fillFacts(byId('chosen'),
      keys.map((other) => [indicatorLabel(other), formatIndicator(other, indicators[other][chosen])]));
  }

  /**
   * @param {string} key
   * @param {Shading} shading
   */
  describeMap(key, shading) {
    Array.from(byId('views').children).forEach((button, i) =>
      button.setAttribute('aria-pressed', String(this.views[i] === this.view)));
    byId('fold').toggleAttribute('disabled', this.view === 'dp');
    const action = this.view === 'tp' ? 'Click a rank for its figures.' : 'Click a cell to unfold it.';
    byId('map-hint').textContent =
      this.onlyReplica === null ? action : `Replica ${this.onlyReplica} of ${this.ranks.dp}. ${action}`;
    const hasData = Number.isFinite(shading.low);
    byId('scale-low').textContent = formatIndicator(key, hasData ? shading.low : null);
    byId('scale-high').textContent =
      (this.relativeChoice.checked ? '+' : '') + formatIndicator(key, hasData ? shading.high : null);
    byId('scale').style.background =
      `linear-gradient(to right, ${shading.ramp.map((shade) => shade.fill).join()})`;
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawLabels(pen) {
    const { grid, firstReplica, tileCount, tilesPerBand, tileWidth, cellHeight } = this.layout;
    /** @type {(needed: number, available: number) => number} */
    const stride = (needed, available) => 2 ** Math.max(0, Math.ceil(Math.log2(needed / available)));
    pen.fillStyle = themeColour('muted');
    for (let tile = 0; tile < tileCount; tile += stride(46, tileWidth)) {
      const { x, y } = this.layout.cornerOf({ dp: firstReplica + tile, pp: 0, cp: 0, tp: 0 });
      if (grid.dp > 1) pen.fillText(`dp${firstReplica + tile}`, x, y - 8);
      if (grid.pp === 1 || tile % tilesPerBand !== 0) continue;
      for (let pp = 0; pp < grid.pp; pp += stride(13, cellHeight))
        pen.fillText(`pp${pp}`, 0, y + (pp + 0.5) * cellHeight);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {string} key
   * @param {Shading} shading
   */
  drawCells(pen, key, shading) {
    const { grid, cellWidth, cellHeight } = this.layout;
    const seam = Math.min(cellWidth, cellHeight) >= 6 ? 1 : 0;
    const hasRoomForText = cellWidth >= 58 && cellHeight >= 16;
    const noData = { fill: themeColour('card'), isDark: false };
    pen.textAlign = 'center';
    pen.strokeStyle = themeColour('grey');
    this.report.views[this.view][key].forEach((value, index) => {
      const at = grid.placeOf(index);
      if (!this.layout.shows(at)) return;
      const { x, y } = this.layout.cornerOf(at);
      const left = Math.round(x);
      const width = Math.max(1, Math.round(x + cellWidth) - left - seam);
      const shade = value === null ? noData : shading.shadeOf(value, at.pp);
      pen.fillStyle = shade.fill;
      pen.fillRect(left, y, width, cellHeight - seam);
      if (value === null) {
        pen.beginPath();
        pen.moveTo(left, y + cellHeight - seam);
        pen.lineTo(left + width, y);
        pen.stroke();
      } else if (hasRoomForText) {
        pen.fillStyle = shade.isDark ? 'white' : 'black';
        pen.fillText(formatIndicator(key, value), left + width / 2, y + cellHeight / 2);
      }
    });
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Place[]} places
   * @param {string} colour
   * @param {number} margin
   */
  outline(pen, places, colour, margin) {
    const { cellWidth, cellHeight } = this.layout;
    pen.strokeStyle = themeColour(colour);
    pen.lineWidth = 1.5;
    for (const at of places.filter((place) => this.layout.shows(place))) {
      const { x, y } = this.layout.cornerOf(at);
      pen.strokeRect(Math.round(x) - margin, y - margin, Math.round(cellWidth) - 1 + 2 * margin,
        cellHeight - 1 + 2 * margin);
    }
  }
}
