// The picked interval: its cause, where its time went, and the stacks sampled meanwhile.
/* global EPISODE, KIND, byId, element, formatCount, formatPlural, formatSeconds, formatShare,
   formatTime, lowerBound, remembering, stackOf */
/* exported IntervalPanel, describeInterval, awaitedWords */

const MOST_STACKS = 3;
const MOST_PARTS = 8;
const LONGEST_FRAME = 48;

function awaitedWords(kind, object) {
  if (kind === 'unknown') return object || 'something unrecorded';
  return object ? `${kind} ${object}` : kind;
}

function describeInterval({isRun, kind, task, other, text, wait, depth, isOnlyWaker, remark}) {
  const who = task?.label;
  if (isRun) return {title: `${who} ran`};
  const [title, cause] = {
    [EPISODE.handler]: [`${who} was handled`,
      depth ? `It was nested in ${formatPlural(depth, 'handler')}.` : ''],
    [EPISODE.wakeup]: [`${who} was woken, and waited for a CPU`,
      other ? `${other.label} woke it.` : ''],
    [EPISODE.span]: [`Span ${text} in ${who}`],
    [EPISODE.wait]: [`${who} was blocked on ${awaitedWords(wait, text)}`,
      other ? `${other.label} ${isOnlyWaker ? 'ended the wait' : 'held it'}.` : ''],
    [EPISODE.preemption]: [`${who} was preempted`],
    [EPISODE.profiler]: ['The profiler\'s own work'],
    [EPISODE.loss]: [who ? `Spans of ${who} were lost` : 'Nothing is known of this time'],
  }[kind];
  return {title, cause: [cause, remark].filter(Boolean).join(' ')};
}

// Works out the same parts as `latency` gives for its worst cases, for any other interval.
class Breakdown {
  constructor(profile, tracks, event) {
    Object.assign(this, {profile, tracks, event});
  }

  // Calls visit(id, from, to) for what each interval of the strips has in common with a time.
  static overlap(strips, from, to, visit) {
    for (const strip of strips) {
      for (let [i, stop] = strip.within(from, to); i < stop; i++) {
        const [start, end] = [Math.max(from, strip.start[i]), Math.min(to, strip.end[i])];
        if (start < end) visit(strip.ids[i], start, end);
      }
    }
  }

  stacks(counts) {
    const sorted = [...counts].sort((a, b) => b[1] - a[1]);
    return {
      samples: sorted.reduce((sum, [, samples]) => sum + samples, 0),
      stacks: sorted.slice(0, MOST_STACKS).map(([node, samples]) =>
        ({samples, frames: stackOf(this.profile, node).slice(0, -1).reverse()})),
    };
  }

  countSamples(counts, task, from, to) {
    if (!this.event || this.event.slot_ns > 1) return;
    const {time, site, samples, count} = this.event.entries;
    const {sites} = this.profile;
    for (let i = lowerBound(time, from); i < count && time[i] < to; i++) {
      const node = sites.node[site[i]];
      if (sites.task[site[i]] === task) counts.set(node, (counts.get(node) || 0) + samples[i]);
    }
  }

  // A wait's stack is the first sample of a waiting event that begins in it.
  countWait(counts, id) {
    const {episodes: {task, start, end}} = this.tracks;
    const {events, sites} = this.profile;
    for (const event of events.filter(one => one.is_wait || one.is_block)) {
      const {time, site, period, count} = event.entries;
      for (let i = lowerBound(time, start[id]); i < count; i++) {
        if (sites.task[site[i]] !== task[id]) continue;
        const began = event.is_wait ? time[i] - period[i] : time[i];
        if (began < start[id]) continue;
        if (began <= end[id]) counts.set(sites.node[site[i]], 1);
        break;
      }
    }
  }

