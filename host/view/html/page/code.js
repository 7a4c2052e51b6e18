// The chosen function's own samples, by source line and by instruction.
/* global List, amountCells, amountColumns, byId, cell, element, formatCount, formatPlural,
   lowerBound, remembering, unpack, unpackIds */
/* exported CodeView */

// As in code_data.c.
const CONTEXT_LINES = 3;

function baseName(path) {
  return path.slice(path.lastIndexOf('/') + 1);
}

function heaviestIndex(rows) {
  let best = -1;
  rows.forEach(({samples, weight}, i) => {
    if (samples && (best < 0 || weight > rows[best].weight)) best = i;
  });
  return best;
}

class CodeView {
  constructor(profile, address) {
    this.profile = profile;
    this.listings = unpackIds(profile.listings, 'function', 'first', 'address', 'note');
    this.code = unpackIds(profile.instructions, 'text', 'callee', 'inlined', 'file?', 'line',
      'isTarget');
    this.code.offset = unpack(profile.instructions, 'offset');
    this.files = profile.source_files.map(file => ({...file, lines: new Map(file.lines)}));
    const choose = ({place}, gesture) => place && address.change({line: place}, gesture);
    const common = {
      onOpen: choose,
      rowClass: ({place, isHeading}) =>
        (isHeading ? 'heading' : place && place === this.place ? 'marked' : ''),
    };
    this.lineList = new List(byId('source'),
      {...common, cells: row => this.lineCells(row), onMove: row => choose(row, 'line')});
    this.codeList = new List(byId('instructions'),
      {...common, cells: row => this.instructionCells(row)});
    this.gather = remembering((sums, named) => this.gatherRows(sums, named));
    this.show = remembering((sums, named, place) => this.draw(sums, named, place));
  }

  // The totals of the instructions that the function ran itself, or as an inlined copy.
  sumInstructions(sums, named) {
    const {sites, nodes} = this.profile;
    const totals = new Map();
    for (let site = 0; named && site < sites.count; site++) {
      if (!sums.siteSamples[site]) continue;
      let node = sites.node[site];
      const real = nodes.real[node];
      while (node !== real && nodes.function[node] !== named.id) node = nodes.parent[node];
      if (nodes.function[node] !== named.id) continue;
      const index = sites.instruction[site];
      if (!totals.has(index)) totals.set(index, {weight: 0, samples: 0});
      totals.get(index).weight += sums.siteWeight[site];
      totals.get(index).samples += sums.siteSamples[site];
    }
    return totals;
  }

  instructionRow(index, listing, total) {
    const {file, line} = this.code;
    const place = file[index] < 0 ? '' : `${baseName(this.files[file[index]].path)}:${line[index]}`;
    return {index, listing, place, weight: 0, samples: 0, ...total};
  }

  // Of a function that only holds an inlined copy, these are the copy's sampled instructions.
  instructionRows(named, totals, notes) {
    const {listings, profile} = this;
    const used = new Set();
    for (const index of totals.keys()) used.add(lowerBound(listings.first, index + 1) - 1);
    const rows = [];
    for (const listing of [...used].sort((a, b) => a - b)) {
      const isOwn = listings.function[listing] === named.id;
      if (!isOwn) {
        const holder = profile.functions[listings.function[listing]].name;
        rows.push({isHeading: true, title: `Inlined in ${holder}`});
      }
      notes.add(profile.texts[listings.note[listing]]);
      const end = listings.first[listing + 1] ?? this.code.count;
      for (let index = listings.first[listing]; index < end; index++) {
        if (isOwn || totals.has(index)) {
          rows.push(this.instructionRow(index, listing, totals.get(index)));
        }
      }
    }
    return rows;
  }

  // By file, the heaviest first. Where the text is there, the lines around are shown too.
  lineRows(instructions, notes) {
    const byFile = new Map();
    for (const {index, place, weight, samples} of instructions.filter(row => row.place)) {
      const [file, number] = [this.files[this.code.file[index]], this.code.line[index]];
      if (!byFile.has(file)) byFile.set(file, {file, lines: new Map(), weight: 0});
      const {lines} = byFile.get(file);
      const line = lines.get(number) || {weight: 0, samples: 0};
      lines.set(number, {place, weight: line.weight + weight, samples: line.samples + samples});
      byFile.get(file).weight += weight;
    }
    return [...byFile.values()].sort((a, b) => b.weight - a.weight).flatMap(({file, lines}) => {
      if (file.note) notes.add(`${baseName(file.path)}: ${file.note}`);
      const numbers = new Set(lines.keys());
      for (const number of lines.keys()) {
        for (let near = number - CONTEXT_LINES; near <= number + CONTEXT_LINES; near++) {
          if (file.lines.has(near)) numbers.add(near);
        }
      }
      const heading = {isHeading: true, title: baseName(file.path), detail: file.path};
      return [heading, ...[...numbers].sort((a, b) => a - b).map(
        number => ({number, text: file.lines.get(number), ...lines.get(number),
          followsGap: file.lines.size > 0 && !numbers.has(number - 1)}))];
    });
  }

