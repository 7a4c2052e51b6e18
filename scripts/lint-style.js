// Checks style sheets: their syntax, each property's value, and that each variable is defined.
// usage: node lint-style.js FILE...
'use strict';

const fs = require('fs');
const css = require('css-tree');

function faultsOf(text) {
  const faults = [];
  const sheet = css.parse(text, {
    positions: true,
    onParseError: ({line, message}) => faults.push([line, message]),
  });
  const declarations = css.findAll(sheet, ({type}) => type === 'Declaration');
  const defined = new Set(declarations.map(({property}) => property));
  for (const {property, value, loc} of declarations) {
    if (property.startsWith('--')) continue;
    const variables = css.findAll(value, ({type, name}) => type === 'Function' && name === 'var');
    for (const {name} of variables.map(({children}) => children.first)) {
      if (!defined.has(name)) faults.push([loc.start.line, `${name} is not defined`]);
    }
    // A value with variables has no one type to check.
    const error = variables.length ? css.lexer.checkPropertyName(property)
      : css.lexer.matchProperty(property, value).error;
    if (error) faults.push([loc.start.line, error.message]);
  }
  return faults;
}

for (const file of process.argv.slice(2)) {
  for (const [line, message] of faultsOf(fs.readFileSync(file, 'utf8'))) {
    console.log(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  }
}
