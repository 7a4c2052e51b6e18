// A log service in miniature, for the given number of seconds: it parses, indexes, renders and
// compresses. Node.js keeps frame pointers, so perf records whole call chains from it.
'use strict';
const crypto = require('crypto');
const querystring = require('querystring');
const util = require('util');
const vm = require('vm');
const zlib = require('zlib');

const plugin = [util.inspect, querystring.parse, URL, require('stream').Readable]
  .map((code) => `(${code})`).join(';\n');

function makeLog(batch) {
  return Array.from({ length: 1500 }, (_, line) => JSON.stringify({
    [`span${line}`]: Math.random() * batch,
    path: `/shop/${line % 97}?user=u${(line * 7919) % 1009}`,
  })).join('\n');
}

function serve(batch) {
  const log = makeLog(batch);
  const entries = log.split('\n').map((line) => JSON.parse(line));
  entries.sort((a, b) => a.path.localeCompare(b.path));
  const users = new Set(log.match(/user=u\d+/g));
  const page = util.inspect({ entries, users });
  new vm.Script(`${plugin} // ${batch}`);
  return crypto.createHash('sha256').update(zlib.gzipSync(log + page)).digest('hex');
}

const deadline = Date.now() + 1000 * Number(process.argv[2]);
for (let batch = 0; Date.now() < deadline; batch++) {
  serve(batch);
}
