// The data that profile_data.c wrote, and sums over the part of it that the filters select.
/* global accumulate, loadTree, lowerBound, unpack, unpackIds */
/* exported loadProfile, selectSamples, neighboursOf, matchedWeight, stackOf */

function loadEvent(event, weighsSamples) {
  const entries = {
    count: event.entries.count,
    time: accumulate(unpack(event.entries, 'time')), // of a wait, its end
    site: unpack(event.entries, 'site', Int32Array),
    samples: unpack(event.entries, 'samples'),
    period: unpack(event.entries, 'period'),
  };
  entries.weight = weighsSamples ? entries.samples : entries.period;
  return {...event, entries};
}

// A task whose name others have too is labelled with its id.
function loadTasks(tasks) {
  const uses = new Map();
  for (const {name} of tasks) uses.set(name, (uses.get(name) || 0) + 1);
  return tasks.map((task, id) => {
    const needsTid = uses.get(task.name) > 1 && task.tid !== null;
    return {...task, id, needsTid, label: needsTid ? `${task.name} (${task.tid})` : task.name};
  });
}

// A site is a task, section, stack and instruction that has samples.
function loadProfile(data) {
  return {
    ...data,
    ...loadTree(data),
    start: BigInt(data.start_ns),
    tasks: loadTasks(data.tasks),
    sites: unpackIds(data.sites, 'task', 'section?', 'node', 'instruction'),
    events: data.events.map(event => loadEvent(event, data.weighs_samples)),
  };
}

// Each site's samples and period in the filter's time.
function sumSites({sites}, {event, range, spans}) {
  const {time, site, samples, period, count} = event.entries;
  const sums = {samples: new Float64Array(sites.count), period: new Float64Array(sites.count)};
  const [from, to] = range || [0, Infinity];
  const clips = event.is_wait && range;
  const end = clips ? count : lowerBound(time, to + 1);
  for (let i = lowerBound(time, from); i < end; i++) {
    let amount = period[i];
    let last = time[i];
    if (clips) {
      last = Math.min(last, to);
      amount = last - Math.max(time[i] - period[i], from);
      if (amount < 0 || (amount === 0 && period[i])) continue;
    }
    if (spans && !spans.hold(sites.task[site[i]], last, last + 1)) continue;
    sums.samples[site[i]] += samples[i];
    sums.period[site[i]] += amount;
  }
  return sums;
}

function sumStacks(profile, filter, sums) {
  const {task, section, node, count} = profile.sites;
  const {samples, period} = sumSites(profile, filter);
  const weight = profile.weighs_samples ? samples : period;
  Object.assign(sums, {siteSamples: samples, siteWeight: weight});
  for (let site = 0; site < count; site++) {
    if (!samples[site]) continue;
    const isInSection = filter.section === null || section[site] === filter.section;
    if (isInSection) sums.byTask[task[site]] += weight[site];
    if (!isInSection || (filter.tasks && !filter.tasks[task[site]])) {
      samples[site] = period[site] = 0;
      continue;
    }
    sums.ended[node[site]] += weight[site];
    sums.endedSamples[node[site]] += samples[site];
    sums.weight += weight[site];
    sums.samples += samples[site];
    sums.period += period[site];
  }
}

function sumFunctions({nodes}, sums) {
  const {ended, endedSamples, self, selfSamples, total, isPresent} = sums;
  const through = sums.through = ended.slice();
  const throughSamples = sums.throughSamples = endedSamples.slice();
  for (let node = nodes.count - 1; node >= 0; node--) {
    if (!throughSamples[node]) continue;
    const parent = nodes.parent[node];
    if (parent >= 0) {
      through[parent] += through[node];
      throughSamples[parent] += throughSamples[node];
    }
    isPresent[nodes.function[node]] = 1;
    if (nodes.isOutermost[node]) total[nodes.function[node]] += through[node];
    const owner = nodes.function[nodes.real[node]];
    self[owner] += ended[node];
    selfSamples[owner] += endedSamples[node];
  }
}

// `filter` is as filters.js makes it.
function selectSamples(profile, filter) {
  const {nodes, functions} = profile;
  const sums = {
    // What a weight is an amount of, or null if it is a number of samples.
    unit: profile.weighs_samples ? null : filter.event,
    weight: 0,
    samples: 0,
    period: 0,
    byTask: new Float64Array(profile.tasks.length), // whichever tasks are chosen
    ended: new Float64Array(nodes.count),
    endedSamples: new Float64Array(nodes.count),
    self: new Float64Array(functions.length),
    selfSamples: new Float64Array(functions.length),
    total: new Float64Array(functions.length),
    isPresent: new Uint8Array(functions.length),
  };
  sumStacks(profile, filter, sums);
  sumFunctions(profile, sums);
  return sums;
}

// A function's callers and callees, each as {named, weight}, the heaviest first. A call counts each
// sample once, however often its stack repeats that call.
function neighboursOf({nodes, functions}, sums, id) {
  const [callers, callees] = [new Map(), new Map()];
  const add = (found, neighbour, node) => {
    if (!found.has(neighbour)) {
      found.set(neighbour, {named: functions[neighbour], weight: 0, end: 0});
    }
    const call = found.get(neighbour);
    if (node < call.end) return;
    call.weight += sums.through[node];
    call.end = nodes.end[node];
  };
  for (let node = 0; node < nodes.count; node++) {
    const parent = nodes.parent[node];
    if (parent < 0 || !sums.throughSamples[node]) continue;
    if (nodes.function[node] === id) add(callers, nodes.function[parent], node);
    if (nodes.function[parent] === id) add(callees, nodes.function[node], node);
  }
  return [callers, callees].map(found => [...found.values()].sort((a, b) => b.weight - a.weight));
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

// The names of a node's stack, from the leaf to the task.
function stackOf({nodes, functions}, leaf) {
  const names = [];
  for (let node = leaf; node >= 0; node = nodes.parent[node]) {
    names.push(functions[nodes.function[node]].name);
  }
  return names;
}
