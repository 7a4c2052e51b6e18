// The tables of `latency`, for the instances that the filters select.
/* global EPISODE, List, awaitedWords, button, byId, cell, element, formatCount, formatPlural,
   formatTime, remembering, unpack */
/* exported LatencyTables */

const LATENCY_TABLES = [
  {key: 'spans', kind: EPISODE.span, title: 'Spans', heading: 'Span'},
  {key: 'tasks', kind: EPISODE.wakeup, title: 'Wake-ups', heading: 'Task'},
  {key: 'interrupts', kind: EPISODE.handler, title: 'Interrupts', heading: 'Handler'},
  {key: 'waits', kind: EPISODE.wait, title: 'Waits', heading: 'Wait'},
];
const WORST_SHOWN = 3;
const TIME_COLUMNS =
  {total_ns: 'Total', min_ns: 'Min', p50_ns: 'Median', p99_ns: '99%', max_ns: 'Max'};

function histogramCell(bins) {
  // On a logarithmic scale, the one slow instance among thousands shows.
  const highest = Math.log1p(Math.max(...bins.map(({count}) => count)));
  return cell('histogram', element('div', {}, ...bins.map(({from_ns: from, to_ns: to, count}) => {
    const title = `${formatCount(count)} from ${formatTime(from)} to ${formatTime(to)}`;
    const bar = element('span', {title});
    bar.style.setProperty('--size', count && Math.max(0.15, Math.log1p(count) / highest));
    return bar;
  })));
}

class LatencyTables {
  constructor(page) {
    const {profile, tracks: {episodes}, address} = this.page = page;
    this.latency = profile.latency;
    this.tables = LATENCY_TABLES.filter(({key}) => this.latency && this.latency[key].length);
    byId('latency-card').hidden = !this.tables.length;
    if (!this.tables.length) return;

    // The ranking lists each row's instances together, the longest first.
    const ranking = unpack(profile.ranking, 'episode', Int32Array);
    this.instances = LATENCY_TABLES.map(() => []);
    for (let first = 0, end = 0; first < ranking.length; first = end) {
      const [kind, row] = [episodes.kind[ranking[first]], episodes.row[ranking[first]]];
      while (episodes.kind[ranking[end]] === kind && episodes.row[ranking[end]] === row) end++;
      this.instances[kind][row] = ranking.subarray(first, end);
    }
    this.list = new List(byId('latency'),
      {cells: row => this.cells(row), onOpen: ({worst}) => this.open(worst[0])});
    this.tabs = this.tables.map(({key, title}) =>
      button(title, () => address.change({table: key}), {value: key}));
    byId('latency-tabs').append(...this.tabs);
    this.draw = remembering((filter, table) => this.drawTable(filter, table));
  }

  open(episode) {
    this.page.timeline.goTo(`episode-${episode}`);
    byId('timeline').focus({preventScroll: true});
    byId('timeline-card').scrollIntoView({block: 'start'});
  }

  rowOf({isRun, kind, row}) {
    if (isRun || row < 0) return null;
    return this.latency[LATENCY_TABLES.find(table => table.kind === kind).key][row];
  }

  // What `latency` says of an interval, if it is one of its worst cases.
  worstCase(interval) {
    const row = this.rowOf(interval);
    const worst = row?.worst[this.instances[interval.kind][interval.row].indexOf(interval.id)];
    return worst && worst.parts.length ? worst : null;
  }

  // How an interval compares with the others of its row.
  standing(interval) {
    const row = this.rowOf(interval);
    if (!row) return [];
    const {count, p50_ns: median} = row.duration || row.wakeup;
    const rank = this.instances[interval.kind][interval.row].indexOf(interval.id) + 1;
    const isKnown = this.page.profile.cut_ns === null || rank <= row.worst.length;
    if (count === 1 || !isKnown) return [];
    return [`${rank === 1 ? 'the longest' : `number ${formatCount(rank)} by length`} of ` +
      `${formatCount(count)}, whose median is ${formatTime(median)}`];
  }

  inversionAt({isRun, id}) {
    const index = isRun ? -1 : this.page.profile.inversion_episodes.indexOf(id);
    return index < 0 ? '' : this.latency.inversions[index].text;
  }

  // As in `latency`, an instance counts if it lies wholly in the range.
  select(ids, {tasks, section, range, spans}) {
    const {task, start, end, section: sectionOf} = this.page.tracks.episodes;
    const [from, to] = range || [0, Infinity];
    if (!tasks && section === null && !range && !spans) return ids;
    const kept = new Int32Array(ids.length);
    let count = 0;
    for (let i = 0; i < ids.length; i++) {
      const id = ids[i];
      if (start[id] >= from && end[id] <= to && (!tasks || tasks[task[id]]) &&
        (section === null || sectionOf[id] === section) &&
        (!spans || spans.hold(task[id], start[id], end[id]))) kept[count++] = id;
    }
    return kept.subarray(0, count);
  }

