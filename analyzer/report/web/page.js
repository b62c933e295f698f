// What all our pages share. Text reaches the page only as text nodes, never as markup.
/* exported pageData, byId, make, fillTable, makeBar, makeSwatch, fillFacts, themeColour,
   formatCount, formatDuration, formatBytes, formatShare, prepareCanvas, pointerIn, showTooltip,
   onRedraw */
'use strict';

/** @typedef {string | Node} Content */

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @returns {unknown} the JSON that the page was written with */
function pageData() {
  return JSON.parse(byId('data').textContent || '');
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {Content[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {HTMLElement} table
 * @param {string[]} titles one that starts with '#' heads a column of numbers
 * @param {Content[][]} rows
 */
function fillTable(table, titles, rows) {
  /** @type {(tag: string, cells: Content[]) => HTMLElement} */
  const makeRow = (tag, cells) =>
    make('tr', '', ...cells.map((cell, i) => make(tag, titles[i][0] === '#' ? 'number' : '', cell)));
  const names = titles.map((title) => title.replace(/^#/, ''));
  const body = make('tbody', '');
  for (const row of rows) body.append(makeRow('td', row));
  table.replaceChildren(body);
  if (names.some(Boolean)) table.prepend(make('thead', '', makeRow('th', names)));
}

/**
 * @param {HTMLElement} list
 * @param {[string, string][]} facts each a name and its value
 */
function fillFacts(list, facts) {
  list.replaceChildren(
    ...facts.map(([name, value]) => make('div', '', make('dt', '', name), make('dd', '', value))));
}

/** @param {{share: number, colour: string, title?: string}[]} parts colours as page.css names them */
function makeBar(parts) {
  return make('div', 'bar', ...parts.map((part) => {
    const piece = make('span', '');
    piece.style.width = `${100 * Math.max(0, part.share)}%`;
    piece.style.background = `var(--${part.colour})`;
    piece.title = part.title || '';
    return piece;
  }));
}

/**
 * @param {string} colour
 * @param {string} label
 */
function makeSwatch(colour, label) {
  const swatch = make('span', 'swatch');
  swatch.style.background = `var(--${colour})`;
  return make('span', '', swatch, label);
}

/** @param {string} name */
function themeColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString('en-US');
}

/**
 * Four digits, in the largest unit that keeps the number at 1 or more.
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function formatScaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= step && unit < units.length - 1; unit++) value /= step;
  return value === 0 ? '0' : `${Number(value.toPrecision(4))} ${units[unit]}`;
}

/** @param {number} timeUs */
function formatDuration(timeUs) {
  return formatScaled(timeUs, 1000, ['µs', 'ms', 's']);
}

/** @param {number} bytes */
function formatBytes(bytes) {
  return formatScaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB']);
}

/** @param {number} share */
function formatShare(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * Clears a canvas and sizes it, so that it is sharp and is drawn on in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function prepareCanvas(canvas, height) {
  const scale = window.devicePixelRatio;
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(height * scale);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  pen.scale(scale, scale);
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = 'middle';
  return pen;
}

/**
 * @param {HTMLElement} element
 * @param {MouseEvent} event
 */
function pointerIn(element, event) {
  const box = element.getBoundingClientRect();
  return { x: event.clientX - box.left, y: event.clientY - box.top };
}

/**
 * @param {MouseEvent} event
 * @param {string[]} lines none hides it
 */
function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.hidden = lines.length === 0;
  tooltip.textContent = lines.join('\n');
  const left = Math.min(event.clientX + 14, window.innerWidth - tooltip.offsetWidth - 20);
  const top = Math.min(event.clientY + 14, window.innerHeight - tooltip.offsetHeight - 4);
  tooltip.style.left = `${left}px`;
  tooltip.style.top = `${top}px`;
}

/** @param {() => void} draw called now, and whenever the window's size or colours change */
function onRedraw(draw) {
  window.addEventListener('resize', draw);
  window.matchMedia('(prefers-color-scheme: dark)').addEventListener('change', draw);
  draw();
}
