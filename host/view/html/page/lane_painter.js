// Draws the timeline's lanes. Its work follows the pixels in sight, not the number of intervals.
/* global EPISODE, cssValue, cutText, formatBytes, lowerBound */
/* exported LanePainter */

const LEAST_BAR = 0.1; // of a row's height
const LONELY_GAP = 8; // pixels: a narrow interval with this much room on each side is a full mark
const HISTOGRAM_BIN = 3;
const LEAST_ARROW_SPACING = 16;
const NAME_HUES = [212, 330, 182, 245, 198, 305, 228]; // none is a state's
const THEME_COLOURS = ['task', 'interrupt', 'idle', 'ready', 'blocked', 'handler', 'profiler',
  'lost', 'heap', 'samples', 'rule', 'text', 'faint', 'accent', 'on-strong', 'on-ready'];

function nameHue(number) {
  return NAME_HUES[number % NAME_HUES.length];
}

class LanePainter {
  // `context` is scrolled so that it takes the lanes' own coordinates.
  constructor(tracks, context, width, [from, to]) {
    Object.assign(this, {tracks, context, width, from, to, scale: width / (to - from)});
    this.colours = Object.fromEntries(THEME_COLOURS.map(name => [name, cssValue(`--${name}`)]));
    this.lightness = Number(cssValue('--flame-light'));
    this.used = new Float64Array(Math.ceil(width) + 1);
    context.font = `11px ${cssValue('--mono')}`;
    context.textBaseline = 'middle';
    this.letterWidth = context.measureText('m').width;
  }

  x(time) {
    return (time - this.from) * this.scale;
  }

  timeAt(x) {
    return this.from + x / this.scale;
  }

  // For a layer's style: each interval's colour and label, and how a crowd of them is drawn.
  look(style, table) {
    const {tasks, texts} = this.tracks.profile;
    const {colours} = this;
    const tint = (number, opacity = 1) =>
      `hsla(${nameHue(number)},52%,${this.lightness + 2}%,${opacity})`;
    const taskOf = id => tasks[table.task[id]];
    const plain = {colour: () => colours[style], ink: colours['on-strong'], label: () => ''};
    const named = {ink: colours.text, isSolid: true, label: id => taskOf(id).name};
    const muted = {idle: colours.blocked, interrupt: colours.handler};
    return {
      holder: {...named, colour: id => muted[taskOf(id).kind] || tint(table.task[id])},
      nested: {...plain, colour: () => colours.interrupt, label: named.label},
      // An incomplete span's true ends are unknown.
      span: {
        ink: colours.text,
        colour: id => tint(table.text[id], table.remark[id] ? 0.35 : 1),
        label: id => `${texts[table.text[id]]}${table.remark[id] ? ' (incomplete)' : ''}`,
      },
      task: {...plain, label: () => 'running'},
      ready: {...plain, ink: colours['on-ready'],
        label: id => (table.kind[id] === EPISODE.wakeup ? 'woken' : 'preempted')},
      blocked: {...plain, ink: colours.faint, isSolid: true,
        labelFrom: id => this.endOfRunAt(table.task[id], table.start[id]),
        label: id => (table.wait ? `${texts[table.wait[id]]} ${texts[table.text[id]]}` : '')},
      handler: {...plain, isBackdrop: true},
    }[style] || plain;
  }

  // A wait begins a little before its task leaves the CPU, and that run is drawn over it.
  endOfRunAt(task, time) {
    return Math.max(time, ...this.tracks.runsOf(task).map(strip => {
      const [first, stop] = strip.within(time, time + 1);
      return first < stop ? strip.end[stop - 1] : time;
    }));
  }

  drawRow(row) {
    this.used.fill(0);
    for (const {style, strips} of row.layers) {
      // The profiler's work lies along the foot of its row, where it hides no name.
      const band = style === 'profiler' ? {top: row.top + row.height - 5, height: 5} : row;
      for (const strip of strips) this.drawStrip(band, strip, this.look(style, strip.table));
    }
  }

