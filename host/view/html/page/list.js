// A table of any length that is one stop for the Tab key. Only the rows near sight exist.
/* global button, cell, element, formatShare, oncePerFrame */
/* exported List, shareCell */

const LIST_ROW_HEIGHT = 24;
const SPARE_ROWS = 6; // above and below those in sight
const CODE_LETTER_WIDTH = 7.3;

function shareCell(part, whole) {
  const made = cell('share', formatShare(part, whole));
  made.style.setProperty('--size', whole ? part / whole : 0);
  return made;
}

class List {
  // `how` has cells(item), and may have onOpen(item) for a click or Enter, onMove(item) for the
  // arrow keys, onSort(order) for a click on a heading, and rowClass(item).
  constructor(frame, how) {
    Object.assign(this, {frame, how, items: [], cursor: -1, first: 0});
    this.table = element('table', {}, element('thead', {}), element('tbody', {}));
    this.table.setAttribute('role', 'presentation');
    this.extent = element('div', {}, this.table);
    frame.append(this.extent);
    frame.classList.add('list');
    frame.tabIndex = 0;
    frame.setAttribute('role', 'grid');
    frame.onkeydown = press => this.press(press);
    frame.onscroll = oncePerFrame(() => {
      if (Math.abs(this.firstToDraw() - this.first) > SPARE_ROWS / 2) this.draw();
    });
  }

  // Each column has a title and a className, and an `order` if it can be sorted by.
  setColumns(columns, order, isRising) {
    this.columns = columns;
    const {tHead} = this.table;
    const shape = JSON.stringify(columns);
    if (shape !== this.shape) {
      tHead.replaceChildren(element('tr', {}, ...columns.map(column =>
        element('th', {className: column.className || ''}, column.order
          ? button(column.title, () => this.how.onSort(column.order), {tabIndex: -1})
          : column.title))));
    }
    this.shape = shape;
    this.order = order;
    columns.forEach((column, i) => {
      const heading = tHead.rows[0].cells[i];
      if (!order || column.order !== order) heading.removeAttribute('aria-sort');
      else heading.setAttribute('aria-sort', isRising ? 'ascending' : 'descending');
    });
  }

  // How many letters of code fit in the column of that class.
  letters(className) {
    const width = this.table.tHead.querySelector(`.${className}`).clientWidth;
    return Math.max(Math.floor((width - 16) / CODE_LETTER_WIDTH), 12);
  }

  // With no cursor, it shows the top.
  show(items, cursor = -1) {
    Object.assign(this, {items, cursor});
    this.extent.style.height = `${(items.length + 1) * LIST_ROW_HEIGHT + 2}px`;
    this.frame.setAttribute('aria-rowcount', items.length);
    this.reveal();
  }

  reveal() {
    const top = Math.max(this.cursor, 0) * LIST_ROW_HEIGHT;
    const {scrollTop, clientHeight} = this.frame;
    const lowest = top + 2 * LIST_ROW_HEIGHT - clientHeight;
    const nearest = Math.min(top, Math.max(scrollTop, lowest));
    const isFar = Math.abs(nearest - scrollTop) > 2 * LIST_ROW_HEIGHT;
    this.frame.scrollTop = isFar ? (top + lowest) / 2 : nearest;
    this.draw();
  }

  firstToDraw() {
    return Math.max(0, Math.floor(this.frame.scrollTop / LIST_ROW_HEIGHT) - SPARE_ROWS);
  }

  draw() {
    this.first = this.firstToDraw();
    const bottom = (this.frame.scrollTop + this.frame.clientHeight) / LIST_ROW_HEIGHT;
    const end = Math.min(this.items.length, Math.ceil(bottom) + SPARE_ROWS);
    const rows = [];
    for (let index = this.first; index < end; index++) rows.push(this.row(index));
    this.extent.style.paddingTop = `${this.first * LIST_ROW_HEIGHT}px`;
    this.table.tBodies[0].replaceChildren(...rows);
    this.frame.setAttribute('aria-activedescendant', `${this.frame.id}-${this.cursor}`);
  }

  row(index) {
    const {cells, rowClass, onOpen} = this.how;
    const item = this.items[index];
    const row = element('tr', {id: `${this.frame.id}-${index}`}, ...cells(item));
    row.className = rowClass ? rowClass(item) : '';
    row.setAttribute('role', 'row');
    row.setAttribute('aria-rowindex', index + 1);
    row.setAttribute('aria-selected', index === this.cursor);
    for (const made of row.cells) made.setAttribute('role', 'gridcell');
    if (onOpen) row.onclick = () => onOpen(item);
    return row;
  }

  // The left and right arrows choose the column to sort by, and the space bar reverses it.
  press(press) {
    if (press.ctrlKey || press.altKey || press.metaKey) return;
    const orders = this.columns.map(({order}) => order).filter(Boolean);
    const sort = step => {
      const order = orders[orders.indexOf(this.order) + step];
      if (order) this.how.onSort(order);
    };
    const page = Math.floor(this.frame.clientHeight / LIST_ROW_HEIGHT) - 1;
    const action = {
      ArrowUp: () => this.moveTo(this.cursor - 1),
      ArrowDown: () => this.moveTo(this.cursor + 1),
      PageUp: () => this.moveTo(this.cursor - page),
      PageDown: () => this.moveTo(this.cursor + page),
      Home: () => this.moveTo(0),
      End: () => this.moveTo(Infinity),
      Enter: () => this.items.length && this.how.onOpen?.(this.items[Math.max(this.cursor, 0)]),
      ...orders.length &&
        {ArrowLeft: () => sort(-1), ArrowRight: () => sort(1), ' ': () => sort(0)},
    }[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }

  moveTo(index) {
    if (!this.items.length) return;
    this.cursor = Math.max(0, Math.min(this.items.length - 1, index));
    this.reveal();
    this.table.tBodies[0].rows[this.cursor - this.first].scrollIntoView({block: 'nearest'});
    this.how.onMove?.(this.items[this.cursor]);
  }
}
