// Contended cache lines, from the JSON of `c2c report`.
/* global byId, element, formatCount, formatShare, table */
/* exported showCacheLines */

const MOST_LINES = 100;
const MOST_ACCESSES = 200;
const FIELD_HUES = [28, 212, 130, 290, 52, 350];

function fieldName({variable, type, field, offset}) {
  const owner = variable || type;
  if (!owner || !field) return field || owner || `offset ${offset}`;
  return `${owner}${field.startsWith('[') ? '' : '.'}${field}`;
}

function swatch(fields, access) {
  const made = element('span', {className: 'swatch', title: fieldName(access)});
  const rank = fields.indexOf(fieldName(access));
  made.style.setProperty('--hue', FIELD_HUES[rank % FIELD_HUES.length]);
  return made;
}

// A cell for each byte, coloured by the field that it belongs to.
function byteMap(accesses, fields, lineSize) {
  return element('div', {className: 'bytes', role: 'img', ariaLabel: 'The bytes of the line'},
    ...Array.from({length: lineSize}, (_, byte) => {
      const access = accesses.find(({offset, size}) =>
        byte >= offset && byte < offset + (size || 1));
      const cell = access ? swatch(fields, access) : element('span', {});
      if (byte % (lineSize / 8) === 0) cell.dataset.offset = byte;
      return cell;
    }));
}

function accessCells(fields, access) {
  const {offset, comm, tid, symbol, file, line, reads, writes} = access;
  return [
    offset, reads, writes,
    element('span', {className: 'code'}, swatch(fields, access), fieldName(access)),
    `${comm || 'thread'}${tid === null ? '' : ` (${tid})`}`,
    element('span', {className: 'code'}, symbol || access.code_address),
    file ? `${file.split('/').pop()}:${line}` : '',
  ];
}

// As the terminal words it.
function verdictWords({verdict, one_sided: isOneSided}) {
  if (isOneSided) return 'sharing of unknown kind';
  return verdict === 'mixed' ? 'false and true sharing' : verdict.replace('-', ' ');
}

function lineDetails(contention, line, isOpen) {
  const fields = [...new Set(line.accesses.map(fieldName))];
  const share = formatShare(line.cost, contention.total_cost, 1);
  const target = line.line_count > 1 ? `${formatCount(line.line_count)} such lines` : 'it';
  const cost = contention.method === 'clock'
    ? `an estimated ${share} of the samples wait for ${target}`
    : `${share} of the contended loads (${formatCount(line.cost)})`;
  return element('details', {open: isOpen},
    element('summary', {}, element('span', {className: 'verdict'}, verdictWords(line)),
      element('b', {className: 'code'}, line.variable || line.type || ''),
      element('span', {className: 'code faint'}, line.address), element('span', {}, cost)),
    byteMap(line.accesses, fields, contention.line_size),
    table(['Offset', 'Reads', 'Writes', 'Field', 'Thread', 'Function', 'Source'],
      line.accesses.slice(0, MOST_ACCESSES).map(access => accessCells(fields, access))),
    element('p', {}, line.advice || ''));
}

function showCacheLines(contention) {
  const lines = contention ? contention.lines : [];
  byId('lines-card').hidden = !lines.length;
  byId('lines-method').textContent = contention?.method === 'clock'
    ? 'Estimated from clock samples' : 'Counted from hardware samples';
  byId('lines').append(...lines.slice(0, MOST_LINES).map((line, rank) =>
    lineDetails(contention, line, rank === 0)));
}
