// The page of a diff: its rows, and a flame graph of each side.
/* global FlameGraph, List, Shell, button, byId, cell, element, flagWords, flameRoot,
   formatAmount, formatCount, formatDoubts, formatExact, formatPeriod, formatPlural, formatShare,
   formatTime, loadTree, readData, remembering, shareCell, showNotes, table, unpack */

const SIDES = ['before', 'after'];
const ROW_CHOICES = {
  all: {title: 'All', admits: () => true},
  changed: {title: 'Beyond noise', admits: ({verdict}) => verdict !== 'noise'},
  new: {title: 'New', admits: ({verdict}) => verdict === 'new'},
  gone: {title: 'Gone', admits: ({verdict}) => verdict === 'gone'},
};
const ROW_ORDERS = {
  before: (a, b) => b.before.period - a.before.period,
  after: (a, b) => b.after.period - a.after.period,
  change: () => 0, // as they come: beyond noise first, and then by size
  name: (a, b) => (a.name > b.name) - (a.name < b.name),
};

function formatChange(percent, digits = 2) {
  return `${percent < 0 ? '' : '+'}${percent.toFixed(digits)}%`;
}

function changeClass({verdict}) {
  return {more: 'worse', new: 'worse', slower: 'worse', less: 'better', gone: 'better',
    faster: 'better'}[verdict] || 'faint';
}

class DiffPage {
  constructor(data) {
    this.data = {...data, event: data.events[1]};
    this.tree = loadTree(data);
    this.rows = data.rows.map(row => ({...row, name: this.tree.functions[row.function].name}));
    this.rowOf = new Map(this.rows.map(row => [row.function, row]));
    this.shell = new Shell(this, {...data, functions: this.tree.functions});
    this.address = this.shell.address;
    this.loadSides();
    this.showSummary();
    this.showSpans();
    this.flames = SIDES.map(side => new FlameGraph(side, {
      colour: (box, theme) => this.colour(box, theme),
      describe: box => this.describe(box),
      amount: ({weight}) => formatAmount(weight, this.data.event),
      fullWeight: path => (data.is_absolute ? this.largerWeight(path) : 0),
      onZoom: zoom => this.address.change({zoom}),
    }));
    byId('unzoom').onclick = () => {
      this.address.change({zoom: null});
      this.rewind();
    };
    this.addTable();
  }

  loadSides() {
    const {changes, whole} = this.data;
    this.sums = SIDES.map(side => ({
      through: unpack(changes, side), throughSamples: unpack(changes, `${side}Samples`),
      weight: whole[side].period, samples: whole[side].samples,
    }));
    this.roots = this.sums.map(sums => flameRoot(this.tree, sums, false));
    const falls = unpack(changes, 'fall');
    this.deltas = unpack(changes, 'rise').map((rise, node) => (rise - falls[node]) / 1e6);
    this.largestDelta = this.deltas.reduce((most, delta) => Math.max(most, Math.abs(delta)), 0);
  }

  // Of the two sides' boxes at the end of a path.
  largerWeight(path) {
    const keys = path ? path.split('.') : [];
    return Math.max(...this.roots.map(root =>
      keys.reduce((box, key) => box?.child(key), root)?.weight || 0));
  }

  // The side whose total amounts are shares of. A heap may have grown from nothing.
  get base() {
    const {before, after} = this.data.whole;
    return !before.period && after.period ? 'after' : 'before';
  }

  showSummary() {
    const {whole, event, names, flags, notes, events} = this.data;
    const {is_inclusive: isInclusive, is_absolute: isAbsolute} = this.data;
    const add = (name, value, className = '') => byId('summary').append(
      element('div', {}, element('dt', {}, name), element('dd', {className}, value)));
    SIDES.forEach((side, i) => {
      add(`${i ? 'After' : 'Before'}, ${formatPlural(whole[side].samples, 'sample')}`,
        formatPeriod(whole[side].period, event) + formatDoubts(events[i]));
      byId(`${side}-name`).textContent = names[i];
    });
    add(whole.verdict === 'noise' ? 'Change, within noise' : 'Change',
      this.base === 'after' ? 'From nothing' : formatChange(whole.change, 1), changeClass(whole));
    const cost = isInclusive ? 'inclusive' : 'own';
    byId('measure').textContent = `${event.name}: ${cost} costs, as shares of ` +
      (isAbsolute ? `the ${this.base === 'after' ? 'later' : 'earlier'} total`
        : 'each recording\'s total');
    byId('colours').textContent =
      `Red grew in ${cost} cost, blue shrank, and grey is within noise. Click to zoom both.`;
    const filters = flags.filter(flag => flag.is_filter).map(flagWords).join(' ');
    showNotes([filters && `Both recordings are filtered by ${filters}.`, ...notes]);
    byId('command').textContent = ['bareperf diff', ...flags.map(flagWords)].join(' ');
  }

