// Elements and numbers. Names reach the page only as text nodes, so they stay inert.
/* exported byId, element, table, formatCount, formatSamples, formatShare, formatTime, formatPeriod,
   cssValue, prepareCanvas, showTooltip, hideTooltip, oncePerFrame */

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A column of numbers is set to the right.
function table(headings, rows) {
  const isNumber = value => typeof value === 'number';
  const row = (tag, cells) => element('tr', {}, ...cells.map((cell, column) =>
    element(tag, {className: rows.length && isNumber(rows[0][column]) ? 'number' : ''},
      isNumber(cell) ? formatCount(cell) : cell)));
  return element('table', {}, element('thead', {}, row('th', headings)),
    element('tbody', {}, ...rows.map(cells => row('td', cells))));
}

function formatCount(count) {
  return count.toLocaleString('en-US');
}

function formatSamples(count) {
  return `${formatCount(count)} sample${count === 1 ? '' : 's'}`;
}

function formatShare(part, whole, digits = 2) {
  return `${(whole ? 100 * part / whole : 0).toFixed(digits)}%`;
}

// `like` is the time that chooses the unit.
function formatTime(nanoseconds, digits = 3, like = nanoseconds) {
  const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']].find(([least]) => like >= least) ||
    [1, 'ns'];
  return `${Number((nanoseconds / size).toPrecision(digits))} ${unit}`;
}

function formatPeriod(period, event) {
  if (event.unit_ns) return formatTime(period * event.unit_ns);
  return `${formatCount(period)} ${event.is_bytes ? 'bytes' : event.name}`;
}

function cssValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

// Returns a cleared context that draws in CSS pixels.
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext('2d');
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function showTooltip(pointer, name, detail) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(element('b', {className: 'code'}, name),
    element('div', {className: 'faint'}, detail));
  tooltip.hidden = false;
  tooltip.style.left = '0';
  const place = (at, size, limit) => Math.max(0, at + size + 24 > limit ? at - size - 12 : at + 12);
  tooltip.style.top = `${place(pointer.clientY, tooltip.offsetHeight, innerHeight)}px`;
  tooltip.style.left = `${place(pointer.clientX, tooltip.offsetWidth, innerWidth)}px`;
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}

function oncePerFrame(work) {
  let isWaiting = false;
  return () => {
    if (isWaiting) return;
    isWaiting = true;
    requestAnimationFrame(() => {
      isWaiting = false;
      work();
    });
  };
}
