// The table of functions, and the callers and callees of the chosen one.
/* global KIND, byId, element, formatCount, formatShare, neighboursOf */
/* exported FunctionTable */

const ROWS_AT_A_TIME = 100;

class FunctionTable {
  constructor(profile) {
    Object.assign(this, {profile, order: 'self', isReversed: false, chosen: null, matches: null});
    this.limit = ROWS_AT_A_TIME;
    for (const button of byId('functions').tHead.querySelectorAll('button')) {
      button.onclick = () => {
        this.isReversed = this.order === button.dataset.order && !this.isReversed;
        this.order = button.dataset.order;
        this.draw();
      };
    }
    byId('more').onclick = () => {
      this.limit *= 4;
      this.draw();
    };
  }

  show(sums, matches) {
    Object.assign(this, {sums, matches});
    this.draw();
  }

  sorted() {
    const {self, total, selfSamples} = this.sums;
    const falling = values => (a, b) => values[b.id] - values[a.id];
    const rising = key => (a, b) => (a[key] > b[key]) - (a[key] < b[key]);
    const orders = {
      self: falling(self), total: falling(total), samples: falling(selfSamples),
      name: rising('name'), object: rising('object'),
    };
    const first = orders[this.order];
    const sign = this.isReversed ? -1 : 1;
    return this.profile.functions
      .filter(({id, kind}) => total[id] && kind !== KIND.task)
      .filter(({id}) => !this.matches || this.matches[id])
      .sort((a, b) => sign * first(a, b) || orders.self(a, b) || orders.total(a, b) ||
        orders.name(a, b));
  }

  shareCell(weight) {
    const cell = element('td', {className: 'share'}, formatShare(weight, this.sums.weight));
    cell.style.setProperty('--size', weight / this.sums.weight);
    return cell;
  }

  nameCell(named) {
    if (named.kind === KIND.task) return element('td', {className: 'faint'}, `task ${named.name}`);
    return element('td', {title: named.name},
      element('button', {type: 'button', className: 'code'}, named.name));
  }

  draw() {
    const functions = this.sorted();
    this.rows = new Map(functions.slice(0, this.limit).map(named => [named,
      element('tr', {onclick: () => this.choose(named)},
        this.shareCell(this.sums.self[named.id]), this.shareCell(this.sums.total[named.id]),
        element('td', {className: 'number'}, formatCount(this.sums.selfSamples[named.id])),
        this.nameCell(named), element('td', {className: 'faint'}, named.object))]));
    byId('functions').tBodies[0].replaceChildren(...this.rows.values());
    byId('function-count').textContent = formatCount(functions.length);
    byId('more').hidden = functions.length <= this.limit;

    const rises = ['name', 'object'].includes(this.order) !== this.isReversed;
    for (const heading of byId('functions').tHead.rows[0].cells) {
      if (heading.firstChild.dataset.order !== this.order) heading.removeAttribute('aria-sort');
      else heading.setAttribute('aria-sort', rises ? 'ascending' : 'descending');
    }
    this.drawNeighbours(functions.includes(this.chosen) ? this.chosen : functions[0]);
  }

  choose(named) {
    this.chosen = named;
    this.drawNeighbours(named);
  }

  drawNeighbours(named) {
    this.rows.forEach((row, owner) => row.classList.toggle('chosen', owner === named));
    byId('chosen').textContent = named ? named.name : 'No samples';
    const neighbours = named ? neighboursOf(this.profile, this.sums, named.id) : [[], []];
    ['callers', 'callees'].forEach((id, side) => {
      const follow = neighbour => {
        if (neighbour.kind === KIND.task) return;
        this.choose(neighbour);
        // The pressed button is gone, and the keyboard must not lose its place.
        const next = byId(id).querySelector('button');
        if (next) next.focus({preventScroll: true});
      };
      byId(id).tBodies[0].replaceChildren(...neighbours[side].slice(0, ROWS_AT_A_TIME).map(
        ([neighbour, weight]) => element('tr', {onclick: () => follow(neighbour)},
          this.shareCell(weight), this.nameCell(neighbour))));
      byId(id).hidden = !neighbours[side].length;
    });
  }
}
