// The parts of the page that no filter changes.
/* global byId, element, formatCount, formatShare, formatTime, showCacheLines, table */
/* exported showSummary */

function showFigures({quality, lost, losses_unknown: isMinimum, duration_ns: duration}) {
  const add = (name, value, isPoor) => byId('summary').append(
    element('div', {className: isPoor ? 'poor' : ''}, element('dt', {}, name),
      element('dd', {}, value)));
  const addShare = (name, part, whole) =>
    add(name, formatShare(part, whole, 1), part < 0.9 * whole);
  add('Samples', formatCount(quality.samples));
  if (duration) add('Duration', formatTime(duration));
  if (isMinimum) add('Lost', lost ? `at least ${formatCount(lost)}` : 'unknown', lost > 0);
  else add('Lost', formatCount(lost), lost > 0);
  if (quality.samples) addShare('Named', quality.named, quality.samples);
  if (quality.whole || (quality.broken && quality.broken === quality.with_stack)) {
    addShare('Whole stacks', quality.whole, quality.with_stack);
  } else if (quality.broken) {
    add('Cut stacks', formatShare(quality.broken, quality.with_stack, 1), true);
  } else {
    add('Stacks', quality.with_stack ? 'not judged' : 'none');
  }
}

function showCounts(counts) {
  byId('counts-card').hidden = !counts.length;
  byId('counts').append(table(['Count', 'Event', 'Where'],
    counts.map(({event, where, value}) => [value, event, where])));
}

function showSummary(profile) {
  document.title = `${profile.title} – bareperf`;
  byId('title').textContent = profile.title;
  byId('machine').textContent = byId('machine').title = profile.machine.join(' · ');
  byId('disturbance').textContent = byId('disturbance').title = profile.disturbance;
  byId('faults').hidden = !profile.faults.length;
  byId('faults').textContent = profile.faults.join('\n').trimEnd();
  showFigures(profile);
  byId('warnings').hidden = !profile.warnings.length;
  byId('warnings').append(...profile.warnings.map(warning => element('li', {}, warning)));
  showCacheLines(profile.contention);
  showCounts(profile.counts);
}