  gatherRows(sums, named) {
    const totals = this.sumInstructions(sums, named);
    const notes = new Set();
    const instructions = this.instructionRows(named, totals, notes);
    const lines = this.lineRows(instructions, notes);
    if (lines.length && !this.profile.with_source) {
      notes.add('The sources are not in this file: export it with --with-source to add them.');
    }
    if (named && !totals.size) notes.add('No sample fell in this function itself.');
    const sum = member => [...totals.values()].reduce((all, total) => all + total[member], 0);
    return {instructions, lines, notes, weight: sum('weight'), samples: sum('samples')};
  }

  costCells({weight, samples}) {
    if (!samples) return this.costColumns.map(column => cell(`${column.className} blank`, ''));
    return [...amountCells(this.sums, weight, this.rows.weight),
      cell('samples', formatCount(samples))];
  }

  headingCells({title, detail}, list) {
    return list.columns.map(({className}) =>
      (className === 'text' ? cell('text', title, detail) : cell(`${className} blank`, '')));
  }

  lineCells(row) {
    if (row.isHeading) return this.headingCells(row, this.lineList);
    return [...this.costCells(row), cell(`line code${row.followsGap ? ' gap' : ''}`, row.number),
      cell('text code', row.text || '', (row.text || '').trim())];
  }

  instructionCells(row) {
    if (row.isHeading) return this.headingCells(row, this.codeList);
    const {texts} = this.profile;
    const {offset, text, callee, inlined, isTarget} = this.code;
    const {index, listing, place} = row;
    const address = BigInt(texts[this.listings.address[listing]]) + BigInt(offset[index]);
    const words = texts[text[index]].replace(/^\S+ /, mnemonic => mnemonic.padEnd(8)) +
      (callee[index] ? ` <${texts[callee[index]]}>` : '');
    const origin = inlined[index] ? `${place}, inlined ${texts[inlined[index]]}` : place;
    const digits = address.toString(16);
    return [...this.costCells(row),
      cell(`address code${isTarget[index] ? '' : ' faint'}`, digits.slice(-8), digits),
      cell('text code', words, words), cell('place faint', place, origin)];
  }

  draw(sums, named, wantedPlace) {
    const rows = this.rows = this.gather(sums, named);
    const {instructions, lines} = rows;
    this.sums = sums;
    this.costColumns = [...amountColumns(sums, 'Share'), {title: 'Samples', className: 'samples'}];
    const wanted = lines.findIndex(({place}) => place && place === wantedPlace);
    const line = wanted < 0 ? heaviestIndex(lines) : wanted;
    this.place = lines[line]?.place;
    const {text, offset} = this.code;
    const hasCode = instructions.some(({index}) => text[index] || offset[index]);
    const name = named && this.profile.abbreviations.heading(named.name);
    byId('code-title').textContent =
      named ? `${formatPlural(rows.samples, 'sample')} in ${name}` : '';
    byId('code-notes').replaceChildren(
      ...[...rows.notes].filter(Boolean).map(note => element('li', {}, note)));
    byId('source').hidden = !lines.length;
    byId('instructions').hidden = !hasCode;
    this.lineList.setColumns([...this.costColumns, {title: 'Line', className: 'line'},
      {title: 'Source', className: 'text'}]);
    this.codeList.setColumns([...this.costColumns, {title: 'Address', className: 'address'},
      {title: 'Instruction', className: 'text'}, {title: 'Line', className: 'place'}]);
    this.lineList.show(lines, line);
    const onLine = instructions.map(row => (row.place === this.place || !this.place ? row : {}));
    const hottest = heaviestIndex(onLine);
    this.codeList.show(instructions, hottest < 0 ? onLine.findIndex(row => row.place) : hottest);
  }
}
