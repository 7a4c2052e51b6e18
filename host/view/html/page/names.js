// Searching names, and cutting long ones so that they still differ.
/* exported parseSearch, cutText, Abbreviations */

const LONGEST_PLAIN_NAME = 32;
const MOST_HINTS = 2;

// For text or a /regular expression/: {pattern}, {error}, or {} for no search. Neither minds case.
function parseSearch(text) {
  if (!text) return {};
  const expression = /^\/(.+)\/i?$/.exec(text);
  try {
    const source = expression ? expression[1] : text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    return {pattern: new RegExp(source, 'i')};
  } catch (error) {
    return {error: `Bad regular expression: ${error.message.split(': ').pop().toLowerCase()}`};
  }
}

// The end of a long name says most, so the cut falls near its start.
function cutText(text, letters) {
  if (text.length <= letters) return text;
  const isPlain = text.length <= LONGEST_PLAIN_NAME && !text.endsWith('›');
  if (letters < 12 || isPlain) return `${text.slice(0, Math.max(letters - 1, 1))}…`;
  const head = Math.floor(letters / 4);
  return `${text.slice(0, head)}…${text.slice(head + 1 - letters)}`;
}

// Without what stands in a template's brackets or a list of parameters.
function outline(name) {
  let depth = 0;
  let kept = '';
  for (const [token] of name.matchAll(/operator ?(?:\(\)|[-<>=]+)|->|\(\)|\(\*\w+\)|\w+|./g)) {
    if (depth && (token === '>' || token === ')')) depth--;
    if (!depth) kept += token;
    if ((token === '<' || token === '(') && !depth++) kept += '…';
  }
  return kept;
}

// For each name of a group with one outline, a few of the words that the others lack.
function hintsOf(names) {
  const wordsOf = names.map(name => [...new Set(name.match(/\w+/g))]);
  const uses = new Map();
  for (const word of wordsOf.flat()) uses.set(word, (uses.get(word) || 0) + 1);
  const taken = new Map();
  return wordsOf.map(words => {
    const hint = words.filter(word => uses.get(word) < names.length)
      .sort((a, b) => uses.get(a) - uses.get(b)).slice(0, MOST_HINTS).join(' ');
    taken.set(hint, (taken.get(hint) || 0) + 1);
    return hint && taken.get(hint) === 1 ? hint : `${hint} #${taken.get(hint)}`.trim();
  });
}

class Abbreviations {
  constructor(functions) {
    const groups = new Map();
    for (const {name} of functions) {
      if (name.length <= LONGEST_PLAIN_NAME || !/[<(]/.test(name) || name[0] === '<') continue;
      const short = outline(name);
      if (!groups.has(short)) groups.set(short, new Set());
      groups.get(short).add(name);
    }
    this.short = new Map();
    groups.forEach((group, short) => {
      const names = [...group];
      const hints = names.length > 1 && hintsOf(names);
      names.forEach((name, i) => this.short.set(name, hints ? `${short} ‹${hints[i]}›` : short));
    });
  }

  fit(name, letters) {
    return name.length <= letters ? name : cutText(this.short.get(name) || name, letters);
  }
}
