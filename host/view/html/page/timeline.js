// A lane for each task and interrupt. Times are in ns from the start of the recording.
/* global waitOf, byId, cssValue, element, formatShare, formatTime, prepareCanvas */
/* exported Timeline */

const LANE_HEIGHT = 22;
const MOST_LANES = 60;
const SHORTEST_DRAG = 3;

// Spreads `amount` evenly over the bins from `from` to `to`, which need not be whole numbers.
function spread(bins, from, to, amount) {
  const last = Math.min(to, bins.length);
  for (let bin = Math.max(0, Math.floor(from)); bin < last; bin++) {
    bins[bin] += amount * (Math.min(to, bin + 1) - Math.max(from, bin)) / (to - from);
  }
}

class Timeline {
  constructor(profile, onRange, onTask) {
    Object.assign(this, {profile, onRange, range: null, view: [0, profile.duration_ns]});
    byId('timeline-card').hidden = !profile.duration_ns;
    byId('timeline-hint').textContent = 'Drag to select a range. ' +
      (profile.runs.count ? 'Bars show when each one ran.' : 'Bars show where samples fell.');
    this.addLanes(onTask);
    this.followDrags();
    byId('from').onchange = byId('to').onchange = () => {
      const [from, to] = ['from', 'to'].map(id => byId(id).valueAsNumber * 1e6);
      this.choose(from || 0, Number.isNaN(to) ? profile.duration_ns : to);
    };
    byId('whole-time').onclick = () => onRange(null);
    byId('magnify').onclick = () => {
      this.view = this.range;
      this.draw();
    };
  }

  // The tasks come busiest first. The last lane takes all that would not fit.
  addLanes(onTask) {
    const {tasks} = this.profile;
    this.laneOf = tasks.map((_, task) => Math.min(task, MOST_LANES - 1));
    this.lanes = tasks.slice(0, MOST_LANES).map((task, lane) => {
      const isRest = lane === MOST_LANES - 1 && tasks.length > MOST_LANES;
      const label = isRest ? `${tasks.length - lane} more tasks` : task.label;
      const share = element('span', {className: 'faint'});
      const button = element('button', {type: 'button', disabled: isRest, title: label},
        element('span', {}, label), share);
      button.onclick = () => onTask(lane);
      byId('lane-names').append(button);
      return {button, share, kind: isRest ? 'task' : task.kind};
    });
  }

  followDrags() {
    const surface = byId('lanes');
    const timeAt = x => {
      const {left, width} = surface.getBoundingClientRect();
      const along = Math.max(0, Math.min(1, (x - left) / width));
      const span = this.view[1] - this.view[0];
      if (along === 0 || along === 1) return this.view[along];
      // No more digits than a pixel can tell.
      const step = 10 ** Math.floor(Math.log10(span / width));
      return Math.round((this.view[0] + along * span) / step) * step;
    };
    surface.onpointerdown = down => {
      if (down.button !== 0) return;
      surface.setPointerCapture(down.pointerId);
      surface.onpointermove = ({clientX}) => {
        if (Math.abs(clientX - down.clientX) < SHORTEST_DRAG) return;
        this.choose(timeAt(down.clientX), timeAt(clientX));
      };
    };
    surface.onpointerup = surface.onpointercancel = () => {
      surface.onpointermove = null;
    };
    surface.ondblclick = () => this.onRange(null);
  }

  choose(...ends) {
    const [from, to] = ends.map(time =>
      Math.round(Math.max(0, Math.min(this.profile.duration_ns, time)))).sort((a, b) => a - b);
    this.onRange(from < to ? [from, to] : null);
  }

  show(sums, filter) {
    this.inScope = sums.inScope;
    this.range = filter.range;
    if (!this.range || this.range[0] < this.view[0] || this.range[1] > this.view[1]) {
      this.view = [0, this.profile.duration_ns];
    }
    ['from', 'to'].forEach((id, end) => {
      byId(id).value = this.range ? this.range[end] / 1e6 : '';
      byId(id).placeholder = Number((this.view[end] / 1e6).toPrecision(5));
    });
    byId('whole-time').disabled = byId('magnify').disabled = !this.range;

    const weights = new Float64Array(this.lanes.length);
    sums.byTask.forEach((weight, task) => {
      weights[this.laneOf[task]] += weight;
    });
    const whole = weights.reduce((sum, weight) => sum + weight, 0);
    this.lanes.forEach(({button, share}, lane) => {
      share.textContent = formatShare(weights[lane], whole, 1);
      button.setAttribute('aria-pressed', Boolean(filter.tasks && filter.tasks.has(lane)));
    });
    const picture = `${filter.event} ${filter.section}`;
    if (picture !== this.picture || String(this.view) !== this.drawnView) this.draw();
    this.picture = picture;
    this.placeRange();
  }

