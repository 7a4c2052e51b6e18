// The timeline: what is in sight, and what the pointer and the keys do to it.
/* global LanePainter, activityLevels, button, byId, describeInterval, drawAxis, drawMap, element,
   formatBytes, formatSeconds, formatShare, formatTime, hideTooltip, lowerBound, oncePerFrame,
   packStrips, parseSeconds, prepareCanvas, remembering, sampleMarks, showTooltip */
/* exported Timeline */

const SHORTEST_DRAG = 4;
const SHORTEST_VIEW = 100; // ns
const PICK_REACH = 3; // pixels
const KEY_ZOOM = 1.6;

class Timeline {
  constructor(profile, tracks, filters, address) {
    Object.assign(this, {profile, tracks, filters, address, duration: profile.duration_ns});
    this.frame = byId('timeline');
    this.canvas = byId('lane-canvas');
    byId('timeline-card').hidden = !this.duration;
    byId('lane-extent').style.height = `${tracks.height}px`;
    byId('legend').hidden = byId('pick-hint').hidden = !tracks.hasIntervals;
    this.marks = remembering((event, section) => sampleMarks(profile, event, section));
    this.waits = remembering((event, section) => this.packWaits(event, section));
    this.levels = remembering((event, width) => activityLevels(tracks, event, width));
    this.interval = remembering(key => tracks.interval(key));
    this.follow = remembering(picked => this.scrollTo(picked));
    this.drawNames = remembering((...values) => this.showNames(...values));
    this.painted = remembering((...values) => this.paint(...values));
    this.drawAll = remembering(() => this.draw());
    this.followPointer();
    this.frame.onkeydown = press => this.press(press);
    this.frame.onscroll = oncePerFrame(() => this.draw());
    byId('zoom-in').onclick = () => this.zoom(1 / 2);
    byId('zoom-out').onclick = () => this.zoom(2);
    byId('zoom-all').onclick = () => this.setView([0, this.duration]);
    byId('magnify').onclick = () => this.setView(this.filter.range);
  }

  // Returns the picked interval, or null.
  show(sums, filter, state, look) {
    if (!this.duration) return null;
    Object.assign(this, {sums, filter, look, picked: this.interval(state.pick)});
    byId('magnify').disabled = !filter.range;
    byId('zoom-all').disabled = byId('zoom-out').disabled = !state.view;
    this.follow(this.picked);
    this.drawAll(sums, state.view, this.picked, look);
    return this.picked;
  }

  get view() {
    const [from, to] = (this.address.state.view || '').split(',').map(text =>
      parseSeconds(this.profile.start, text));
    return from >= 0 && from < to && to <= this.duration ? [from, to] : [0, this.duration];
  }

  // The address's form of a view, moved and stretched to fit the recording.
  viewText([from, to]) {
    const length = Math.round(Math.max(to - from, SHORTEST_VIEW));
    if (length >= this.duration) return null;
    const centred = (from + to - length) / 2;
    const first = Math.round(Math.max(0, Math.min(this.duration - length, centred)));
    return this.filters.seconds([first, first + length]).join();
  }

  setView(view, gesture) {
    this.address.change({view: this.viewText(view)}, gesture);
  }

  // Without a time to keep in place, it keeps the picked interval if that is in sight.
  zoom(factor, time) {
    const [from, to] = this.view;
    const middle = this.picked ? (this.picked.start + this.picked.end) / 2 : NaN;
    const fixed = time ?? (middle > from && middle < to ? middle : (from + to) / 2);
    const scale = Math.max(factor, SHORTEST_VIEW / (to - from));
    this.setView([fixed + (from - fixed) * scale, fixed + (to - fixed) * scale], 'view');
  }

  pan(part, [from, to] = this.view) {
    this.setView([from + part * (to - from), to + part * (to - from)], 'view');
  }

  // Picks an interval and shows it with its surroundings.
  goTo(key) {
    const {start, end} = this.tracks.interval(key);
    const margin = Math.max((end - start) * 0.35, SHORTEST_VIEW);
    this.address.change({pick: key, view: this.viewText([start - margin, end + margin])});
  }

