// Numbers as text.
/* exported formatCount, formatPlural, formatShare, formatTime, formatBytes, formatAmount,
   formatDoubts, formatExact, formatPeriod, formatSeconds, parseSeconds, parseTime */

const GROUPED = new Intl.NumberFormat('en-US');
const TIME_UNITS = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']];
const BYTE_UNITS = [[1e12, 'TB'], [1e9, 'GB'], [1e6, 'MB'], [1e3, 'kB'], [1, 'B']];
const COUNT_UNITS = [[1e12, 'T'], [1e9, 'G'], [1e6, 'M']];

function formatCount(count) {
  return GROUPED.format(count);
}

function formatPlural(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

function formatShare(part, whole, digits = 2) {
  return `${(whole ? 100 * part / whole : 0).toFixed(digits)}%`;
}

// `like` is the value that chooses the unit.
function formatScaled(value, units, digits = 4, like = Number(value.toPrecision(digits))) {
  const [size, unit] = units.find(([least]) => like >= least) || units[units.length - 1];
  return `${Number((value / size).toPrecision(digits))} ${unit}`;
}

function formatTime(nanoseconds, digits, like) {
  return formatScaled(nanoseconds, TIME_UNITS, digits, like);
}

function formatBytes(bytes) {
  return formatScaled(bytes, BYTE_UNITS);
}

// A sum of an event's periods, short enough for a column.
function formatAmount(period, event) {
  if (event.unit_ns) return formatTime(period * event.unit_ns);
  if (event.is_bytes) return formatBytes(period);
  return period < 1e7 ? formatCount(period) : formatScaled(period, COUNT_UNITS);
}

// The heap's events may be scaled up from some allocations, or depend on lost records.
function formatDoubts({is_estimate: isEstimate, is_uncertain: isUncertain}) {
  return `${isEstimate ? ' (an estimate)' : ''}${isUncertain ? ' (uncertain)' : ''}`;
}

function formatExact(period, event) {
  if (event.unit_ns) return `${formatCount(period * event.unit_ns)} ns`;
  return formatPlural(period, event.is_bytes ? 'byte' : event.is_of_heap ? 'call' : 'event');
}

function formatPeriod(period, event) {
  return event.unit_ns || event.is_bytes ? formatAmount(period, event) : formatExact(period, event);
}

// A time of the page, which counts from `start`, in the recording's seconds as --time takes them.
function formatSeconds(start, time) {
  const digits = String(start + BigInt(Math.round(time))).padStart(10, '0');
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0+$/, '');
}

// The reverse, or NaN.
function parseSeconds(start, text) {
  const match = /^(?=\.?\d)(\d*)(?:\.(\d{0,9}))?$/.exec(text);
  return match ? Number(BigInt(match[1] + (match[2] || '').padEnd(9, '0')) - start) : NaN;
}

// Nanoseconds from text such as "2.5ms", or NaN.
function parseTime(text) {
  const match = /^(\d+\.?\d*|\.\d+) ?(s|ms|us|µs|ns)$/.exec(text);
  if (!match) return NaN;
  const [size] = TIME_UNITS.find(([, unit]) => unit === match[2].replace('u', 'µ'));
  return Math.round(match[1] * size);
}