  drawStrip(row, strip, look) {
    const {start, end, before, ids} = strip;
    const pixel = 1 / this.scale;
    for (let [i, stop] = strip.within(this.from, this.to); i < stop;) {
      if (end[i] - start[i] >= 2 * pixel) {
        this.drawBox(row, look, ids[i], this.x(start[i]), this.x(end[i]));
        i++;
        continue;
      }
      // All the narrow intervals that start in one pixel make one column.
      const x = Math.max(0, Math.floor(this.x(start[i])));
      let next = lowerBound(start, this.timeAt(x + 1), i + 1);
      if (end[next - 1] - start[next - 1] >= 2 * pixel) next--;
      const room = Math.min(start[i] - (end[i - 1] ?? -Infinity),
        (start[next] ?? Infinity) - end[next - 1]);
      const covered = room > LONELY_GAP * pixel ? 1 : (before[next] - before[i]) / pixel;
      this.drawColumn(row, look, ids[(i + next) >> 1], x, covered);
      if (this.x(end[next - 1]) > x + 1.5) {
        this.drawColumn(row, look, ids[next - 1], x + 1, this.x(end[next - 1]) - x - 1);
      }
      i = next;
    }
  }

  fill(colour) {
    if (colour !== this.colour) this.context.fillStyle = this.colour = colour;
  }

  drawBox({top, height}, look, id, left, right) {
    const x = Math.round(Math.max(left, -2));
    const width = Math.round(Math.min(right, this.width + 2)) - x;
    this.fill(look.colour(id));
    this.context.fillRect(x, top + 1, width > 5 ? width - 0.5 : width, height - 1);
    if (width < 4 * this.letterWidth) return;
    const textX = Math.max(x, 0, look.labelFrom ? Math.round(this.x(look.labelFrom(id))) : 0);
    const letters = Math.floor((x + width - textX - 6) / this.letterWidth);
    const label = letters >= 4 ? look.label(id).trim() : '';
    if (!label || letters < Math.min(label.length, 8)) return;
    this.fill(look.ink);
    this.context.fillText(cutText(label, letters), textX + 3, top + height / 2 + 1);
  }

  // The height of a column is the part of its time that was covered, and columns stack.
  drawColumn({top, height}, look, id, x, covered) {
    if (look.isBackdrop) return;
    this.fill(look.colour(id));
    if (look.isSolid) {
      this.context.fillRect(x, top + 1, 1, height - 1);
      return;
    }
    const level = Math.min(1, Math.max(covered, LEAST_BAR));
    this.used[x] = Math.min(1, this.used[x] + level);
    this.context.fillRect(x, top + height - this.used[x] * (height - 1), 1, level * (height - 1));
  }

  // The weight of a task's samples in each bin of that many pixels.
  binSamples({time, before}, binWidth) {
    const bins = new Float64Array(Math.ceil(this.width / binWidth));
    let first = lowerBound(time, this.from);
    for (let bin = 0; bin < bins.length; bin++) {
      const isLast = bin === bins.length - 1;
      const end = lowerBound(time, isLast ? this.to + 1 : this.timeAt((bin + 1) * binWidth), first);
      bins[bin] = before[end] - before[first];
      first = end;
    }
    return bins;
  }

  // A low row has a tick where samples fell, and a tall one a histogram. Those share a scale.
  drawSamples(rows, marksOf) {
    const isTall = row => row.height > 2 * HISTOGRAM_BIN;
    const binned = rows.map(row =>
      this.binSamples(marksOf(row.lane.task.id), isTall(row) ? HISTOGRAM_BIN : 1));
    const heaviest = Math.max(...binned.filter((_, i) => isTall(rows[i]))
      .map(bins => Math.max(...bins)));
    rows.forEach((row, i) => {
      const binWidth = isTall(row) ? HISTOGRAM_BIN : 1;
      this.fill(this.colours.samples);
      binned[i].forEach((weight, bin) => {
        const height = isTall(row) ? Math.max(3, weight / heaviest * (row.height - 2)) : 4;
        const top = row.top + row.height - height;
        if (weight) this.context.fillRect(bin * binWidth, top, binWidth, height);
      });
    });
  }

  drawHeap({top, height}) {
    const {context, colours, tracks: {heap}} = this;
    const floor = top + height;
    const y = bytes => floor - bytes / (heap.peak_bytes || 1) * (height - 16);
    const clamp = x => Math.max(-2, Math.min(this.width + 2, x));
    const first = Math.max(0, lowerBound(heap.time, this.from) - 1);
    context.beginPath();
    context.moveTo(clamp(this.x(heap.time[first])), floor);
    for (let i = first; i < heap.time.length && heap.time[i] <= this.to; i++) {
      context.lineTo(clamp(this.x(heap.time[i])), y(heap.bytes[i]));
      context.lineTo(clamp(this.x(heap.time[i + 1] ?? Infinity)), y(heap.bytes[i]));
    }
    context.strokeStyle = colours.heap;
    context.stroke();
    context.lineTo(this.width + 2, floor);
    this.fill(colours.heap);
    context.globalAlpha = 0.25;
    context.fill();
    context.globalAlpha = 1;
    if (heap.peak_ns === null || heap.peak_ns < this.from || heap.peak_ns > this.to) return;
    const label = `peak ${formatBytes(heap.peak_bytes)}`;
    const half = label.length * this.letterWidth / 2 + 2;
    this.fill(colours.text);
    const middle = Math.max(half, Math.min(this.width - half, this.x(heap.peak_ns)));
    context.fillText(label, middle - half + 2, top + 8);
  }

