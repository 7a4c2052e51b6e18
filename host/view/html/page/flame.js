// The flame graph, root at the top. The canvas holds only the rows that are scrolled into sight.
/* global KIND, boxKey, byId, cssValue, hideTooltip, oncePerFrame, prepareCanvas, remembering,
   showTooltip */
/* exported FlameGraph, functionColour */

const ROW_HEIGHT = 20;
const NARROWEST_BOX = 0.5;

function boxName(box) {
  if (!box.function) return 'all';
  return box.function.kind === KIND.task ? `task ${box.function.name}` : box.function.name;
}

function pathTo(box) {
  const path = [];
  for (; box; box = box.parent) path.push(box);
  return path.reverse();
}

function functionColour({function: named}, theme) {
  if (theme.colours.has(named)) return theme.colours.get(named);
  let hash = 0;
  for (let i = 0; i < named.name.length; i++) hash = (hash * 31 + named.name.charCodeAt(i)) % 1009;
  const [hue, spread, vividness] = {
    [KIND.user]: [12, 26, 1],
    [KIND.kernel]: [110, 60, 0.45],
    [KIND.task]: [212, 12, 0.7],
    [KIND.unnamed]: [215, 0, 0.1],
  }[named.kind];
  const lightness = theme.light + hash % 5;
  const colour = `hsl(${hue + spread * hash / 1009},${theme.colour * vividness}%,${lightness}%)`;
  theme.colours.set(named, colour);
  return colour;
}

class FlameGraph {
  // `how` has colour(box, theme), amount(box) for a label, describe(box), which gives a list of
  // facts, and onZoom(path, box). It may have fullWeight(path), the least that fills the width.
  constructor(id, how) {
    Object.assign(this, {how, frame: byId(id), status: byId(`${id}-status`), rows: []});
    this.canvas = this.frame.querySelector('canvas');
    this.canvas.onmousemove = pointer => {
      const box = this.boxAt(pointer);
      if (box) showTooltip(pointer, boxName(box), how.describe(box).join(' · '));
      else hideTooltip();
    };
    this.canvas.onmouseleave = hideTooltip;
    this.canvas.onclick = pointer => this.zoom(this.boxAt(pointer) || this.zoomed);
    this.frame.onkeydown = press => this.press(press);
    this.frame.onscroll = this.frame.onfocus = this.frame.onblur = oncePerFrame(() => this.draw());
    this.arrange = remembering((root, path) => this.layOut(root, path));
    this.show = remembering((root, path, matches, look) => {
      this.matches = matches;
      this.arrange(root, path, look);
      this.draw();
    });
  }

  zoom(box) {
    const keys = pathTo(box).slice(1).map(step => boxKey(step.function, step.isInlined));
    this.how.onZoom(keys.join('.'), box);
  }

  rewind() {
    this.frame.scrollTop = 0;
  }

  // Zooms as far along the path as the root has it.
  layOut(root, path = '') {
    let zoomed = root;
    for (const key of path ? path.split('.') : []) {
      const child = zoomed.child(key);
      if (!child) break;
      zoomed = child;
    }
    const isElsewhere = path !== this.path || root.constructor !== this.root.constructor;
    Object.assign(this, {root, path, zoomed, cursor: zoomed});
    const full = Math.max(zoomed.weight, this.how.fullWeight?.(path) || 0);
    const width = this.canvas.clientWidth * (full ? zoomed.weight / full : 1);
    this.scale = width / zoomed.weight;
    this.rows = pathTo(zoomed).map(box => [{box, x: 0, width}]);
    this.isWhole = !zoomed.weight;
    this.canvas.style.height = '0';
    this.extend(isElsewhere ? zoomed.depth : this.frame.scrollTop / ROW_HEIGHT);
    if (isElsewhere) this.reveal(zoomed, 3);
  }

  // Rows are laid out as they come near sight, so a deep graph grows while it is scrolled.
  extend(topRow) {
    const {rows, scale} = this;
    while (!this.isWhole && rows.length < topRow + innerHeight / ROW_HEIGHT) {
      const row = [];
      for (const {box, x} of rows[rows.length - 1]) {
        for (const child of box.children(NARROWEST_BOX / scale)) {
          const width = child.weight * scale;
          if (width >= NARROWEST_BOX) row.push({box: child, x: x + child.offset * scale, width});
        }
      }
      this.isWhole = !row.length;
      if (row.length) rows.push(row);
    }
    this.canvas.parentNode.style.height = `${rows.length * ROW_HEIGHT}px`;
  }