  scrollTo(picked) {
    const lane = picked && picked.task && this.tracks.laneOfTask[picked.task.id];
    if (!lane) return;
    const lowest = lane.top + lane.height - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(lane.top, Math.max(this.frame.scrollTop, lowest));
  }

  timeAt({clientX}, [from, to] = this.view) {
    const {left, width} = this.canvas.getBoundingClientRect();
    return from + Math.max(0, Math.min(1, (clientX - left) / width)) * (to - from);
  }

  // With no more digits than a pixel can tell.
  roundTimeAt(pointer) {
    const [from, to] = this.view;
    const time = this.timeAt(pointer);
    if (time === from || time === to) return time;
    const step = 10 ** Math.max(0, Math.floor(Math.log10((to - from) / this.canvas.clientWidth)));
    const phase = Number(this.profile.start % BigInt(step));
    return Math.max(from, Math.min(to, Math.round((time + phase) / step) * step - phase));
  }

  rowAt({clientY}) {
    const y = clientY - byId('lane-extent').getBoundingClientRect().top;
    const [lane] = this.tracks.lanesBetween(y, y + 0.01);
    return lane && lane.rows.find(({top, height}) => y >= top && y < top + height);
  }

  // The key of the nearest interval. What is too narrow to hit goes before what is wide, and of two
  // layers, the upper.
  keyNear(strips, time, reach) {
    let best = {distance: Infinity, key: null};
    for (const {table, start, end, ids, count} of strips) {
      const next = lowerBound(end, time);
      for (let i = Math.max(0, next - 1); i < Math.min(count, next + 2); i++) {
        const gap = Math.max(start[i] - time, time - end[i], 0);
        const isNarrow = end[i] - start[i] < reach && reach < Infinity;
        const distance = isNarrow ? gap - reach : gap;
        if (gap > reach || distance > best.distance) continue;
        best = {distance, key: `${table.name}-${ids[i]}`};
      }
    }
    return best.key;
  }

  keyAt(pointer) {
    const [from, to] = this.view;
    const reach = PICK_REACH * (to - from) / this.canvas.clientWidth;
    const strips = (this.rowAt(pointer)?.layers || []).flatMap(layer => layer.strips);
    const time = this.timeAt(pointer);
    return this.keyNear(strips, time, reach) || this.keyNear(this.tracks.losses, time, reach);
  }

  hover(pointer) {
    const interval = this.tracks.interval(this.keyAt(pointer) || '');
    const time = this.timeAt(pointer);
    const when = `at ${formatSeconds(this.profile.start, this.roundTimeAt(pointer))} s`;
    this.canvas.style.cursor = interval ? 'pointer' : '';
    if (this.rowAt(pointer)?.isHeap) {
      const {heap} = this.tracks;
      const bytes = heap.bytes[lowerBound(heap.time, Math.floor(time) + 1) - 1];
      showTooltip(pointer, bytes === undefined ? 'Heap' : `Heap: ${formatBytes(bytes)}`, when);
    } else if (interval) {
      const {title, cause} = describeInterval(interval);
      const start = formatSeconds(this.profile.start, interval.start);
      showTooltip(pointer, title, `${formatTime(interval.duration)} from ${start} s`, cause || '');
    } else {
      hideTooltip();
    }
  }

  // Calls move(down, pointer, view at the start) in a drag, or click(pointer) if there was none.
  followDrags(surface, move, click) {
    surface.onpointerdown = down => {
      if (down.button > 1) return;
      const {view} = this;
      let hasMoved = false;
      this.address.endGesture();
      surface.setPointerCapture(down.pointerId);
      surface.onpointermove = pointer => {
        hasMoved = hasMoved || Math.abs(pointer.clientX - down.clientX) >= SHORTEST_DRAG;
        if (hasMoved) move(down, pointer, view);
      };
      surface.onpointerup = surface.onpointercancel = up => {
        surface.onpointermove = surface.onpointerup = surface.onpointercancel = null;
        if (!hasMoved && click && up.type === 'pointerup') click(up);
        this.address.endGesture();
      };
    };
  }

