// The data that timeline_data.c wrote, arranged in lanes. Times are in ns from the page's start.
/* global accumulate, formatDoubts, lowerBound, unpack, unpackIds */
/* exported EPISODE, Tracks, SpanFilter, sampleMarks, packStrips */

// As enum episode_kind.
const EPISODE = {handler: 0, wakeup: 1, span: 2, wait: 3, preemption: 4, profiler: 5, loss: 6};
const STATE_ROW = 20;
const NESTED_ROW = 17;
const SAMPLE_ROW = 6;
const HISTOGRAM_ROW = 24;
const HEAP_ROW = 64;
const LANE_GAP = 3;
const DEEPEST_ROW = 15;

// Intervals of one table that rise and do not overlap, so that a time is found by bisection.
class Strip {
  constructor(table, ids) {
    Object.assign(this, {table, ids: Int32Array.from(ids), count: ids.length});
    this.start = new Float64Array(this.count);
    this.end = new Float64Array(this.count);
    this.before = new Float64Array(this.count + 1); // the length of all earlier ones
    for (let i = 0; i < this.count; i++) {
      this.start[i] = table.start[ids[i]];
      this.end[i] = table.end[ids[i]];
      this.before[i + 1] = this.before[i] + (this.end[i] - this.start[i]);
    }
  }

  // The indexes from the first that reaches `from` to the last that starts before `to`.
  within(from, to) {
    return [lowerBound(this.end, from), lowerBound(this.start, to)];
  }

  covered(from, to) {
    const [first, end] = this.within(from, to);
    if (first >= end) return 0;
    return this.before[end] - this.before[first] - Math.max(0, from - this.start[first]) -
      Math.max(0, this.end[end - 1] - to);
  }
}

// Sorts a table's intervals by a key, which is negative for those to leave out. Returns a map from
// each key to its strips: more than one only where its intervals overlap.
function packStrips(table, keyOf) {
  const groups = new Map();
  const lastEnd = ids => table.end[ids[ids.length - 1]];
  for (let id = 0; id < table.count; id++) {
    const key = keyOf(id);
    if (key < 0) continue;
    let lists = groups.get(key);
    if (!lists) groups.set(key, lists = []);
    let free = 0;
    while (free < lists.length && lastEnd(lists[free]) > table.start[id]) free++;
    if (free < lists.length) lists[free].push(id);
    else lists.push([id]);
  }
  return new Map([...groups].map(([key, lists]) => [key, lists.map(ids => new Strip(table, ids))]));
}

function loadIntervals(name, packed, ...columns) {
  const table = {name, ...unpackIds(packed, ...columns)};
  table.start = accumulate(unpack(packed, 'start'));
  table.end = unpack(packed, 'length');
  for (let id = 0; id < table.count; id++) table.end[id] += table.start[id];
  return table;
}

// For each task, the times of an event's samples in a section, and the weight of all before each.
function sampleMarks({sites, tasks}, {entries}, section) {
  const taskOf = i => (section === null || sites.section[entries.site[i]] === section
    ? sites.task[entries.site[i]] : tasks.length);
  const firsts = new Int32Array(tasks.length + 2);
  for (let i = 0; i < entries.count; i++) firsts[taskOf(i) + 1]++;
  const next = accumulate(firsts).slice();
  const time = new Float64Array(entries.count);
  const before = new Float64Array(entries.count + 1);
  for (let i = 0; i < entries.count; i++) {
    const place = next[taskOf(i)]++;
    time[place] = entries.time[i];
    before[place + 1] = entries.weight[i];
  }
  accumulate(before);
  return task => ({
    time: time.subarray(firsts[task], firsts[task + 1]),
    before: before.subarray(firsts[task], firsts[task + 1] + 1),
  });
}

