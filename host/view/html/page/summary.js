// The parts of the page that no filter changes.
/* global byId, element, formatCount, formatShare, formatTime, table */
/* exported showSummary */

function showFigures({quality, lost, duration_ns: duration}) {
  const add = (name, value, isPoor) => byId('summary').append(
    element('div', {className: isPoor ? 'poor' : ''}, element('dt', {}, name),
      element('dd', {}, value)));
  const addShare = (name, part, whole) => add(name, formatShare(part, whole, 1), part < 0.9 * whole);
  add('Samples', formatCount(quality.samples));
  if (duration) add('Duration', formatTime(duration));
  add('Lost', formatCount(lost), lost > 0);
  if (quality.samples) addShare('Named', quality.named, quality.samples);
  if (quality.whole + quality.broken) addShare('Whole stacks', quality.whole, quality.with_stack);
  else add('Stacks', quality.with_stack ? 'not judged' : 'none');
}

function showContendedLines(lines) {
  const orBlank = value => (value === null || value === undefined ? '' : String(value));
  byId('lines-card').hidden = !lines.length;
  byId('lines').append(...lines.map((line, rank) => {
    const hits = (line.lcl_hitm || 0) + (line.rmt_hitm || 0);
    return element('details', {open: rank === 0},
      element('summary', {}, element('span', {className: 'code'}, line.address),
        element('b', {className: 'code'}, orBlank(line.variable)),
        element('span', {className: 'verdict'}, line.verdict.replace('-', ' ')),
        element('span', {className: 'faint'}, hits ? `${formatCount(hits)} HITM` : '')),
      table(['Offset', 'Field', 'Function'], line.accesses.map(({offset, field, symbol}) =>
        [offset, field, symbol].map(orBlank))));
  }));
}

function showCounts(counts) {
  byId('counts-card').hidden = !counts.length;
  byId('counts').append(table(['Event', 'Where', 'Count'],
    counts.map(({event, where, value}) => [event, where, formatCount(value)])));
}

function showSummary(profile) {
  document.title = `${profile.title} – bareperf`;
  byId('title').textContent = profile.title;
  byId('machine').textContent = byId('machine').title = profile.machine.join(' · ');
  showFigures(profile);
  byId('warnings').hidden = !profile.warnings.length;
  byId('warnings').append(...profile.warnings.map(warning => element('li', {}, warning)));
  showContendedLines(profile.contention ? profile.contention.lines : []);
  showCounts(profile.counts);
}