  followPointer() {
    const {canvas, duration} = this;
    const drag = (down, pointer, view) =>
      this.pan((down.clientX - pointer.clientX) / canvas.clientWidth, view);
    this.followDrags(canvas, (down, pointer, view) => {
      if (down.shiftKey || down.button) drag(down, pointer, view);
      else {
        const range = [down, pointer].map(end => this.roundTimeAt(end)).sort((a, b) => a - b);
        this.filters.chooseRange(range, 'range');
      }
    }, pointer => this.address.change({pick: this.keyAt(pointer)}));
    this.followDrags(byId('axis'), drag);

    // On the map, a drag moves the view if it starts inside it, and otherwise draws a new one.
    const onMap = pointer => this.timeAt(pointer, [0, duration]);
    this.followDrags(byId('map'), (down, pointer, [from, to]) => {
      const reach = PICK_REACH * duration / canvas.clientWidth;
      const isInside = to - from < duration &&
        onMap(down) > from - reach && onMap(down) < to + reach;
      if (isInside) this.pan((onMap(pointer) - onMap(down)) / (to - from), [from, to]);
      else this.setView([onMap(down), onMap(pointer)].sort((a, b) => a - b), 'view');
    }, pointer => {
      const [from, to] = this.view;
      this.pan((onMap(pointer) - (from + to) / 2) / (to - from));
    });

    canvas.onmousemove = pointer => (pointer.buttons ? hideTooltip() : this.hover(pointer));
    canvas.onmouseleave = hideTooltip;
    canvas.ondblclick = () => this.picked && this.goTo(this.picked.key);
    for (const surface of [canvas, byId('axis'), byId('map')]) {
      surface.addEventListener('wheel', turn => this.turnWheel(turn), {passive: false});
    }
  }

  // Over the lanes, the plain wheel is left to scroll them.
  turnWheel(turn) {
    const {deltaX, deltaY} = turn;
    if (turn.shiftKey || Math.abs(deltaX) > Math.abs(deltaY)) {
      this.pan((deltaX || deltaY) / this.canvas.clientWidth);
    } else if (turn.ctrlKey || turn.metaKey || turn.target !== this.canvas) {
      const time = turn.target === byId('map') ? undefined : this.timeAt(turn);
      this.zoom(2 ** (Math.max(-60, Math.min(60, deltaY)) / 90), time);
    } else {
      return;
    }
    turn.preventDefault();
  }

