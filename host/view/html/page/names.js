// Searching names, and cutting long ones so that they still differ.
/* exported parseSearch, cutText, Abbreviations */

const LONGEST_PLAIN_NAME = 32;
const LONGEST_HEADING = 80;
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

function cutText(text, letters) {
  return text.length <= letters ? text : `${text.slice(0, Math.max(letters - 1, 1))}…`;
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

// For each name of a group with one outline, a few words that others have less often or not at all.
function hintsOf(names) {
  const usesOf = names.map(name => {
    const counts = new Map();
    return (name.match(/\w+/g) || []).map(word => {
      counts.set(word, (counts.get(word) || 0) + 1);
      return {word, key: `${word} ${counts.get(word)}`};
    });
  });
  const holders = new Map();
  for (const {key} of usesOf.flat()) holders.set(key, (holders.get(key) || 0) + 1);
  const taken = new Map();
  return usesOf.map(uses => {
    const rare = uses.filter(({key}) => holders.get(key) < names.length)
      .sort((a, b) => holders.get(a.key) - holders.get(b.key));
    const hint = [...new Set(rare.map(({word}) => word))].slice(0, MOST_HINTS).join(' ');
    taken.set(hint, (taken.get(hint) || 0) + 1);
    return hint && taken.get(hint) === 1 ? hint : `${hint} #${taken.get(hint)}`.trim();
  });
}

class Abbreviations {
  constructor(functions) {
    const groups = new Map();
    for (const {name} of functions) {
      if (name.length <= LONGEST_PLAIN_NAME || !/[<(]/.test(name)) continue;
      const short = outline(name);
      if (!groups.has(short)) groups.set(short, new Set());
      groups.get(short).add(name);
    }
    this.outlines = new Map();
    groups.forEach((group, short) => {
      const names = [...group];
      const hints = names.length > 1 && hintsOf(names);
      names.forEach((name, i) => this.outlines.set(name, [short, hints ? ` ‹${hints[i]}›` : '']));
    });
  }

  heading(name) {
    return this.fit(name, LONGEST_HEADING);
  }

  // What goes first is in brackets, then the qualifiers, then the hint, and last the name's end.
  fit(name, letters) {
    if (name.length <= letters) return name;
    const [short, hint] = this.outlines.get(name) || [name, ''];
    const parts = short.split('::');
    const bare = parts[parts.length - 1].replace(/<…>|\(…?\)/g, '') || short;
    const forms = [...parts.map((_, i) => (i ? '…' : '') + parts.slice(i).join('::')), bare];
    const form = forms.find(text => text.length + hint.length <= letters);
    if (form) return form + hint;
    if (hint && bare.length + 6 <= letters) return cutText(bare + hint, letters);
    // Long names without qualifiers, as of C and Go, tend to differ at their ends.
    const head = Math.floor(letters / 3);
    const keepsEnd = bare.length > Math.max(letters, LONGEST_PLAIN_NAME) && letters >= 12;
    return keepsEnd ? `${bare.slice(0, head)}…${bare.slice(head + 1 - letters)}`
      : cutText(bare, letters);
  }
}