  drawRule({top, height}) {
    this.fill(this.colours.rule);
    this.context.fillRect(0, top + height - 1.5, this.width, 0.5);
  }

  drawLosses(top, height) {
    const {context} = this;
    this.fill(this.colours.lost);
    for (const strip of this.tracks.losses) {
      for (let [i, stop] = strip.within(this.from, this.to + 1); i < stop;) {
        const left = Math.max(0, Math.floor(this.x(strip.start[i])));
        const right = Math.max(left + 2, Math.min(this.width, this.x(strip.end[i])));
        const lane = this.tracks.laneOfTask[strip.table.task[strip.ids[i]]] || {top, height};
        context.globalAlpha = 0.28;
        context.fillRect(left, lane.top, right - left, lane.height);
        context.globalAlpha = 1;
        context.fillRect(left, lane.top, right - left, 3);
        i = lowerBound(strip.end, this.timeAt(right), i + 1);
      }
    }
  }

  // Past this, a long timeline's intervals are not in the file.
  drawCut(top, height) {
    const {cut_ns: cut} = this.tracks.profile;
    if (cut === null || cut > this.to) return;
    this.fill(this.colours.idle);
    this.context.globalAlpha = 0.3;
    this.context.fillRect(Math.max(0, this.x(cut)), top, this.width, height);
    this.context.globalAlpha = 1;
  }

  // From the waker to the task that it woke, where there are few enough to tell apart.
  drawWakeups(lanes, picked) {
    const {tracks} = this;
    const spans = lanes.filter(({task}) => task)
      .flatMap(({task}) => tracks.episodesOf(task.id, EPISODE.wakeup))
      .map(strip => [strip, ...strip.within(this.from, this.to)]);
    const count = spans.reduce((sum, [, first, end]) => sum + Math.max(0, end - first), 0);
    if (count * LEAST_ARROW_SPACING <= this.width) {
      for (const [{ids}, first, end] of spans) {
        ids.subarray(first, end).forEach(id => this.drawArrow(id, this.colours.faint));
      }
    }
    if (picked && picked.kind === EPISODE.wakeup) this.drawArrow(picked.id, this.colours.text);
  }

  drawArrow(id, colour) {
    const {context, tracks: {episodes, laneOfTask}} = this;
    const [waker, woken] = [episodes.other[id], episodes.task[id]].map(task => laneOfTask[task]);
    const x = Math.round(this.x(episodes.start[id])) + 0.5;
    if (!waker || waker === woken || x < 0) return;
    const sign = waker.top < woken.top ? 1 : -1;
    const tail = waker.top + waker.rows[0].height / 2;
    const tip = woken.top + woken.rows[0].height / 2 - sign * 6;
    this.fill(colour);
    context.fillRect(x - 0.5, Math.min(tail, tip), 1, Math.abs(tip - tail));
    context.beginPath();
    context.arc(x, tail, 2, 0, 2 * Math.PI);
    context.moveTo(x, tip + sign);
    context.lineTo(x - 3.5, tip - sign * 6);
    context.lineTo(x + 3.5, tip - sign * 6);
    context.fill();
  }

  // Its ends are marked through all lanes, so that what else happened then can be seen.
  drawPick(picked, top, height) {
    const {context} = this;
    const [left, right] = [picked.start, picked.end].map(time =>
      Math.round(Math.max(-4, Math.min(this.width + 4, this.x(time)))));
    this.fill(this.colours.accent);
    context.globalAlpha = 0.6;
    for (const x of [left, right]) context.fillRect(x - 0.5, top, 1, height);
    context.globalAlpha = 1;
    const row = this.tracks.rowOf(picked);
    if (!row) return;
    context.strokeStyle = this.colours.text;
    context.lineWidth = 2;
    context.strokeRect(left, row.top + 1, Math.max(right - left, 2), row.height - 1);
  }
}
