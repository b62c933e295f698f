// The sections that only a simulated run has, from its summary.
/* global byId, make, makeBar, makeSwatch, fillTable, formatCount, formatDuration, formatBytes,
   formatShare */
/* exported partsOfRun, factsOfRun, showBlame, showRun */
'use strict';

/** @type {Record<string, string>} */
const GROUP_COLOURS = { tp: 'amber', cp: 'brown', dp: 'orange', pp: 'teal', ep: 'pink', dp_ep: 'olive' };

/**
 * @param {Run} run
 * @returns {Part[]}
 */
function partsOfRun({ breakdown }) {
  return [
    { label: 'Compute', colour: 'blue', timeUs: breakdown.computing_us },
    ...Object.entries(breakdown.exposed_us).map(([group, timeUs]) =>
      ({ label: `Exposed in ${group.toUpperCase()} calls`, colour: GROUP_COLOURS[group], timeUs })),
    { label: 'Bubble', colour: 'violet', timeUs: breakdown.bubble_us },
    { label: 'Free', colour: 'grey', timeUs: breakdown.free_us },
    { label: 'Done before the last rank', colour: 'line', timeUs: breakdown.done_early_us },
  ];
}

/**
 * @param {Run} run
 * @returns {[string, string][]}
 */
function factsOfRun(run) {
  const faults = run.faults.length > 2 ? String(run.faults.length) : run.faults.join(', ');
  return [
    ['Cluster', run.cluster],
    ['Schedule', run.schedule || ''],
    ['Micro-batches', String(run.micro_batches || '')],
    ['Jitter', run.jitter ? formatShare(run.jitter) : ''],
    ['Faults', faults],
  ];
}

/** @param {Blame} blame */
function showBlame(blame) {
  /** @type {Record<string, string>} */
  const colours = { ...GROUP_COLOURS, network: 'muted', bubble: 'violet', jitter: 'grey' };
  fillTable(byId('blame'), ['', '', '#', '#'], blame.causes.map((cause) => [
    cause.cause in GROUP_COLOURS ? make('span', 'indented', cause.what_if) : `With ${cause.what_if}`,
    makeBar([{ share: cause.saved_share, colour: colours[cause.cause] || 'red' }]),
    formatDuration(cause.saved_us),
    formatShare(cause.saved_share),
  ]));
  byId('blame-card').hidden = false;
}

/** @param {CollectiveRow[]} rows */
function showCollectives(rows) {
  const titles =
    ['Group', 'Collective', 'Algorithm', 'Protocol', '#Channels', '#Ranks', '#Size', '#Calls', '#Mean time'];
  fillTable(byId('collectives'), titles, rows.map((row) => [
    makeSwatch(GROUP_COLOURS[row.group], row.group.toUpperCase()),
    row.collective,
    row.algo,
    row.proto,
    formatCount(row.channels),
    formatCount(row.ranks),
    Array.from(new Set([row.min_bytes, row.max_bytes].map(formatBytes))).join(' to '),
    formatCount(row.calls),
    formatDuration(row.mean_us),
  ]));
  byId('collectives-card').hidden = rows.length === 0;
}

/** @param {LinkRow[]} links */
function showLinks(links) {
  const groups = Object.keys(GROUP_COLOURS).filter(
    (group) => links.some((link) => group in link.by_group_us));
  byId('links-legend').append(
    ...groups.map((group) => makeSwatch(GROUP_COLOURS[group], group.toUpperCase())));
  fillTable(byId('links'), ['Link', 'Share of the run', '#Busy', '#Others alike'], links.map((link) => [
    link.name,
    makeBar(Object.entries(link.by_group_us).map(([group, timeUs]) => ({
      share: (link.busy_share * timeUs) / link.busy_us,
      colour: GROUP_COLOURS[group],
      title: `${group.toUpperCase()}: ${formatDuration(timeUs)}`,
    }))),
    formatShare(link.busy_share),
    formatCount(link.alike),
  ]));
  byId('links-card').hidden = links.length === 0;
}

/** @param {Run} run */
function showRun(run) {
  showCollectives(run.collectives);
  showLinks(run.busiest_links);
}