  placeRange() {
    const marker = byId('range');
    marker.hidden = !this.range;
    if (!this.range) return;
    const percent = time => 100 * time / (this.view[1] - this.view[0]);
    marker.style.left = `${percent(this.range[0] - this.view[0])}%`;
    marker.style.width = `${percent(this.range[1] - this.range[0])}%`;
  }

  // For each lane, the part of each bin's time for which it ran.
  binRuns(binCount) {
    const {start, task, length, pauses, count} = this.profile.runs;
    const scale = binCount / (this.view[1] - this.view[0]);
    const bins = this.lanes.map(() => new Float64Array(binCount));
    for (let i = 0; i < count && start[i] < this.view[1]; i++) {
      const from = (start[i] - this.view[0]) * scale;
      if (!length[i]) continue;
      spread(bins[this.laneOf[task[i]]], from, from + length[i] * scale,
        (length[i] - pauses[i]) * scale);
    }
    return bins;
  }

  // For each lane, each bin's weight as a part of the heaviest bin's.
  binSamples(binCount) {
    const {entries, contexts, events, weights, slot_ns: slotTime} = this.profile;
    const scale = binCount / (this.view[1] - this.view[0]);
    const bins = this.lanes.map(() => new Float64Array(binCount));
    for (let i = 0; i < entries.count; i++) {
      if (!this.inScope[entries.context[i]]) continue;
      const {event, task} = contexts[entries.context[i]];
      const [start, end] = events[event].is_wait && entries.period[i] ? waitOf(this.profile, i) :
        [entries.slot[i] * slotTime, (entries.slot[i] + 1) * slotTime];
      const from = (start - this.view[0]) * scale;
      spread(bins[this.laneOf[task]], from, from + (end - start) * scale, weights[i]);
    }
    const heaviest = Math.max(...bins.map(lane => Math.max(...lane)));
    return bins.map(lane => lane.map(weight => weight / heaviest));
  }

  draw() {
    const {profile} = this;
    if (!profile.duration_ns) return;
    const canvas = byId('lane-canvas');
    const context = prepareCanvas(canvas, this.lanes.length * LANE_HEIGHT);
    const width = Math.max(canvas.clientWidth, 1);
    const binCount = Math.ceil(profile.runs.count ? width : width / 4);
    const bins = profile.runs.count ? this.binRuns(binCount) : this.binSamples(binCount);
    const binWidth = width / binCount;
    this.lanes.forEach(({kind}, lane) => {
      const floor = (lane + 1) * LANE_HEIGHT - 2;
      context.fillStyle = cssValue('--rule');
      context.fillRect(0, floor, width, 1);
      context.fillStyle = cssValue(`--${kind}`);
      bins[lane].forEach((level, bin) => {
        const height = Math.max(3, Math.min(level, 1) * (LANE_HEIGHT - 5));
        const [left, right] = [bin, bin + 1].map(edge => Math.round(edge * binWidth));
        if (level > 0) context.fillRect(left, floor - height, right - left, height);
      });
    });
    this.drawnView = String(this.view);
    this.drawAxis(width);
    this.placeRange();
  }

  drawAxis(width) {
    const [from, to] = this.view;
    const roughStep = Math.max((to - from) * 90 / width, 1);
    const decade = 10 ** Math.floor(Math.log10(roughStep));
    const step = [1, 2, 5, 10].map(factor => factor * decade).find(size => size >= roughStep);
    const pixels = time => `${time * width / (to - from)}px`;
    const ticks = [];
    for (let time = Math.ceil(from / step) * step; time < to - step / 2; time += step) {
      const tick = element('span', {}, formatTime(time, 9, to / 2));
      tick.style.width = pixels(step);
      if (!ticks.length) tick.style.marginLeft = pixels(time - from);
      ticks.push(tick);
    }
    byId('axis').replaceChildren(...ticks);
  }
}
