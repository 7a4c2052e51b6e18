// The table of functions, and the callers and callees of the chosen one.
/* global KIND, List, byId, cell, element, formatAmount, formatCount, formatExact, neighboursOf,
   remembering, shareCell */
/* exported FunctionTable, amountCells, amountColumns, nameFunction */

// What the address holds of a function.
function nameFunction({functions}, named) {
  const isShared = functions.some(other => other.name === named.name && other !== named &&
    other.kind !== KIND.task);
  return {function: named.name, object: isShared ? named.object : null};
}

// A share, and beside it the amount in the event's unit.
function amountColumns(sums, title, order) {
  const share = {title, className: 'share', order};
  return sums.unit ? [share, {title: '', className: 'amount'}] : [share];
}

function amountCells({unit}, weight, whole) {
  const share = shareCell(weight, whole);
  if (!unit) return [share];
  return [share, cell('amount', formatAmount(weight, unit), formatExact(weight, unit))];
}

const FUNCTION_ORDERS = ['self', 'total', 'samples', 'name', 'object'];

class FunctionTable {
  constructor(profile, address) {
    Object.assign(this, {profile, address});
    const {nodes} = profile;
    this.isEverCalled = new Uint8Array(profile.functions.length);
    for (let node = 0; node < nodes.count; node++) {
      if (!nodes.isInlined[node]) this.isEverCalled[nodes.function[node]] = 1;
    }
    const choose = (id, gesture) =>
      address.change(nameFunction(profile, profile.functions[id]), gesture);
    this.list = new List(byId('functions'), {
      cells: id => this.cells(id),
      onOpen: choose,
      onMove: id => choose(id, 'function'),
      onSort: order => address.change(
        {order, reversed: order === this.order && !this.isReversed ? 1 : null}),
    });
    this.sides = ['callers', 'callees'].map(side => new List(byId(side), {
      cells: ({named, weight}) => [...amountCells(this.sums, weight, this.sums.weight),
        this.nameCell(named, this.sideLetters)],
      onOpen: ({named}) => named.kind !== KIND.task && choose(named.id),
    }));
    this.sorted = remembering((...values) => this.sort(...values));
    this.found = remembering((ids, matches) => (matches ? ids.filter(id => matches[id]) : ids));
    this.drawRows = remembering((ids, chosen) => this.showRows(ids, chosen));
    this.drawSides = remembering((sums, chosen) => this.showSides(sums, chosen));
  }

  // Returns the chosen function, which is the first unless the address names one that has samples.
  show(sums, state, matches, look) {
    this.sums = sums;
    this.order = FUNCTION_ORDERS.includes(state.order) ? state.order : 'self';
    this.isReversed = Boolean(state.reversed);
    const ids = this.found(this.sorted(sums, this.order, this.isReversed), matches);
    const {functions} = this.profile;
    const named = state.function && functions.find(({id, name, object, kind}) =>
      name === state.function && kind !== KIND.task && sums.isPresent[id] &&
      (!state.object || object === state.object));
    const chosen = named || functions[ids[0]];
    this.drawRows(ids, chosen, look);
    this.drawSides(sums, chosen, look);
    return chosen;
  }

  // A number for each function, which falls as its object's name rises.
  rankObjects() {
    const {functions} = this.profile;
    const names = [...new Set(functions.map(({object}) => object))].sort();
    const places = new Map(names.map((name, place) => [name, place]));
    return Float64Array.from(functions, ({object}) => -places.get(object));
  }

  sort({self, total, selfSamples, isPresent}, order, isReversed) {
    const {functions} = this.profile;
    this.byName = this.byName || functions.filter(({kind}) => kind !== KIND.task)
      .sort((a, b) => (a.name > b.name) - (a.name < b.name)).map(({id}) => id);
    const ids = this.byName.filter(id => isPresent[id]);
    if (order === 'name') return isReversed ? ids.reverse() : ids;
    const first = {self, total, samples: selfSamples}[order] || this.rankObjects();
    const sign = isReversed ? -1 : 1;
    return ids.sort((a, b) => sign * (first[b] - first[a]) || self[b] - self[a] ||
      total[b] - total[a]);
  }

  nameCell({id, name, kind}, letters) {
    if (kind === KIND.task) return cell('faint', `task ${name}`);
    const mark = this.isEverCalled[id] ? '' : ' (inlined)';
    const room = Math.max(letters - mark.length, letters / 2);
    const made = cell('name code', this.profile.abbreviations.fit(name, Math.floor(room)), name);
    if (mark) made.append(element('span', {className: 'faint'}, mark));
    return made;
  }

  cells(id) {
    const {sums} = this;
    const named = this.profile.functions[id];
    return [
      ...amountCells(sums, sums.self[id], sums.weight),
      ...amountCells(sums, sums.total[id], sums.weight),
      cell('samples', formatCount(sums.selfSamples[id])),
      this.nameCell(named, this.letters),
      cell('object faint', named.object, named.object),
    ];
  }

  showRows(ids, chosen) {
    this.list.setColumns([
      ...amountColumns(this.sums, 'Self', 'self'),
      ...amountColumns(this.sums, 'Total', 'total'),
      {title: 'Samples', className: 'samples', order: 'samples'},
      {title: 'Function', className: 'name', order: 'name'},
      {title: 'Object', className: 'object', order: 'object'},
    ], this.order, ['name', 'object'].includes(this.order) !== this.isReversed);
    this.letters = this.list.letters('name');
    this.list.show(ids, chosen ? ids.indexOf(chosen.id) : -1);
    byId('function-count').textContent = formatCount(ids.length);
  }

  showSides(sums, chosen) {
    const name = chosen ? chosen.name : 'No samples';
    byId('chosen').textContent = this.profile.abbreviations.heading(name);
    byId('chosen').title = name;
    byId('chosen-object').textContent = chosen ? chosen.object : '';
    const neighbours = chosen ? neighboursOf(this.profile, sums, chosen.id) : [[], []];
    this.sides.forEach((list, side) => {
      list.setColumns([...amountColumns(sums, 'Total'),
        {title: side ? 'Calls' : 'Called by', className: 'name'}]);
      this.sideLetters = list.letters('name');
      // Without stacks, a function hangs from its task whatever called it.
      list.show(neighbours[side].filter(({named}) =>
        named.kind !== KIND.task || this.profile.quality.with_stack));
    });
  }
}