  // Scrolls no further than shows the box and that many rows below it.
  reveal(box, rowsBelow) {
    const top = box.depth * ROW_HEIGHT;
    const lowest = top + (1 + rowsBelow) * ROW_HEIGHT - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(top, Math.max(this.frame.scrollTop, lowest));
  }

  draw() {
    const {scrollTop} = this.frame;
    this.extend(scrollTop / ROW_HEIGHT);
    const {clientHeight} = this.frame;
    const height = Math.min(clientHeight, this.rows.length * ROW_HEIGHT);
    const context = prepareCanvas(this.canvas, height);
    const theme = {
      light: Number(cssValue('--flame-light')), colour: Number(cssValue('--flame-colour')),
      text: cssValue('--flame-text'), match: cssValue('--match'), rule: cssValue('--rule'),
      font: `11.5px ${cssValue('--mono')}`, colours: new Map(),
    };
    context.font = theme.font;
    theme.letterWidth = context.measureText('m').width;
    context.translate(0, -scrollTop);
    const last = Math.min(this.rows.length, (scrollTop + height) / ROW_HEIGHT);
    for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth < last; depth++) {
      for (const place of this.rows[depth]) this.drawBox(context, theme, place);
    }
    this.status.textContent =
      `${boxName(this.cursor)}: ${this.how.describe(this.cursor).join(' · ')}`;
  }

  drawBox(context, theme, {box, x, width}) {
    const y = box.depth * ROW_HEIGHT;
    const named = box.function;
    const isMatch = this.matches && named && this.matches[named.id];
    context.globalAlpha = box.depth < this.zoomed.depth || (this.matches && !isMatch) ? 0.45 : 1;
    context.fillStyle = isMatch ? theme.match : named ? this.how.colour(box, theme) : theme.rule;
    // Whole pixels are sharper, and quicker to fill.
    const pixels = Math.round(x + width) - Math.round(x);
    context.fillRect(Math.round(x), y, pixels > 3 ? pixels - 1 : pixels, ROW_HEIGHT - 1);
    context.globalAlpha = 1;
    if (width > 2 * theme.letterWidth) this.drawLabel(context, theme, box, x, width);
    if (box === this.cursor && document.activeElement === this.frame) {
      context.strokeStyle = theme.text;
      context.lineWidth = 1.5;
      context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 2.5, 1), ROW_HEIGHT - 2.5);
    }
  }

  drawLabel(context, theme, box, x, width) {
    const letters = Math.floor((width - 8) / theme.letterWidth);
    if (letters < Math.min(boxName(box).length, 3)) return;
    const name = box.tree.abbreviations.fit(boxName(box), letters);
    const amount = this.how.amount(box);
    const baseline = box.depth * ROW_HEIGHT + 14;
    context.font = box.isInlined ? `italic ${theme.font}` : theme.font;
    context.fillStyle = theme.text;
    context.fillText(name, x + 4, baseline, width - 6);
    if (name.length + amount.length + 2 > letters) return;
    context.globalAlpha = 0.7;
    context.fillText(amount, x + width - 5 - amount.length * theme.letterWidth, baseline);
    context.globalAlpha = 1;
  }

  boxAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.frame.scrollTop) / ROW_HEIGHT)] || [];
    const place = row.find(({x, width}) => offsetX >= x && offsetX < x + width);
    return place && place.box;
  }

  press(press) {
    if (press.ctrlKey || press.altKey || press.metaKey) return;
    const {depth} = this.cursor;
    const boxesOf = row => (this.rows[row] || []).map(({box}) => box);
    const beside = step => boxesOf(depth)[boxesOf(depth).indexOf(this.cursor) + step];
    const action = {
      ArrowLeft: () => this.moveTo(beside(-1)),
      ArrowRight: () => this.moveTo(beside(1)),
      ArrowUp: () => this.moveTo(this.cursor.parent),
      ArrowDown: () => this.moveTo(boxesOf(depth + 1).filter(box => box.parent === this.cursor)
        .sort((a, b) => b.weight - a.weight)[0]),
      Enter: () => this.zoom(this.cursor),
    }[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }

  moveTo(box) {
    if (!box) return;
    this.cursor = box;
    this.reveal(box, 0);
    this.draw();
  }
}
