// The parts of the page that no filter changes.
/* global byId, element, formatCount, formatPlural, formatSeconds, formatShare, formatTime,
   flagWords, showCacheLines, showNotes, table */
/* exported showSummary */

function showFigures({quality, lost, losses_unknown: isMinimum, duration_ns: duration}) {
  const add = (name, value, isPoor) => byId('summary').append(
    element('div', {className: isPoor ? 'poor' : ''}, element('dt', {}, name),
      element('dd', {}, value)));
  const addShare = (name, part, whole) =>
    add(name, formatShare(part, whole, 1), part < 0.9 * whole);
  add('Samples', formatCount(quality.samples));
  if (duration) add('Duration', formatTime(duration, 3));
  if (isMinimum) add('Lost', lost ? `at least ${formatCount(lost)}` : 'unknown', lost > 0);
  else add('Lost', formatCount(lost), lost > 0);
  const nameable = quality.samples - quality.stackless;
  if (nameable) addShare('Named', quality.named, nameable);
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

// What the page holds, where that is not simply one whole recording.
function showScope(profile) {
  const {files, flags, filtered_out: left, weighs_samples: isCounted, cut_ns: cut, start} = profile;
  const filters = flags.filter(flag => flag.is_filter).map(flagWords).join(' ');
  showNotes([
    files.length > 1 && `Merged from ${files.length} recordings: ${files.join(', ')}.`,
    filters && `Exported with ${filters}, which left out ${formatPlural(left, 'sample')}.`,
    isCounted && 'Shares are of the number of samples, not of their periods.',
    cut !== null && 'The timeline is too long for one page, so it ends at ' +
      `${formatSeconds(start, cut)} s. Export with --time to see a later part.`,
    ...profile.notes,
    profile.user_mode_only && 'Only user mode was sampled, so time in the kernel is left out.',
    profile.quality.samples && !profile.quality.with_stack &&
      'The samples have no stacks, so callers are unknown, and Total leaves out what a function ' +
      'calls. On Linux, record with -g to get them.',
    profile.contention?.lines.length === 0 &&
      'No contended cache line stands out; c2c report says how much the recording covers.',
  ]);
}

function showSummary(profile) {
  byId('machine').textContent = byId('machine').title = profile.machine.join(' · ');
  byId('disturbance').textContent = byId('disturbance').title = profile.disturbance;
  byId('faults').hidden = !profile.faults.length;
  byId('faults').textContent = profile.faults.join('\n').trimEnd();
  showFigures(profile);
  showScope(profile);
  showCacheLines(profile.contention);
  showCounts(profile.counts);
}
