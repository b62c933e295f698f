// Fills the report's sections from its data.
/* global pageData, byId, make, makeBar, makeSwatch, fillTable, fillFacts, formatCount,
   formatDuration, formatShare, indicatorLabel, HeatMap, TimelineChart */
'use strict';

/** @typedef {{label: string, colour: string, timeUs: number}} Part */

/**
 * The bubble may lie behind compute in a real profile, so only what is exposed of it counts.
 * @param {(key: string) => number} timeUs
 * @returns {Part[]}
 */
function partsOfStep(timeUs) {
  const bubbleUs = Math.min(timeUs('bubble'), timeUs('not_overlapped'));
  return [
    { label: 'Compute', colour: 'blue', timeUs: timeUs('computing') },
    { label: 'Exposed comm.', colour: 'amber', timeUs: timeUs('not_overlapped') - bubbleUs },
    { label: 'Bubble', colour: 'violet', timeUs: bubbleUs },
    { label: 'Free', colour: 'grey', timeUs: timeUs('free') + timeUs('preparing') },
  ];
}

/** @param {Part[]} parts */
function totalUs(parts) {
  return parts.reduce((sum, part) => sum + part.timeUs, 0);
}

/**
 * @param {Part[]} parts
 * @param {number} wholeUs
 */
function barOfParts(parts, wholeUs) {
  return makeBar(parts.map(({ label, colour, timeUs }) =>
    ({ share: timeUs / wholeUs, colour, title: `${label}: ${formatDuration(timeUs)}` })));
}

/** @param {Report} report */
function meanParts(report) {
  return partsOfStep((key) => {
    const values = /** @type {number[]} */ (report.views.tp[key].filter((value) => value !== null));
    return values.reduce((sum, value) => sum + value, 0) / values.length;
  });
}

/** @param {Part[]} parts */
function showBreakdown(parts) {
  const wholeUs = totalUs(parts) || 1;
  byId('breakdown-bar').append(barOfParts(parts, wholeUs));
  fillTable(byId('breakdown'), ['', '#', '#'], parts.filter((part) => part.timeUs > 0).map((part) =>
    [makeSwatch(part.colour, part.label), formatDuration(part.timeUs), formatShare(part.timeUs / wholeUs)]));
}

/** @param {Report} report */
function showHeader({ subject, analysis, run }) {
  const strategy = analysis.strategy;
  const axes = /** @type {const} */ (['tp', 'cp', 'pp', 'dp', 'ep']).filter((axis) => strategy[axis] > 1);
  const [verdict, ...findings] = analysis.findings;
  /** @type {[string, string][]} */
  const facts = [
    ['GPUs', formatCount(analysis.gpus)],
    ['Layout', axes.map((axis) => `${axis.toUpperCase()} ${strategy[axis]}`).join(' · ') || 'one rank'],
    ['Rank order', strategy.order],
    ['Step', analysis.step],
  ];
  if (run) facts.unshift(['Iteration', formatDuration(run.iteration_us)]);
  byId('subject').textContent = subject;
  byId('verdict').textContent = verdict;
  byId('findings').textContent = findings.join(' ');
  fillFacts(byId('facts'), facts);

  const warnings = [...((run && run.warnings) || []), ...analysis.warnings];
  byId('warnings').append(...warnings.map((warning) => make('li', '', warning)));
  byId('warnings-card').hidden = warnings.length === 0;
  byId('notes').textContent = analysis.notes.map((note) => `Note: ${note}.`).join('\n');
}

/** @param {Analysis} analysis */
function showStages(analysis) {
  const stages = analysis.stages.map((stage) => partsOfStep((key) => stage[`${key}_us`] || 0));
  const longestUs = stages.reduce((longest, parts) => Math.max(longest, totalUs(parts)), 0);
  byId('stages-card').hidden = stages.length < 2;
  byId('stages-legend').append(...stages[0].map((part) => makeSwatch(part.colour, part.label)));
  fillTable(byId('stages'), ['Stage', 'A typical rank', '#Compute'], stages.map((parts, pp) => [
    `pp${pp}`,
    barOfParts(parts, longestUs),
    analysis.stages[pp].ranks ? formatDuration(parts[0].timeUs) : 'no data',
  ]));
}

/** @param {Analysis} analysis */
function showInsightFindings(analysis) {
  const spreads = Object.entries(analysis.advice).map(
    ([key, spreadUs]) => `${indicatorLabel(key).toLowerCase()} ${formatDuration(spreadUs)}`);
  const { matched, top } = analysis.slow_ranks.tp;
  const nothingFound = matched ? ' The drill-down has no suspects.' : ' No group times are recorded.';
  byId('advice').textContent =
    `Spreads above 5% of a step: ${spreads.join(', ') || 'none'}.${top.length ? '' : nothingFound}`;
  if (top.length === 0) return;
  fillTable(byId('suspects'), ['Suspect', '#Rank', '#Waits less in DP', '#in CP', '#in TP'],
    top.map((suspect) => [
      suspect.name,
      String(suspect.index),
      ...[suspect.dp_sync, suspect.cp_sync, suspect.tp_sync].map(
        (syncUs) => (syncUs === undefined ? '–' : formatDuration(syncUs))),
    ]));
}

/** @param {Report} report */
function showReport(report) {
  showHeader(report);
  byId('breakdown-hint').textContent = 'mean over all ranks';
  showBreakdown(meanParts(report));
  showStages(report.analysis);
  showInsightFindings(report.analysis);
  byId('timeline-card').hidden = !report.timeline;
  // The canvases come last, as they measure the room that the rest has left.
  if (report.timeline) new TimelineChart(report.timeline);
  new HeatMap(report);
}

showReport(/** @type {Report} */ (pageData()));
