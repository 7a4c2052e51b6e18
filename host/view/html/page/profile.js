// The data that page_data.c wrote, and sums over the part of it that the filters select.
/* exported KIND, loadProfile, selectSamples, waitOf, neighboursOf, matchedWeight */

// As enum flame_kind.
const KIND = {user: 0, kernel: 1, task: 2, unnamed: 3};

// Decodes rows of varints into one array for each of `columns`, a map of names to array types.
function unpack(packed, columns) {
  const bytes = atob(packed.bytes);
  const result = {count: packed.count};
  const arrays = Object.entries(columns).map(([name, Type]) => {
    result[name] = new Type(packed.count);
    return result[name];
  });
  let at = 0;
  for (let row = 0; row < packed.count; row++) {
    for (const array of arrays) {
      let value = 0;
      for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
        byte = bytes.charCodeAt(at++);
        value += (byte & 127) * scale;
      }
      array[row] = value;
    }
  }
  return result;
}

function accumulate(steps) {
  for (let i = 1; i < steps.length; i++) steps[i] += steps[i - 1];
}

// Nodes come depth first, so a node's descendants are those from it up to its `end`.
function loadNodes(packed, functionCount) {
  const {count, closes, code} = unpack(packed, {closes: Int32Array, code: Int32Array});
  const nodes = {
    count,
    function: code.map(value => value >> 1),
    isInlined: code.map(value => value & 1),
    parent: new Int32Array(count),
    end: new Int32Array(count).fill(count),
    real: new Int32Array(count), // the nearest node that is not inlined, which owns the samples
    isOutermost: new Uint8Array(count), // so that recursion counts once
  };
  const timesOpen = new Int32Array(functionCount);
  for (let node = 0; node < count; node++) {
    let parent = node - 1;
    for (let i = 0; i < closes[node]; i++, parent = nodes.parent[parent]) {
      nodes.end[parent] = node;
      timesOpen[nodes.function[parent]]--;
    }
    nodes.parent[node] = parent;
    nodes.real[node] = nodes.isInlined[node] ? nodes.real[parent] : node;
    nodes.isOutermost[node] = timesOpen[nodes.function[node]]++ === 0;
  }
  return nodes;
}

function loadProfile(data) {
  const entries = unpack(data.entries, {
    slot: Int32Array, context: Int32Array, node: Int32Array, samples: Float64Array,
    period: Float64Array,
  });
  accumulate(entries.slot);
  const runs = unpack(data.runs, {
    start: Float64Array, task: Int32Array, length: Float64Array, pauses: Float64Array,
  });
  accumulate(runs.start);
  return {
    ...data,
    entries,
    runs,
    weights: data.weighs_samples ? entries.samples : entries.period,
    nodes: loadNodes(data.nodes, data.functions.length),
    functions: data.functions.map(([name, object, kind], id) =>
      ({id, name, object: data.objects[object], kind})),
    contexts: data.contexts.map(([event, task, section]) => ({event, task, section})),
  };
}

// An entry of waits lasts for its period, up to the end of its slot.
function waitOf({entries, slot_ns: slotTime}, entry) {
  const end = (entries.slot[entry] + 1) * slotTime;
  return [end - entries.period[entry], end];
}

function sumEntries(profile, filter, sums) {
  const {slot, context, node, samples, period, count} = profile.entries;
  const inScope = profile.contexts.map(({event, section}) =>
    event === filter.event && (filter.section === null || section === filter.section));
  const isChosen = profile.contexts.map(({task}) => !filter.tasks || filter.tasks.has(task));
  const [first, last] = (filter.range || [0, Infinity]).map(time =>
    Math.floor(time / profile.slot_ns));
  const clips = filter.range && profile.events[filter.event]?.is_wait;
  for (let i = 0; i < count && (clips || slot[i] <= last); i++) {
    if (slot[i] < first || !inScope[context[i]]) continue;
    let inRange = period[i];
    if (clips) {
      const [start, end] = waitOf(profile, i);
      inRange = Math.min(end, filter.range[1]) - Math.max(start, filter.range[0]);
      if (inRange <= 0) continue;
    }
    const weight = profile.weighs_samples ? samples[i] : inRange;
    sums.byTask[profile.contexts[context[i]].task] += weight;
    if (!isChosen[context[i]]) continue;
    sums.ended[node[i]] += weight;
    sums.endedSamples[node[i]] += samples[i];
    sums.weight += weight;
    sums.samples += samples[i];
    sums.period += inRange;
  }
  sums.inScope = inScope;
}

// `filter` has an event, and a section, a set of tasks and a range in ns that may each be null.
function selectSamples(profile, filter) {
  const {nodes, functions} = profile;
  const sums = {
    weight: 0,
    samples: 0,
    period: 0,
    byTask: new Float64Array(profile.tasks.length), // whichever tasks are chosen
    ended: new Float64Array(nodes.count),
    endedSamples: new Float64Array(nodes.count),
    self: new Float64Array(functions.length),
    selfSamples: new Float64Array(functions.length),
    total: new Float64Array(functions.length),
  };
  sumEntries(profile, filter, sums);
  const {ended, endedSamples} = sums;
  const through = sums.through = ended.slice();
  const throughSamples = sums.throughSamples = endedSamples.slice();
  for (let node = nodes.count - 1; node >= 0; node--) {
    if (!throughSamples[node]) continue;
    const parent = nodes.parent[node];
    if (parent >= 0) {
      through[parent] += through[node];
      throughSamples[parent] += throughSamples[node];
    }
    if (nodes.isOutermost[node]) sums.total[nodes.function[node]] += through[node];
    const owner = nodes.function[nodes.real[node]];
    sums.self[owner] += ended[node];
    sums.selfSamples[owner] += endedSamples[node];
  }
  return sums;
}

// A function's callers and callees, each as [function, weight], the heaviest first.
function neighboursOf(profile, sums, id) {
  const {nodes} = profile;
  const callers = new Map();
  const callees = new Map();
  const add = (weights, node, weight) => {
    const neighbour = profile.functions[nodes.function[node]];
    if (weight) weights.set(neighbour, (weights.get(neighbour) || 0) + weight);
  };
  for (let node = 0; node < nodes.count; node++) {
    if (nodes.function[node] !== id || !nodes.isOutermost[node]) continue;
    if (nodes.parent[node] >= 0) add(callers, nodes.parent[node], sums.through[node]);
    for (let child = node + 1; child < nodes.end[node]; child = nodes.end[child]) {
      add(callees, child, sums.through[child]);
    }
  }
  return [callers, callees].map(weights => [...weights].sort((a, b) => b[1] - a[1]));
}

// The weight of the stacks that hold any function flagged in `matches`.
function matchedWeight({nodes}, sums, matches) {
  let weight = 0;
  for (let node = 0; node < nodes.count;) {
    const isMatch = matches[nodes.function[node]];
    if (isMatch) weight += sums.through[node];
    node = isMatch ? nodes.end[node] : node + 1;
  }
  return weight;
}
