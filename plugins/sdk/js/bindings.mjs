// Makes the bindings that componentize-js writes cheaper, before they are built in.
// The engine only interprets, and each page of memory that a run writes must be saved.
// Usage: node --import ./bindings.mjs JCO componentize ...

import { realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";

const REPLACEMENTS = [
  // A log that is off, and finalizers that the engine never runs.
  [/^ *_debugLog\([\s\S]*?\);$/gm, ""],
  [/^ *finalizationRegistry_\S+\.(un)?register\(.*\);$/gm, ""],
  [/Object\.defineProperty\((\w+), (symbolRscHandle), \{.* value: (\w+)\}\)/g, "$1[$2] = $3"],
  [/new (\w+Array)\(\$memory\.buffer\.slice\(\w+, \w+ \+ (\w+) .*\)\)/g, "$2 ? $& : new $1(0)"],
  // A view of memory stays valid as memory grows, so it is renewed only when given a new address.
  [/dataView\(\$memory\)/g, "dv"],
  [/[ =]\$(import_[\w$]+|realloc)\(.*\);$|^async function export_run\(.*\{$/gm, "$& renewView();"],
];

/** Of two functions with one name, the later counts. Theirs measures a string in a loop. */
const FUNCTIONS = `
let viewed;
function renewView() {
  if (viewed !== $memory.buffer) dv = new DataView(viewed = $memory.buffer);
}

function _utf8AllocateAndEncode(text) {
  if (typeof text !== "string") throw new TypeError("expected a string, received [" + typeof text + "]");
  if (text === "") return { ptr: 1, len: 0 };
  const bytes = TEXT_ENCODER_UTF8.encode(text);
  const ptr = $realloc(0, 0, 1, bytes.length);
  renewView();
  new Uint8Array(viewed).set(bytes, ptr);
  return { ptr, len: bytes.length };
}

// What a run allocates then lies together, and not in gaps all over the heap.
function fillGaps() {
  for (let size = 4096; size > 0; size -= 8) {
    let [before, last] = [0, $realloc(0, 0, 8, size)];
    while (last < before || last - before > size + 24) [before, last] = [last, $realloc(0, 0, 8, size)];
    $dealloc(last);
    $dealloc(before);
  }
}

function zeros() {
  const address = $realloc(0, 0, 8, 128);
  new Uint8Array($memory.buffer, address, 128).fill(0);
  return address;
}`;

/**
 * Runs runtime/rehearsal.ts in the step's place, with a host that answers every call with zeros.
 * The engine binds exports after its last collection, which would undo most of this.
 */
const rehearsal = (hostFunctions) => `
const bindRealExports = bindExports;
bindExports = (name) => {
  const real = [${hostFunctions}];
  [${hostFunctions}] = real.map(() => zeros);
  run = contentGlobal.hibernalRehearsal;
  delete contentGlobal.hibernalRehearsal;
  const input = _utf8AllocateAndEncode("{}");
  export_run(input.ptr, input.len, zeros());
  [${hostFunctions}] = real;
  bindRealExports(name);
  fillGaps();
};`;

function cheaper(bindings) {
  const hostFunctions = bindings.match(/^let \[\$memory, \$realloc, \$dealloc, (.*)\] = /m)[1];
  const replaced = REPLACEMENTS.reduce((code, [pattern, replacement]) => {
    if (code.search(pattern) < 0) throw new Error(`the bindings have nothing like ${pattern}`);
    return code.replace(pattern, replacement);
  }, bindings);
  return replaced + FUNCTIONS + rehearsal(hostFunctions);
}

const jco = pathToFileURL(realpathSync(process.argv[1]));
const { splicer } = await import(
  new URL("../../componentize-js/lib/spidermonkey-embedding-splicer.js", jco)
);
const { spliceBindings } = splicer;
splicer.spliceBindings = (...inputs) => {
  const spliced = spliceBindings(...inputs);
  return { ...spliced, jsBindings: cheaper(spliced.jsBindings) };
};
