// The tables that packed.c wrote, and the tree of calls that both kinds of page have.
/* global Abbreviations, byId */
/* exported KIND, readData, unpack, unpackIds, accumulate, lowerBound, loadTree */

// As enum flame_kind.
const KIND = {user: 0, kernel: 1, task: 2, unnamed: 3};

function readData() {
  const holder = byId('data');
  const data = JSON.parse(holder.textContent);
  holder.textContent = '';
  return data;
}

function unpack(packed, column, Type = Float64Array) {
  const values = new Type(packed.count);
  if (typeof packed[column] === 'number') return values.fill(packed[column]);
  const bytes = atob(packed[column]);
  for (let row = 0, at = 0; row < values.length; row++) {
    let byte = bytes.charCodeAt(at++);
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = bytes.charCodeAt(at++);
      value += (byte & 127) * scale;
    }
    values[row] = value;
  }
  return values;
}

// Several columns of ids. One whose name ends in "?" has -1 for none.
function unpackIds(packed, ...columns) {
  const result = {count: packed.count};
  for (const column of columns) {
    const name = column.replace('?', '');
    const ids = result[name] = unpack(packed, name, Int32Array);
    if (name !== column) for (let row = 0; row < ids.length; row++) ids[row]--;
  }
  return result;
}

function accumulate(steps) {
  for (let i = 1; i < steps.length; i++) steps[i] += steps[i - 1];
  return steps;
}

// The index of the first of some rising values that is not below `wanted`.
function lowerBound(values, wanted, low = 0) {
  for (let high = values.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (values[middle] < wanted) low = middle + 1;
    else high = middle;
  }
  return low;
}

// Nodes come depth first, so a node's descendants are those from it up to its `end`.
function loadNodes(packed, functionCount) {
  const nodes = unpackIds(packed, 'closes', 'function', 'isInlined');
  const {count, closes} = nodes;
  Object.assign(nodes, {
    parent: new Int32Array(count),
    end: new Int32Array(count).fill(count),
    real: new Int32Array(count), // the nearest node that is not inlined, which owns the samples
    isOutermost: new Uint8Array(count), // so that recursion counts once
  });
  const timesOpen = new Int32Array(functionCount);
  for (let node = 0; node < count; node++) {
    let parent = node - 1;
    for (let i = 0; i < closes[node]; i++, parent = nodes.parent[parent]) {
      nodes.end[parent] = node;
      timesOpen[nodes.function[parent]]--;
    }
    nodes.parent[node] = parent;
    const hasOwner = nodes.isInlined[node] && parent >= 0 && nodes.parent[parent] >= 0;
    nodes.real[node] = hasOwner ? nodes.real[parent] : node;
    nodes.isOutermost[node] = timesOpen[nodes.function[node]]++ === 0;
  }
  return nodes;
}

function loadTree(data) {
  const {name, object, kind} = unpackIds(data.functions, 'name', 'object', 'kind');
  const functions = Array.from(name, (text, id) =>
    ({id, name: data.texts[text], object: data.texts[object[id]], kind: kind[id]}));
  return {
    functions,
    nodes: loadNodes(data.nodes, functions.length),
    abbreviations: new Abbreviations(functions),
  };
}
