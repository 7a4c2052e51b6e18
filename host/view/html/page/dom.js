// Elements and canvases. Names reach the page only as text nodes, so they stay inert.
/* global formatCount */
/* exported byId, element, button, cell, table, cssValue, prepareCanvas, showTooltip, hideTooltip,
   oncePerFrame, remembering */

// Figures that were left half drawn must not pass for right ones.
addEventListener('error', ({message}) => {
  document.body.prepend(element('p', {id: 'failure', className: 'alarm'},
    `This page has failed, and its figures may be wrong: ${message}`));
}, {once: true});

function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function button(label, onclick, properties) {
  return element('button', {type: 'button', onclick, ...properties}, label);
}

function cell(className, content, title = '') {
  return element('td', {className, title}, content);
}

// A short table. A column of numbers is set to the right.
function table(headings, rows) {
  const isNumber = value => typeof value === 'number';
  const row = (tag, values) => element('tr', {}, ...values.map((value, column) =>
    element(tag, {className: rows.length && isNumber(rows[0][column]) ? 'number' : ''},
      isNumber(value) ? formatCount(value) : value)));
  return element('table', {}, element('thead', {}, row('th', headings)),
    element('tbody', {}, ...rows.map(values => row('td', values))));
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

function showTooltip(pointer, name, ...details) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(element('b', {className: 'code'}, name),
    ...details.map(detail => element('div', {className: 'faint'}, detail)));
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

// Wraps a function so that it runs only when an argument differs from the last call's.
function remembering(work) {
  let last = null;
  let result;
  return (...values) => {
    if (!last || values.some((value, i) => value !== last[i])) result = work(...values);
    last = values;
    return result;
  };
}
