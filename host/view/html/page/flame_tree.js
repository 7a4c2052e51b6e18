// The flame graph's boxes. A box finds its children when first asked, so the work follows what is
// wide enough to see. The root has no function.
/* exported flameRoot */

class CalleeBox {
  constructor(profile, sums, parent, node) {
    Object.assign(this, {profile, sums, parent, node, found: null});
    this.function = parent && profile.functions[profile.nodes.function[node]];
    this.isInlined = Boolean(parent && profile.nodes.isInlined[node]);
    this.weight = parent ? sums.through[node] : sums.weight;
    this.samples = parent ? sums.throughSamples[node] : sums.samples;
  }

  get children() {
    if (this.found) return this.found;
    const {end, count} = this.profile.nodes;
    const last = this.parent ? end[this.node] : count;
    this.found = [];
    for (let child = this.node + 1; child < last; child = end[child]) {
      if (!this.sums.through[child]) continue;
      this.found.push(new CalleeBox(this.profile, this.sums, this, child));
    }
    return this.found;
  }
}

// `leaves` are the nodes whose samples the box holds, and `next` their callers at the next level.
class CallerBox {
  constructor(profile, sums, parent, node) {
    Object.assign(this, {profile, sums, parent, found: null, weight: 0, samples: 0});
    this.function = parent && profile.functions[profile.nodes.function[node]];
    this.isInlined = Boolean(parent && profile.nodes.isInlined[node]);
    this.leaves = [];
    this.next = [];
  }

  add(leaf, next) {
    this.weight += this.sums.ended[leaf];
    this.samples += this.sums.endedSamples[leaf];
    if (next < 0) return;
    this.leaves.push(leaf);
    this.next.push(next);
  }

  get children() {
    if (this.found) return this.found;
    const {nodes} = this.profile;
    const byFunction = new Map();
    this.next.forEach((node, i) => {
      let child = byFunction.get(nodes.function[node]);
      if (!child) {
        child = new CallerBox(this.profile, this.sums, this, node);
        byFunction.set(nodes.function[node], child);
      }
      child.add(this.leaves[i], nodes.parent[node]);
    });
    this.leaves = this.next = null;
    this.found = [...byFunction.values()].sort((a, b) => b.weight - a.weight);
    return this.found;
  }
}

function flameRoot(profile, sums, isInverted) {
  if (!isInverted) return new CalleeBox(profile, sums, null, -1);
  const root = new CallerBox(profile, sums, null, -1);
  for (let node = 0; node < profile.nodes.count; node++) {
    if (sums.ended[node]) root.add(node, profile.nodes.real[node]);
  }
  return root;
}
