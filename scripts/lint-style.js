// Checks style sheets: their syntax, each property's value, and that each variable is defined
// in a sheet of the same folder.
// usage: node lint-style.js FILE...
'use strict';

const fs = require('fs');
const path = require('path');
const css = require('css-tree');

function declarationsOf(sheet) {
  return css.findAll(sheet, ({type}) => type === 'Declaration');
}

function definedIn(folder) {
  return new Set(fs.readdirSync(folder).filter(name => name.endsWith('.css'))
    .flatMap(name => declarationsOf(css.parse(fs.readFileSync(path.join(folder, name), 'utf8'))))
    .map(({property}) => property));
}

function faultsOf(text, defined) {
  const faults = [];
  const sheet = css.parse(text, {
    positions: true,
    onParseError: ({line, message}) => faults.push([line, message]),
  });
  for (const {property, value, loc} of declarationsOf(sheet)) {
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
  const text = fs.readFileSync(file, 'utf8');
  for (const [line, message] of faultsOf(text, definedIn(path.dirname(file)))) {
    console.log(`${file}:${line}: ${message}`);
    process.exitCode = 1;
  }
}
