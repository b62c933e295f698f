// Fills the report's sections from its data.
/* global pageData, byId, make, makeBar, makeSwatch, fillTable, fillFacts, formatCount,
   formatDuration, formatShare, indicatorLabel, partsOfRun, factsOfRun, showBlame, showRun,
   HeatMap, TimelineChart */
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
    { label: 'Exposed communication', colour: 'amber', timeUs: timeUs('not_overlapped') - bubbleUs },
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

/**
 * A run's breakdown and blame tell of its last step only.
 * @param {Report} report
 */
function runIfLastStep({ run, analysis }) {
  return run && analysis.step === String(run.steps_us.length - 1) ? run : undefined;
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

/**
 * The headline, and the sentences under it.
 * @param {Report} report
 * @param {Part[]} parts
 */
function verdictOf(report, parts) {
  const { analysis } = report;
  const run = runIfLastStep(report);
  const [whoIsSlow, ...others] = analysis.findings;
  const hasCulprits = analysis.culprits.length > 0;
  const blame = run && run.blame;
  if (blame) {
    const reason = `By itself, compute would take ${formatDuration(blame.compute_alone_us)}, the network ` +
      `${formatDuration(blame.network_alone_us)} and the bubble ${formatDuration(blame.bubble_alone_us)}.`;
    if (hasCulprits) return [`${blame.verdict} ${whoIsSlow}`, reason, ...others];
    return [blame.verdict, reason, ...analysis.findings];
  }
  if (hasCulprits || totalUs(parts) === 0) return analysis.findings;
  const largest = meanParts(report).reduce((most, part) => (part.timeUs > most.timeUs ? part : most));
  const share = formatShare(largest.timeUs / totalUs(parts));
  return [`${largest.label} is the largest part of the step: ${share}.`, ...analysis.findings];
}

/**
 * @param {Report} report
 * @param {Part[]} parts
 */
function showHeader(report, parts) {
  const { subject, analysis, run } = report;
  const strategy = analysis.strategy;
  const axes = /** @type {const} */ (['tp', 'cp', 'pp', 'dp', 'ep']).filter((axis) => strategy[axis] > 1);
  const [verdict, ...findings] = verdictOf(report, parts);
  const iterationUs = run && run.steps_us[Number(analysis.step)];
  /** @type {[string, string][]} */
  const facts = [
    ['Iteration', iterationUs ? formatDuration(iterationUs) : ''],
    ['GPUs', formatCount(analysis.gpus)],
    ['Layout', axes.map((axis) => `${axis.toUpperCase()} ${strategy[axis]}`).join(' · ')],
    ...(run ? factsOfRun(run) : []),
    ['Step', run && run.steps_us.length === 1 ? '' : analysis.step],
  ];
  byId('subject').textContent = subject;
  byId('verdict').textContent = verdict;
  byId('findings').textContent = findings.join(' ');
  fillFacts(byId('facts'), facts.filter(([, value]) => value));

  const warnings = [...(run ? run.warnings : []), ...analysis.warnings];
  byId('warnings').append(...warnings.map((warning) => make('li', '', warning)));
  byId('warnings-card').hidden = warnings.length === 0;
  const notes = [...analysis.notes];
  if (!report.timeline) notes.push('step statistics hold no timeline; collsim run --report draws one');
  byId('notes').textContent = notes.map((note) => `Note: ${note}.`).join('\n');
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
  const { run, analysis } = report;
  const lastStep = runIfLastStep(report);
  const parts = lastStep ? partsOfRun(lastStep) : meanParts(report);
  showHeader(report, parts);
  showBreakdown(parts);
  if (lastStep && lastStep.blame) showBlame(lastStep.blame);
  if (run) showRun(run);
  showStages(analysis);
  if (byId('blame-card').hidden) byId('top-cards').append(byId('stages-card'));
  showInsightFindings(analysis);
  byId('timeline-card').hidden = !report.timeline;
  // The canvases come last, as they measure the room that the rest has left.
  if (report.timeline) new TimelineChart(report.timeline);
  new HeatMap(report);
}

showReport(/** @type {Report} */ (pageData()));