  showSpans() {
    const {spans} = this.data;
    byId('spans-card').hidden = !spans.length;
    const pair = ({before, after}, write) =>
      [before, after].map(side => (side ? write(side) : '–')).join(' → ');
    const times = (span, member) => pair(span, side => formatTime(side[member]));
    const judged = (span, member) => element('span', {}, `${times(span, `${member}_ns`)} `,
      element('b', {className: changeClass(span[member] || {})},
        span[member] && span[member].change !== null ? formatChange(span[member].change, 1) : ''));
    const headings = ['Span', 'Verdict', 'Count', 'Median', '99%', 'Max'];
    byId('spans').append(table(headings, spans.map(span =>
      [span.name, element('b', {className: changeClass(span)}, span.verdict),
        pair(span, ({count}) => formatCount(count)), judged(span, 'p50'), judged(span, 'p99'),
        times(span, 'max_ns')])));
  }

  addTable() {
    const {address} = this;
    this.list = new List(byId('rows'), {
      cells: row => this.cells(row),
      onOpen: row => this.choose(row),
      onMove: row => this.choose(row, 'function'),
      onSort: order => address.change(
        {order, reversed: order === this.order && !address.state.reversed ? 1 : null}),
    });
    this.tabs = Object.entries(ROW_CHOICES).map(([key, {title, admits}]) =>
      button(`${title} ${formatCount(this.rows.filter(admits).length)}`,
        () => address.change({rows: key}), {value: key}));
    byId('row-tabs').append(...this.tabs);
    this.select = remembering((choice, order, isReversed, matches) => {
      const rows = this.rows.filter(row => ROW_CHOICES[choice].admits(row) &&
        (!matches || matches[row.function])).sort(ROW_ORDERS[order]);
      return isReversed ? rows.reverse() : rows;
    });
    this.marks = remembering(row =>
      row && Uint8Array.from(this.tree.functions, ({id}) => id === row.function));
  }

  // Choosing a row marks its boxes, and choosing it again clears them.
  choose({name}, gesture) {
    const isAgain = !gesture && name === this.address.state.function;
    this.address.change({function: isAgain ? null : name}, gesture);
  }

  cells(row) {
    const {whole, event, is_absolute: isAbsolute} = this.data;
    const costs = SIDES.flatMap(side => [
      shareCell(row[side].period, whole[isAbsolute ? this.base : side].period),
      cell('amount', formatAmount(row[side].period, event), formatExact(row[side].period, event))]);
    return [...costs, cell(`count ${changeClass(row)}`, formatChange(row.change)),
      cell('count noise faint', `${row.noise.toFixed(2)}%`),
      cell(`outcome ${changeClass(row)}`, row.verdict),
      cell('name code', this.tree.abbreviations.fit(row.name, this.letters), row.name)];
  }

  colour({node}, {light}) {
    const delta = this.deltas[node];
    if (!delta) return `hsl(215,10%,${light > 50 ? 87 : 27}%)`;
    const strength = Math.sqrt(Math.abs(delta) / this.largestDelta);
    const lightness = light > 50 ? 88 - 20 * strength : 28 + 14 * strength;
    return `hsl(${delta > 0 ? 4 : 212},${light > 50 ? 88 : 45 + 25 * strength}%,${lightness}%)`;
  }

  describe({node, function: named}) {
    const {event, is_inclusive: isInclusive} = this.data;
    const facts = this.sums.map(({through, weight}, i) => {
      const period = named ? through[node] : weight;
      if (!period) return `${SIDES[i]} absent`;
      return `${SIDES[i]} ${formatPeriod(period, event)} (${formatShare(period, weight)})`;
    });
    const row = named && this.rowOf.get(named.id);
    const cost = isInclusive ? 'inclusive cost' : 'own cost';
    if (this.deltas[node]) facts.push(`${cost} here ${formatChange(this.deltas[node])}`);
    if (row) facts.push(`${cost} in all ${formatChange(row.change)} (${row.verdict})`);
    return facts;
  }

  rewind() {
    this.flames.forEach(flame => flame.rewind());
  }

  draw(state, {matches}, look) {
    const choice = Object.keys(ROW_CHOICES).find(key => key === state.rows) || 'all';
    this.order = Object.keys(ROW_ORDERS).find(key => key === state.order) || 'change';
    const rows = this.select(choice, this.order, Boolean(state.reversed), matches);
    const cursor = rows.findIndex(({name}) => name === state.function);
    for (const tab of this.tabs) tab.setAttribute('aria-pressed', tab.value === choice);
    this.list.setColumns([
      ...SIDES.flatMap((order, i) => [{title: i ? 'After' : 'Before', className: 'share', order},
        {title: '', className: 'amount'}]),
      {title: 'Change', className: 'count', order: 'change'},
      {title: 'Noise', className: 'count noise'},
      {title: 'Verdict', className: 'outcome'},
      {title: 'Function', className: 'name', order: 'name'},
    ], this.order, (this.order === 'name') !== Boolean(state.reversed));
    this.letters = this.list.letters('name');
    this.list.show(rows, cursor);
    this.flames.forEach((flame, side) => {
      flame.show(this.roots[side], state.zoom, this.marks(rows[cursor]) || matches, look);
      const isAbsent = flame.zoomed.depth < (state.zoom ? state.zoom.split('.').length : 0);
      byId(`${SIDES[side]}-absent`).hidden = !isAbsent;
    });
    byId('unzoom').disabled = !state.zoom;
  }
}

new DiffPage(readData()).shell.draw();