  // The task's time from `from` to `to`, the largest part first.
  parts(task, from, to, cpu) {
    const {tracks, profile} = this;
    const parts = new Map();
    const add = (kind, text, ns) => {
      if (!parts.has(text)) parts.set(text, {kind, text, ns: 0, counts: new Map(), longest: 0});
      parts.get(text).ns += ns;
      return parts.get(text);
    };
    Breakdown.overlap(tracks.runsOf(task.id), from, to, (id, start, end) => {
      this.countSamples(add('running', 'running', end - start).counts, task.id, start, end);
    });
    Breakdown.overlap(tracks.episodesOf(task.id, EPISODE.wait), from, to, (id, start, end) => {
      const {wait, text, other, isOnlyWaker} = tracks.interval(`episode-${id}`);
      const by = other ? `, ${isOnlyWaker ? 'woken' : 'held'} by ${other.label}` : '';
      const part = add('blocked', `blocked on ${awaitedWords(wait, text)}${by}`, end - start);
      if (end - start > part.longest) Object.assign(part, {longest: end - start, wait: id});
    });
    for (const kind of [EPISODE.wakeup, EPISODE.preemption]) {
      Breakdown.overlap(tracks.episodesOf(task.id, kind), from, to, (id, start, end) => {
        let rest = end - start;
        const own = tracks.episodes.cpu[id];
        const strips = tracks.runsOnCpu(own < 0 ? cpu : own);
        Breakdown.overlap(strips, start, end, (run, first, last) => {
          const other = profile.tasks[tracks.runs.task[run]];
          if (other.kind === 'idle' || other === task || last - first > rest) return;
          const part = add(other.kind === 'interrupt' ? 'interrupted' : 'preempted',
            `ready while ${other.label} ran`, last - first);
          this.countSamples(part.counts, other.id, first, last);
          rest -= last - first;
        });
        if (rest) add('ready', 'ready, with no recorded task on its CPU', rest);
      });
    }
    const known = [...parts.values()].reduce((sum, {ns}) => sum + ns, 0);
    const unknown = to - from - known;
    if (unknown > 0) add('unknown', 'off its CPU, interrupted or not recorded', unknown);
    return [...parts.values()].sort((a, b) => b.ns - a.ns).map((part, rank) => {
      if (part.longest && rank < MOST_PARTS) this.countWait(part.counts, part.wait);
      return {...part, ...this.stacks(part.counts)};
    });
  }

  // In the form of a worst case of `latency --format json`.
  explain({task, other, kind, isOnlyWaker, start, end, cpu}) {
    const hasOther = kind === EPISODE.wait && other && other.kind !== 'interrupt';
    return {
      parts: task && kind !== EPISODE.loss ? this.parts(task, start, end, cpu) : [],
      [isOnlyWaker ? 'waker' : 'holder']: hasOther &&
        {comm: other.label, duration_ns: end - start, parts: this.parts(other, start, end, cpu)},
    };
  }
}

class IntervalPanel {
  constructor(page) {
    this.page = page;
    this.kernelNames = new Set(page.profile.functions.filter(({kind}) => kind === KIND.kernel)
      .map(({name}) => name));
    this.show = remembering((picked, event) => this.draw(picked, event));
    byId('interval-close').onclick = () => {
      page.address.change({pick: null});
      byId('timeline').focus();
    };
  }

  // From the leaf, with each function once. Of the kernel's frames, the innermost says enough.
  shorten(frames) {
    const names = [...new Set([...frames].reverse())];
    const inKernel = Math.max(0, names.findIndex(name => !this.kernelNames.has(name)));
    return (inKernel > 2 ? [names[0], '…', ...names.slice(inKernel)] : names)
      .map(name => this.page.profile.abbreviations.fit(name, LONGEST_FRAME));
  }

