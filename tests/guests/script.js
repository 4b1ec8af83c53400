// Three functions of known names, hot enough for V8 to optimise, called from JavaScript and from
// V8's own sort.
'use strict';

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function compareKeys(a, b) {
  return a.key - b.key;
}

function sortRecords(count) {
  const records = [];
  for (let i = 0; i < count; i++) records.push({ key: (i * 7919) % count, text: `record ${i}` });
  return records.sort(compareKeys)[count >> 1].text;
}

console.log(fibonacci(Number(process.argv[2])), sortRecords(Number(process.argv[3])));
