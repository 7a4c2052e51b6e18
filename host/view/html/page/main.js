// Joins the filters to the views.
/* global FlameGraph, FunctionTable, Timeline, byId, formatPeriod, formatSamples, formatShare,
   loadProfile, matchedWeight, oncePerFrame, selectSamples, showSummary */

// A flag for each function that the text, or the /regular expression/, finds; null for no search.
function findFunctions(functions, text) {
  if (!text) return null;
  const lower = text.toLowerCase();
  let matches = name => name.toLowerCase().includes(lower);
  if (/^\/.+\/$/.test(text)) {
    try {
      const pattern = new RegExp(text.slice(1, -1));
      matches = name => pattern.test(name);
    } catch (error) {
      // Half-typed expressions are searched for as text.
    }
  }
  return functions.map(({name}) => matches(name));
}

class Page {
  constructor(profile) {
    Object.assign(this, {profile, range: null, isInverted: false});
    showSummary(profile);
    this.update = oncePerFrame(() => this.select());
    this.functions = new FunctionTable(profile);
    this.flame = new FlameGraph(profile, named => this.functions.choose(named));
    this.timeline = new Timeline(profile, range => {
      this.range = range;
      this.update();
    }, task => {
      byId('task').value = byId('task').value === String(task) ? '' : task;
      this.update();
    });
    this.fillSelectors();
    this.listen();
    this.setTheme(matchMedia('(prefers-color-scheme: dark)').matches);
    this.select();
  }

  // A task's value lists its threads.
  fillSelectors() {
    const {events, tasks, contexts} = this.profile;
    events.forEach(({name, is_shown: isShown}, id) => {
      if (isShown) byId('event').add(new Option(name, id, false, id === this.profile.event));
    });
    const threadsByName = new Map(tasks.map(({name}) => [name, []]));
    tasks.forEach(({name}, id) => threadsByName.get(name).push(id));
    byId('task').add(new Option('All', ''));
    threadsByName.forEach((threads, name) => {
      const label = `${name} (all ${threads.length})`;
      if (threads.length > 1) byId('task').add(new Option(label, threads));
      for (const id of threads) byId('task').add(new Option(tasks[id].label, id));
    });
    const sections = [...new Set(contexts.map(({section}) => section))].filter(id => id !== null);
    byId('section').add(new Option('All', ''));
    for (const id of sections.sort((a, b) => a - b)) byId('section').add(new Option(id, id));
    byId('section-label').hidden = !sections.length;
  }

  listen() {
    for (const id of ['event', 'task', 'section']) byId(id).onchange = this.update;
    byId('search').oninput = oncePerFrame(() => {
      this.search();
      this.flame.draw();
    });
    byId('invert').onclick = () => {
      this.isInverted = !this.isInverted;
      this.update();
    };
    byId('reset').onclick = () => {
      for (const id of ['task', 'section', 'search']) byId(id).value = '';
      Object.assign(this, {range: null, isInverted: false});
      this.flame.zoom(this.flame.root);
      this.update();
    };
    const redraw = oncePerFrame(() => {
      this.flame.layOut();
      this.timeline.draw();
    });
    byId('theme').onclick = () => {
      this.setTheme(!this.isDark);
      redraw();
    };
    // The canvas also narrows when a scroll bar appears.
    let width = 0;
    new ResizeObserver(([{contentRect}]) => {
      if (contentRect.width !== width) redraw();
      width = contentRect.width;
    }).observe(byId('flame-extent'));
    addEventListener('resize', redraw);
    document.onkeydown = press => {
      if (press.key !== '/' || press.target.matches('input, select')) return;
      press.preventDefault();
      byId('search').select();
    };
  }

  setTheme(isDark) {
    this.isDark = isDark;
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    byId('theme').textContent = isDark ? 'Light' : 'Dark';
  }

  select() {
    const [event, task, section] = ['event', 'task', 'section'].map(id => byId(id).value);
    const filter = {
      event: Number(event),
      tasks: task ? new Set(task.split(',').map(Number)) : null,
      section: section ? Number(section) : null,
      range: this.range,
    };
    this.sums = selectSamples(this.profile, filter);
    byId('selected').textContent = formatSamples(this.sums.samples) +
      (this.sums.samples ? `, ${formatPeriod(this.sums.period, this.profile.events[event])}` : '');
    byId('invert').setAttribute('aria-pressed', this.isInverted);
    this.search();
    this.flame.show(this.sums, this.isInverted);
    this.timeline.show(this.sums, filter);
  }

  search() {
    const {profile, sums} = this;
    const matches = this.flame.matches = findFunctions(profile.functions, byId('search').value);
    byId('matched').textContent =
      matches ? `${formatShare(matchedWeight(profile, sums, matches), sums.weight)} match` : '';
    this.functions.show(sums, matches);
  }
}

new Page(loadProfile(JSON.parse(byId('data').textContent)));