  stackLines({kind, stacks, samples: all}) {
    // Once stacks are shortened, a line may also stand for some that are too rare to be listed.
    const isMinimum = stacks.reduce((sum, {samples}) => sum + samples, 0) < all &&
      stacks.some(({frames}) => this.shorten(frames).length < frames.length);
    const lines = new Map();
    for (const {samples, frames} of stacks) {
      const [leaf, ...callers] = this.shorten(frames);
      const key = [leaf, ...callers].join('\n');
      lines.set(key, {leaf, callers, frames, samples: samples + (lines.get(key)?.samples || 0)});
    }
    return [...lines.values()].sort((a, b) => b.samples - a.samples).slice(0, MOST_STACKS)
      .map(({leaf, callers, frames, samples}) =>
        element('li', {className: 'code', title: [...frames].reverse().join('\n')},
          element('span', {className: 'faint'},
            kind === 'blocked' ? 'in' : `${isMinimum ? '≥' : ''}${formatCount(samples)}×`),
          ' ', element('b', {}, leaf), callers.map(name => ` ← ${name}`).join('')));
  }

  partList(title, parts) {
    const whole = parts.reduce((sum, {ns}) => sum + ns, 0);
    const swatch = ({kind, ns, text}) => {
      const made = element('span', {className: `part-${kind}`, title: text});
      made.style.flexGrow = ns / whole;
      return made;
    };
    const sampled = ({kind, samples}) =>
      (samples && kind !== 'blocked' ? ` · ${formatPlural(samples, 'sample')}` : '');
    const line = part => element('li', {},
      element('div', {className: 'part'}, swatch(part),
        element('b', {title: `${formatCount(part.ns)} ns`}, formatTime(part.ns)),
        element('span', {className: 'faint'}, formatShare(part.ns, whole, 1)),
        element('span', {}, part.text, element('span', {className: 'faint'}, sampled(part)))),
      element('ul', {className: 'stacks'}, ...this.stackLines(part)));
    const rest = parts.slice(MOST_PARTS);
    const restTime = formatTime(rest.reduce((sum, {ns}) => sum + ns, 0));
    return element('div', {}, element('h3', {}, title),
      element('div', {className: 'parts'}, ...parts.slice(0, 100).map(swatch)),
      element('ul', {}, ...parts.slice(0, MOST_PARTS).map(line), ...rest.length
        ? [element('li', {className: 'faint'}, `${restTime} in ${formatCount(rest.length)} more`)]
        : []));
  }

  draw(picked, chosenEvent) {
    const {profile, tracks, timeline, latency, filters} = this.page;
    byId('interval').hidden = !picked;
    if (!picked) return;
    const {title, cause} = describeInterval(picked);
    const {start, end, duration, cpu, kind} = picked;
    const event = [chosenEvent, ...profile.events].find(one => one.is_on_cpu);
    const explanation = latency.worstCase(picked) ||
      new Breakdown(profile, tracks, event).explain(picked);
    const facts = [formatTime(duration)];
    if (kind === EPISODE.handler && duration < end - start) {
      facts[0] += ` of its own, in ${formatTime(end - start)}`;
    } else if (duration > end - start) {
      facts[0] += `, of which this page has ${formatTime(end - start)}`;
    }
    facts.push(`at ${formatSeconds(profile.start, start)} s`);
    if (cpu >= 0) facts.push(`CPU ${cpu}`);
    facts.push(...latency.standing(picked));
    byId('interval-title').textContent = title;
    byId('interval-facts').textContent = `${facts.join(' · ')}. ${cause || ''}`.trim();
    byId('inversion').textContent = explanation.inversion?.text || latency.inversionAt(picked);
    const other = explanation.holder || explanation.waker;
    const role = explanation.holder ? 'the holder' : 'which ended the wait';
    byId('interval-parts').replaceChildren(
      ...explanation.parts.length ? [this.partList('Where the time went', explanation.parts)] : [],
      ...other && other.parts.length
        ? [this.partList(`Meanwhile ${other.comm}, ${role}`, other.parts)] : [],
      ...(explanation.further_holders || []).map(({comm, object, parts}) =>
        this.partList(`Meanwhile ${comm}, the holder of ${object}`, parts)));
    byId('interval-zoom').onclick = () => timeline.goTo(picked.key);
    byId('interval-select').onclick = () => filters.chooseRange([start, end]);
  }
}