class Tracks {
  constructor(profile) {
    this.profile = profile;
    this.runs = loadIntervals('run', profile.runs, 'task', 'cpu?');
    const episodes = this.episodes = loadIntervals('episode', profile.episodes, 'kind', 'task?',
      'other?', 'cpu?', 'section?', 'row?', 'text', 'remark', 'wait', 'depth', 'isOnlyWaker');
    episodes.duration = unpack(profile.episodes, 'duration');
    // One command cannot ask for what lies in two spans at once.
    const isInSpan = profile.flags.some(({name}) => name === 'span' || name === 'slower-than');
    this.spanNames = isInSpan || profile.cut_ns !== null ? [] : profile.spans.map(({name}) => name);
    this.heap = profile.heap && {
      ...profile.heap,
      time: accumulate(unpack(profile.heap.sizes, 'time')),
      bytes: unpack(profile.heap.sizes, 'bytes'),
    };
    this.hasIntervals = this.runs.count + episodes.count > 0;
    this.sortIntoStrips();
    this.lanes = [...this.heap ? [this.heapLane()] : [], ...this.cpuLanes(), ...this.taskLanes()];
    this.height = 0;
    for (const lane of this.lanes) {
      lane.top = this.height;
      for (const row of lane.rows) {
        Object.assign(row, {lane, top: this.height, layers: row.layers || []});
        this.height += row.height;
      }
      this.height += LANE_GAP;
      lane.height = this.height - lane.top;
    }
  }

  sortIntoStrips() {
    const {runs, episodes} = this;
    const {kind, task, depth, cpu} = episodes;
    const key = (owner, which, level) =>
      ((owner + 1) * 8 + which) * (DEEPEST_ROW + 1) + Math.min(level, DEEPEST_ROW);
    const ofTask = packStrips(episodes, id => (kind[id] === EPISODE.loss ? key(-1, kind[id], 0)
      : key(task[id], kind[id], kind[id] === EPISODE.span ? depth[id] : 0)));
    const ofCpu = packStrips(episodes, id =>
      (kind[id] === EPISODE.handler || kind[id] === EPISODE.profiler
        ? key(cpu[id], kind[id], kind[id] === EPISODE.handler ? depth[id] : 0) : -1));
    const runsOfTask = packStrips(runs, id => runs.task[id]);
    const runsOfCpu = packStrips(runs, id => runs.cpu[id] + 1);
    this.runsOnCpu = id => runsOfCpu.get(id + 1) || [];
    this.cpus = [...runsOfCpu.keys()].map(id => id - 1).sort((a, b) => a - b);
    this.runsOf = id => runsOfTask.get(id) || [];
    this.episodesOf = (id, which, level = 0) => ofTask.get(key(id, which, level)) || [];
    this.episodesOnCpu = (id, which, level = 0) => ofCpu.get(key(id, which, level)) || [];
    this.losses = this.episodesOf(-1, EPISODE.loss);
  }

  heapLane() {
    return {label: `Heap${formatDoubts(this.heap)}`, rows: [{isHeap: true, height: HEAP_ROW}]};
  }

  // A row for each depth that is used.
  nestedRows(style, stripsAt) {
    return Array.from({length: DEEPEST_ROW + 1}, (_, level) => stripsAt(level))
      .filter(strips => strips.length)
      .map(strips => ({height: NESTED_ROW, layers: [{style, strips}]}));
  }

  // Where interrupts were recorded: who had each CPU, with the handlers nested below.
  cpuLanes() {
    if (!this.profile.tasks.some(({kind}) => kind === 'interrupt')) return [];
    return this.cpus.map(cpu => ({
      label: this.cpus.length > 1 ? `CPU ${cpu}` : 'CPU',
      rows: [
        {height: STATE_ROW, layers: [{style: 'holder', strips: this.runsOnCpu(cpu)},
          {style: 'profiler', strips: this.episodesOnCpu(cpu, EPISODE.profiler)}]},
        ...this.nestedRows('nested', level => this.episodesOnCpu(cpu, EPISODE.handler, level)),
      ],
    }));
  }

