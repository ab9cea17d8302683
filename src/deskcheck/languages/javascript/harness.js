// Makes one call. `languages/native/running.py` gives the protocol.
"use strict";
const fs = require("fs");
const vm = require("vm");

const { readFileSync, writeFileSync } = fs;
const { code, entry, calls } = JSON.parse(readFileSync("program.json", "utf8"));
const { stringify } = JSON;
const { reallyExit } = process;
const MOST_STEPS = 200000;
const taken = new Set();
let steps = 0;
let phase = "load";

function report(kind, names, line, text) {
  const head = [kind, names, phase, line, [steps, ...taken].join(" ")];
  writeFileSync("result", head.join("\t") + "\n" + text);
}

function end(...fields) {
  report(...fields);
  reallyExit(0);
}

function unwritable(what) {
  end("excluded", "value has no stable text", "", `it holds ${what}`);
}

function written(value, within) {
  if (typeof value === "string") return stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function" || typeof value === "symbol") unwritable(`a ${typeof value}`);
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (within.includes(value)) unwritable("itself");
  const inner = [...within, value];
  const each = (members) => Array.from(members, (member) => written(member, inner)).join(", ");
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${each(value)}]`;
  if (value instanceof Map) return `new Map([${each(value)}])`;
  if (value instanceof Set) return `new Set([${each(value)}])`;
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind !== "Object") unwritable(`an object of type ${kind}`);
  const name = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  const fields = Object.keys(value).map((key) => `${stringify(key)}: ${written(value[key], inner)}`);
  return `${name === "Object" ? "" : name + " "}{${fields.join(", ")}}`;
}

function failed(error) {
  if (!(error instanceof Error)) end("excluded", "it throws something that has no class", "", typeof error);
  const message = String(error.message);
  if (/Maximum call stack/.test(message)) end("excluded", "stack limit", "", message);
  if (/allocation failed|Invalid string length/.test(message)) end("excluded", "memory limit", "", message);
  if (error.code === "MODULE_NOT_FOUND") end("excluded", "the sandbox lacks a module", "", message);
  if (error.syscall) end("excluded", "does what the sandbox forbids", "", message);
  const classes = [];
  for (let of = Object.getPrototypeOf(error); of !== Object.prototype; of = Object.getPrototypeOf(of)) {
    classes.push(of.constructor.name);
  }
  end("raises", classes.join(","), /program\.js:(\d+)/.exec(error.stack)?.[1] ?? "", message);
}

// The sandbox has no /dev/stdin, and a program has no business with other files.
fs.readFileSync = (path, ...rest) => readFileSync(path === "/dev/stdin" ? 0 : path, ...rest);
const module_ = { exports: {} };
const require_ = (name) => require(name);
require_.main = entry === null ? module_ : undefined;
Object.assign(globalThis, { require: require_, module: module_, exports: module_.exports });
globalThis.deskcheckStep = (number) => {
  taken.add(number);
  if (++steps > MOST_STEPS) end("excluded", "step limit", "", "");
};
process.on("uncaughtException", failed);

const program = new vm.Script(code, { filename: "program.js" });
if (entry === null) {
  phase = "call";
  process.on("exit", () => report("value", "", "", ""));
  program.runInThisContext();
} else {
  const source = calls[parseInt(readFileSync(0, "utf8"))];
  program.runInThisContext();
  vm.runInThisContext(entry);
  phase = "arguments";
  globalThis.deskcheckArguments = vm.runInThisContext(`[${source}\n]`);
  phase = "call";
  const result = vm.runInThisContext(`${entry}(...deskcheckArguments)`);
  const returned = (value) => end("value", "", "", written(value, []));
  if (result instanceof Promise) result.then(returned, failed);
  else returned(result);
}
