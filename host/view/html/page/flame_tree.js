// The flame graph's boxes. A box finds its children when asked, and only those that are wide enough
// to see. The root has no function.
/* exported flameRoot, boxKey */

// Names a box among its siblings, in a way that outlasts a new recording of the program.
function boxKey(named, isInlined) {
  if (!named.key) {
    let hash = 0x811c9dc5;
    const text = `${named.kind} ${named.name} ${named.object}`;
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x1000193);
    named.key = (hash >>> 0).toString(36);
  }
  return isInlined ? `${named.key}-` : named.key;
}

class Box {
  // `offset` is the weight of the siblings before it.
  constructor(tree, sums, parent, node, offset) {
    this.tree = tree;
    this.sums = sums;
    this.parent = parent;
    this.node = node;
    this.offset = offset;
    this.depth = parent ? parent.depth + 1 : 0;
    this.function = parent && tree.functions[tree.nodes.function[node]];
    this.isInlined = Boolean(parent && tree.nodes.isInlined[node]);
    this.found = [];
    this.least = Infinity;
  }

  // At least those that weigh `least`.
  children(least) {
    if (least < this.least) {
      this.found = this.find(least);
      this.least = least;
    }
    return this.found;
  }

  child(key) {
    const isWanted = box => boxKey(box.function, box.isInlined) === key;
    return this.children(this.weight / 4096).find(isWanted) || this.children(0).find(isWanted);
  }
}

class CalleeBox extends Box {
  constructor(tree, sums, parent, node, offset) {
    super(tree, sums, parent, node, offset);
    this.weight = parent ? sums.through[node] : sums.weight;
    this.samples = parent ? sums.throughSamples[node] : sums.samples;
  }

  find(least) {
    const {end, count} = this.tree.nodes;
    const last = this.parent ? end[this.node] : count;
    const found = [];
    for (let child = this.node + 1, offset = 0; child < last; child = end[child]) {
      const weight = this.sums.through[child];
      if (weight && weight >= least) {
        found.push(new CalleeBox(this.tree, this.sums, this, child, offset));
      }
      offset += weight;
    }
    return found;
  }
}

// Small typed arrays are slow to make.
function nodeArrays(count) {
  const Type = count > 256 ? Int32Array : Array;
  return {leaves: new Type(count), next: new Type(count)};
}

// From `first` to `end`, `leaves` are the nodes whose samples the box holds, and `next` their
// callers at the next level. Siblings share the two arrays.
class CallerBox extends Box {
  constructor(tree, sums, parent, node, offset, {leaves, next}, first) {
    super(tree, sums, parent, node, offset);
    this.weight = this.samples = 0;
    this.leaves = leaves;
    this.next = next;
    this.first = this.end = first;
  }

  add(leaf, next) {
    this.weight += this.sums.ended[leaf];
    this.samples += this.sums.endedSamples[leaf];
    if (next < 0) return;
    this.leaves[this.end] = leaf;
    this.next[this.end++] = next;
  }

  find(least) {
    const {tree, sums, leaves, next, first, end} = this;
    const {function: functionOf, parent} = tree.nodes;
    // By function, and left all zero for the next box.
    tree.scratch = tree.scratch || {
      weights: new Float64Array(tree.functions.length),
      counts: new Int32Array(tree.functions.length),
      places: new Int32Array(tree.functions.length),
    };
    const {weights, counts, places} = tree.scratch;
    const firsts = [];
    for (let i = first; i < end; i++) {
      const id = functionOf[next[i]];
      if (!counts[id]++) firsts.push(next[i]);
      weights[id] += sums.ended[leaves[i]];
    }
    const arrays = nodeArrays(end - first);
    let offset = 0;
    let used = 0;
    const found = firsts.filter(node => weights[functionOf[node]] >= least)
      .sort((a, b) => weights[functionOf[b]] - weights[functionOf[a]]).map((node, place) => {
        const box = new CallerBox(tree, sums, this, node, offset, arrays, used);
        used += counts[functionOf[node]];
        places[functionOf[node]] = place + 1;
        offset += weights[functionOf[node]];
        return box;
      });
    for (let i = first; i < end; i++) {
      const place = places[functionOf[next[i]]];
      if (place) found[place - 1].add(leaves[i], parent[next[i]]);
    }
    for (const node of firsts) {
      weights[functionOf[node]] = counts[functionOf[node]] = places[functionOf[node]] = 0;
    }
    return found;
  }
}

// `tree` has nodes and functions.
function flameRoot(tree, sums, isInverted) {
  if (!isInverted) return new CalleeBox(tree, sums, null, -1, 0);
  const root = new CallerBox(tree, sums, null, -1, 0, nodeArrays(tree.nodes.count), 0);
  for (let node = 0; node < tree.nodes.count; node++) {
    if (sums.endedSamples[node]) root.add(node, tree.nodes.real[node]);
  }
  return root;
}