  press(press) {
    if (press.ctrlKey || press.altKey || press.metaKey) return;
    const zoomIn = () => this.zoom(1 / KEY_ZOOM);
    const zoomOut = () => this.zoom(KEY_ZOOM);
    const action = {
      'w': zoomIn, '+': zoomIn, '=': zoomIn, 's': zoomOut, '-': zoomOut,
      'a': () => this.pan(-0.2),
      'd': () => this.pan(0.2),
      'Enter': () => this.picked && this.goTo(this.picked.key),
      ...this.tracks.hasIntervals && {
        ArrowLeft: () => this.step(0, -1),
        ArrowRight: () => this.step(0, 1),
        ArrowUp: () => this.step(-1, 0),
        ArrowDown: () => this.step(1, 0),
      },
    }[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }

  // Moves the pick to another row, or along its own.
  step(down, along) {
    const {picked, tracks} = this;
    const [from, to] = this.view;
    const rows = tracks.lanes.filter(({task}) => task).flatMap(lane => lane.rows)
      .filter(({layers}) => layers.length);
    const current = picked ? rows.indexOf(tracks.rowOf(picked)) : -1;
    const row = rows[current < 0 ? 0 : current + down];
    if (!row) return;
    const strips = row.layers.filter(({style}) => style !== 'handler')
      .flatMap(layer => layer.strips);
    const middle = current < 0 ? (from + to) / 2 : (picked.start + picked.end) / 2;
    const beside = strips.map(({table, start, ids}) => {
      const later = lowerBound(start, picked?.start + 1);
      const id = ids[along > 0 ? later : lowerBound(start, picked?.start) - 1];
      return tracks.interval(`${table.name}-${id}`);
    }).filter(Boolean).sort((a, b) => along * (a.start - b.start));
    const next = current >= 0 && along ? beside[0]
      : tracks.interval(this.keyNear(strips, middle, Infinity) || '');
    if (!next) return;
    const shift = next.end < from || next.start > to ? next.start - (from + to) / 2 : 0;
    this.address.change({pick: next.key, view: this.viewText([from + shift, to + shift])}, 'pick');
  }

  packWaits({entries}, section) {
    const {task, section: sectionOf} = this.profile.sites;
    const start = entries.time.map((end, i) => end - entries.period[i]);
    return packStrips({count: entries.count, start, end: entries.time}, i =>
      (section === null || sectionOf[entries.site[i]] === section ? task[entries.site[i]] : -1));
  }

  showNames(sums, scrollTop, height) {
    const whole = sums.byTask.reduce((sum, weight) => sum + weight, 0);
    const lanes = this.tracks.lanesBetween(scrollTop, scrollTop + height);
    byId('lane-names').replaceChildren(...lanes.map(({label, task, top}) => {
      const isChosen = Boolean(task && this.filter.tasks?.[task.id]);
      const choice = task && !isChosen ? {task: task.name, tid: task.needsTid ? task.tid : null}
        : {task: null, tid: null};
      const name = task ? button(element('span', {}, label), () => this.address.change(choice),
        {title: label, tabIndex: -1}) : element('b', {}, label);
      if (task) {
        const share = formatShare(sums.byTask[task.id], whole, 1);
        name.append(element('span', {className: 'faint'}, share));
        name.setAttribute('aria-pressed', isChosen);
      }
      name.style.top = `${top}px`;
      return name;
    }));
  }

  drawLanes(painter, lanes, event, section) {
    const rows = lanes.flatMap(lane => lane.rows);
    lanes.forEach(lane => painter.drawRule(lane));
    rows.forEach(row => (row.isHeap ? painter.drawHeap(row) : painter.drawRow(row)));
    const sampleRows = rows.filter(({hasSamples}) => hasSamples);
    if (!event.is_wait) {
      painter.drawSamples(sampleRows, this.marks(event, section));
      return;
    }
    for (const row of sampleRows) {
      const strips = this.waits(event, section).get(row.lane.task.id) || [];
      painter.drawRow({...row, layers: [{style: 'samples', strips}]});
    }
  }

  paint(event, section, picked, scrollTop, height) {
    const {canvas, tracks, view} = this;
    const context = prepareCanvas(canvas, height);
    context.translate(0, -scrollTop);
    const painter = new LanePainter(tracks, context, Math.max(canvas.clientWidth, 1), view);
    const lanes = tracks.lanesBetween(scrollTop, scrollTop + height);
    this.drawLanes(painter, lanes, event, section);
    painter.drawLosses(scrollTop, height);
    painter.drawCut(scrollTop, height);
    painter.drawWakeups(lanes, picked);
    if (picked) painter.drawPick(picked, scrollTop, height);
    byId('axis-base').textContent = `${drawAxis(byId('axis'), this.profile.start, view)} s +`;
    byId('in-sight').textContent = `${formatTime(view[1] - view[0], 3)} in sight`;
    return painter;
  }

  // The lanes show all tasks and times, so a new selection changes only what lies over them.
  draw() {
    const {view, filter: {range, event, section}} = this;
    const {scrollTop} = this.frame;
    const height = Math.min(this.frame.clientHeight, this.tracks.height);
    const painter =
      this.painted(event, section, this.picked, scrollTop, height, String(view), this.look);
    const {width} = painter;
    drawMap(byId('map'), this.levels(event, width), this.duration, view, range);
    const marker = byId('range');
    marker.hidden = !range;
    if (range) {
      const [left, right] = range.map(time => Math.max(-2, Math.min(width + 2, painter.x(time))));
      Object.assign(marker.style, {left: `${left}px`, width: `${right - left}px`});
    }
    this.drawNames(this.sums, scrollTop, height);
  }
}