  // The histogram keeps the bins of the whole recording, so that selections compare.
  summarize(ids, wholeBins) {
    const {duration} = this.page.tracks.episodes;
    const percentile = percent => duration[ids[ids.length - Math.ceil(ids.length * percent / 100)]];
    const floors = Float64Array.from(wholeBins, bin => bin.from_ns);
    const counts = new Int32Array(floors.length);
    let total = 0;
    for (let i = 0, bin = floors.length - 1; i < ids.length; i++) {
      const time = duration[ids[i]];
      total += time;
      while (bin && time < floors[bin]) bin--;
      counts[bin]++;
    }
    const histogram = wholeBins.map((bin, i) => ({...bin, count: counts[i]}));
    return {
      histogram, count: ids.length, total_ns: total, min_ns: duration[ids[ids.length - 1]],
      p50_ns: percentile(50), p99_ns: percentile(99), max_ns: duration[ids[0]],
    };
  }

  rowName({kind}, row) {
    if (kind === EPISODE.wakeup) {
      const {tasks} = this.page.profile;
      const task = tasks.find(({name, tid}) => name === row.comm && tid === row.tid);
      return task ? task.label : row.comm;
    }
    if (kind !== EPISODE.wait) return row.name;
    const holder = row.holder ? `, held by ${row.holder}` : '';
    return `${row.comm}: ${awaitedWords(row.kind, row.object)}${holder}`;
  }

  cells(row) {
    const {duration} = this.page.tracks.episodes;
    const name = this.rowName(this.table, row.source);
    const link = id => button(formatTime(duration[id]), click => {
      click.stopPropagation();
      this.open(id);
    }, {tabIndex: -1, className: 'link', title: 'Show it on the timeline'});
    return [
      cell('name', name, name),
      cell('count', formatCount(row.count)),
      ...Object.keys(TIME_COLUMNS).map(member =>
        cell(`time ${member}`, formatTime(row[member]), `${formatCount(row[member])} ns`)),
      histogramCell(row.histogram),
      element('td', {className: 'worst'}, ...[...row.worst].map(link)),
    ];
  }

  drawInversions(filter, isWhole) {
    byId('inversions').replaceChildren(...this.latency.inversions.map(({text}, i) => {
      const id = this.page.profile.inversion_episodes[i];
      const isOutside = !isWhole && !this.select(Int32Array.of(id), filter).length;
      return element('li', {},
        element('span', {}, isOutside ? 'Outside the selection: ' : '', text),
        id === null ? '' : button('Show', () => this.open(id)));
    }));
  }

  drawTable(filter, table) {
    const isWhole = this.page.profile.cut_ns !== null;
    this.drawInversions(filter, isWhole);
    const rows = this.latency[table.key].flatMap((source, index) => {
      const all = this.instances[table.kind][index] || [];
      const ids = isWhole ? all : this.select(all, filter);
      if (!ids.length) return [];
      const figures = ids.length === all.length
        ? {...source.duration || source.wakeup, histogram: source.histogram}
        : this.summarize(ids, source.histogram);
      return [{source, ...figures, worst: ids.subarray(0, WORST_SHOWN)}];
    });
    this.table = table;
    this.tabs.forEach((tab, i) => tab.setAttribute('aria-pressed', this.tables[i] === table));
    this.list.setColumns([
      {title: table.heading, className: 'name'},
      {title: 'Count', className: 'count'},
      ...Object.entries(TIME_COLUMNS).map(([member, title]) =>
        ({title, className: `time ${member}`})),
      {title: 'Histogram', className: 'histogram'},
      {title: 'Worst', className: 'worst'},
    ]);
    this.list.show(rows);
    const omitted = Object.values(this.latency.left_out[table.key]).reduce((sum, n) => sum + n, 0);
    byId('latency-note').textContent = [
      rows.length ? '' : 'No instance lies wholly in the selection.',
      isWhole ? 'The filters do not apply, since the page has only a part of the timeline.' : '',
      omitted ? `The recording has ${formatPlural(omitted, 'incomplete instance')}, left out.` : '',
    ].join(' ').trim();
    const unfiltered = {chosen: [], tid: null, section: null};
    byId('latency-command').textContent =
      this.page.filters.command('latency', isWhole ? unfiltered : filter);
  }

  show(filter, state) {
    if (!this.tables.length) return;
    this.draw(filter, this.tables.find(({key}) => key === state.table) || this.tables[0]);
  }
}
