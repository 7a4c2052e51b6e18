// The flame graph, root at the top. The canvas holds only the rows that are scrolled into sight.
/* global KIND, byId, cssValue, flameRoot, formatSamples, formatShare, hideTooltip, oncePerFrame,
   prepareCanvas, showTooltip */
/* exported FlameGraph */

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

// The box under a new root that has the same functions above it, or its nearest ancestor.
function counterpart(box, root) {
  let found = root;
  for (const step of pathTo(box).slice(1)) {
    const alike = found.children.filter(child => child.function === step.function);
    if (!alike.length) break;
    found = alike.find(child => child.isInlined === step.isInlined) || alike[0];
  }
  return found;
}

function functionColour(named, theme) {
  let hash = 0;
  for (const letter of named.name) hash = (hash * 31 + letter.codePointAt(0)) % 1009;
  const [hue, spread, vividness] = {
    [KIND.user]: [12, 26, 1],
    [KIND.kernel]: [110, 60, 0.45],
    [KIND.task]: [212, 12, 0.7],
    [KIND.unnamed]: [215, 0, 0.1],
  }[named.kind];
  const lightness = theme.light + hash % 5;
  return `hsl(${hue + spread * hash / 1009},${theme.colour * vividness}%,${lightness}%)`;
}

class FlameGraph {
  constructor(profile, onChoose) {
    Object.assign(this, {profile, onChoose, zoomed: null, cursor: null, matches: null, rows: []});
    this.frame = byId('flame');
    this.canvas = byId('flame-canvas');
    this.canvas.onmousemove = pointer => {
      const box = this.boxAt(pointer);
      if (box) showTooltip(pointer, boxName(box), this.describe(box));
      else hideTooltip();
    };
    this.canvas.onmouseleave = hideTooltip;
    this.canvas.onclick = pointer => this.zoom(this.boxAt(pointer) || this.zoomed);
    this.frame.onkeydown = press => this.press(press);
    this.frame.onscroll = this.frame.onfocus = this.frame.onblur = oncePerFrame(() => this.draw());
    byId('unzoom').onclick = () => this.zoom(this.root);
  }

  show(sums, isInverted) {
    this.root = flameRoot(this.profile, sums, isInverted);
    this.zoomed = isInverted === this.isInverted ? counterpart(this.zoomed, this.root) : this.root;
    this.cursor = this.zoomed;
    this.isInverted = isInverted;
    this.layOut();
  }

  zoom(box) {
    this.zoomed = this.cursor = box;
    this.layOut();
    if (box.function && box.function.kind !== KIND.task) this.onChoose(box.function);
  }

  describe(box) {
    const facts = [`${formatShare(box.weight, this.root.weight)} of the selection`,
      formatSamples(box.samples)];
    if (box.isInlined) facts.push('inlined');
    if (box.function && box.function.object) facts.push(box.function.object);
    return facts.join(' · ');
  }

  layOut() {
    const width = this.canvas.clientWidth;
    const scale = width / this.zoomed.weight;
    this.rows = pathTo(this.zoomed).map(box => [{box, x: 0, width}]);
    this.zoomDepth = this.rows.length - 1;
    for (;;) {
      const row = [];
      for (let {box, x} of this.rows[this.rows.length - 1]) {
        for (const child of box.children) {
          const childWidth = child.weight * scale;
          if (childWidth >= NARROWEST_BOX) row.push({box: child, x, width: childWidth});
          x += childWidth;
        }
      }
      if (!row.length) break;
      this.rows.push(row);
    }
    byId('flame-extent').style.height = `${this.rows.length * ROW_HEIGHT}px`;
    byId('unzoom').disabled = this.zoomed === this.root;
    this.draw();
  }

  draw() {
    // The old canvas would otherwise hold the frame open at its old height.
    this.canvas.style.height = '0';
    const {scrollTop, clientHeight} = this.frame;
    const context = prepareCanvas(this.canvas, clientHeight);
    const theme = {
      light: Number(cssValue('--flame-light')), colour: Number(cssValue('--flame-colour')),
      text: cssValue('--flame-text'), match: cssValue('--match'), rule: cssValue('--rule'),
      font: `11.5px ${cssValue('--mono')}`, colours: new Map(),
    };
    context.font = theme.font;
    theme.letterWidth = context.measureText('m').width;
    context.translate(0, -scrollTop);
    const last = Math.min(this.rows.length, (scrollTop + clientHeight) / ROW_HEIGHT);
    for (let depth = Math.floor(scrollTop / ROW_HEIGHT); depth < last; depth++) {
      for (const place of this.rows[depth]) this.drawBox(context, theme, place, depth);
    }
    byId('flame-status').textContent = `${boxName(this.cursor)}: ${this.describe(this.cursor)}`;
  }

  drawBox(context, theme, {box, x, width}, depth) {
    const y = depth * ROW_HEIGHT;
    const named = box.function;
    const isMatch = this.matches && named && this.matches[named.id];
    if (!theme.colours.has(named)) {
      theme.colours.set(named, named ? functionColour(named, theme) : theme.rule);
    }
    context.globalAlpha = depth < this.zoomDepth || (this.matches && !isMatch) ? 0.45 : 1;
    context.fillStyle = isMatch ? theme.match : theme.colours.get(named);
    context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    context.globalAlpha = 1;

    const name = boxName(box);
    const letters = Math.floor((width - 8) / theme.letterWidth);
    if (letters >= Math.min(name.length, 3)) {
      context.font = box.isInlined ? `italic ${theme.font}` : theme.font;
      context.fillStyle = theme.text;
      context.fillText(name.length > letters ? `${name.slice(0, letters - 1)}…` : name,
        x + 4, y + 14, width - 6);
    }
    if (box === this.cursor && document.activeElement === this.frame) {
      context.strokeStyle = theme.text;
      context.lineWidth = 1.5;
      context.strokeRect(x + 0.75, y + 0.75, Math.max(width - 2.5, 1), ROW_HEIGHT - 2.5);
    }
  }

  boxAt({offsetX, offsetY}) {
    const row = this.rows[Math.floor((offsetY + this.frame.scrollTop) / ROW_HEIGHT)] || [];
    const place = row.find(({x, width}) => offsetX >= x && offsetX < x + width);
    return place && place.box;
  }

  press(press) {
    const depth = pathTo(this.cursor).length - 1;
    const boxesOf = row => (this.rows[row] || []).map(({box}) => box);
    const beside = step => boxesOf(depth)[boxesOf(depth).indexOf(this.cursor) + step];
    const action = {
      ArrowLeft: () => this.moveTo(beside(-1)),
      ArrowRight: () => this.moveTo(beside(1)),
      ArrowUp: () => this.moveTo(this.cursor.parent),
      ArrowDown: () => this.moveTo(boxesOf(depth + 1).filter(box => box.parent === this.cursor)
        .sort((a, b) => b.weight - a.weight)[0]),
      Enter: () => this.zoom(this.cursor),
      Escape: () => this.zoom(this.root),
    }[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }

  moveTo(box) {
    if (!box) return;
    this.cursor = box;
    const top = (pathTo(box).length - 1) * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.frame.clientHeight;
    this.frame.scrollTop = Math.min(top, Math.max(this.frame.scrollTop, lowest));
    this.draw();
  }
}