  // Interrupts, then tasks, then idle tasks; each kind has its busiest first.
  taskLanes() {
    const rank = ({kind}) => ['interrupt', 'task', 'idle'].indexOf(kind);
    this.laneOfTask = [];
    return [...this.profile.tasks].sort((a, b) => rank(a) - rank(b)).map(task => {
      const layers = [
        {style: 'blocked', strips: this.episodesOf(task.id, EPISODE.wait)},
        {style: 'handler', strips: this.episodesOf(task.id, EPISODE.handler)},
        {style: task.kind, strips: this.runsOf(task.id)},
        {style: 'ready', strips: [EPISODE.wakeup, EPISODE.preemption].flatMap(which =>
          (task.kind === 'idle' ? [] : this.episodesOf(task.id, which)))},
      ].filter(({strips}) => strips.length);
      const rows = [
        ...layers.length ? [{height: STATE_ROW, layers}] : [],
        {height: layers.length ? SAMPLE_ROW : HISTOGRAM_ROW, hasSamples: true},
        ...this.nestedRows('span', level => this.episodesOf(task.id, EPISODE.span, level)),
      ];
      this.laneOfTask[task.id] = {label: task.label, task, rows};
      return this.laneOfTask[task.id];
    });
  }

  lanesBetween(top, bottom) {
    return this.lanes.filter(lane => lane.top < bottom && lane.top + lane.height > top);
  }

  // One run or episode, by the key that the address holds, such as "run-17". Or null.
  interval(key = '') {
    const [name, digits] = key.split('-');
    const table = {run: this.runs, episode: this.episodes}[name];
    if (!table || !/^\d+$/.test(digits) || digits >= table.count) return null;
    const id = Number(digits);
    const {tasks, texts} = this.profile;
    const [start, end] = [table.start[id], table.end[id]];
    const common = {key, id, start, end, task: tasks[table.task[id]], cpu: table.cpu[id]};
    if (table === this.runs) return {...common, isRun: true, duration: end - start};
    return {
      ...common,
      kind: table.kind[id],
      duration: table.duration[id],
      depth: table.depth[id],
      isOnlyWaker: Boolean(table.isOnlyWaker[id]), // `other` ended the wait, and may not have held
      row: table.row[id],
      other: tasks[table.other[id]],
      text: texts[table.text[id]], // a span's name, or what a wait is for
      wait: texts[table.wait[id]],
      remark: texts[table.remark[id]],
    };
  }

  // The row of its task's lane that shows the interval, if any does.
  rowOf({task, isRun, id, start}) {
    const table = isRun ? this.runs : this.episodes;
    const holds = strip => {
      let at = lowerBound(strip.start, start);
      while (strip.start[at] === start && strip.ids[at] !== id) at++;
      return strip.table === table && strip.ids[at] === id;
    };
    return task && this.laneOfTask[task.id].rows.find(({layers}) =>
      layers.some(({strips}) => strips.some(holds)));
  }
}

// Keeps what happened inside the instances of a span, as --span and --slower-than do.
class SpanFilter {
  constructor({episodes, profile}, name, slower) {
    const span = profile.spans.find(one => one.name === name);
    Object.assign(this, {name, word: span.word, slower: Number.isNaN(slower) ? null : slower});
    // Each task's instances, with those that overlap merged.
    this.ofTask = profile.tasks.map(() => ({start: [], end: []}));
    for (let id = 0; id < episodes.count; id++) {
      if (episodes.kind[id] !== EPISODE.span || episodes.text[id] !== span.text ||
        episodes.remark[id] || episodes.duration[id] <= slower) continue;
      const {start, end} = this.ofTask[episodes.task[id]];
      if (end[end.length - 1] > episodes.start[id]) {
        end[end.length - 1] = Math.max(end[end.length - 1], episodes.end[id]);
      } else {
        start.push(episodes.start[id]);
        end.push(episodes.end[id]);
      }
    }
  }

  hold(task, from, to) {
    const {start, end} = this.ofTask[task];
    return start[lowerBound(end, to)] <= from;
  }
}
