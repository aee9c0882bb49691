// @ts-check
// Loaded into every node process of a test run. These runners take a reporter only as an
// argument, and this is the one place that reaches them behind any script or package manager.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {{ bail(on: boolean): void, suites: Suite[] }} Suite
 * @typedef {{ file?: string, title: string, titlePath(): string[] }} Test
 */

/** @param {...string} flags */
function addFlags(...flags) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
  // A runner that the tests themselves start is not part of the suite.
  delete process.env.NIGHTCREW_REPORTS;
}

/** @param {Suite} suite */
function goOnAfterFailures(suite) {
  suite.bail(false);
  suite.suites.forEach(goOnAfterFailures);
}

/**
 * Mocha takes only one reporter, which stays the project's. Its events are written in Jest's form.
 * @param {string} script
 * @param {string} report
 */
function watchMocha(script, report) {
  const { prototype } = require("node:module").createRequire(script)("mocha").Runner;
  const statuses = new Map([["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]);
  /** @type {object[]} */
  const testResults = [];
  const emit = prototype.emit;
  /** @type {object | undefined} */
  let first;
  /**
   * @this {{ suite: Suite }}
   * @param {string} event
   * @param {[Test, Error?]} details
   */
  prototype.emit = function (event, ...details) {
    const [test, error] = details;
    const status = statuses.get(event);
    if (event === "start" && !first) {
      first = this;
      delete process.env.NIGHTCREW_REPORTS;
      goOnAfterFailures(this.suite);
    } else if (this === first && status) {
      const failureMessages = error ? [error.stack ?? String(error)] : [];
      const result = { ancestorTitles: test.titlePath().slice(0, -1), title: test.title, status, failureMessages };
      testResults.push({ name: test.file ?? "", status, assertionResults: [result] });
    } else if (this === first && event === "end") {
      fs.writeFileSync(report, JSON.stringify({ testResults }));
    }
    return emit.call(this, event, ...details);
  };
}

const folder = process.env.NIGHTCREW_REPORTS;
const started = process.argv[1] ?? "";

if (folder && fs.existsSync(started)) {
  const script = fs.realpathSync(started);
  const program = path.parse(started).name;
  const report = path.join(folder, `${require("node:crypto").randomUUID()}.json`);
  if (program === "jest") {
    addFlags("--json", `--outputFile=${report}`);
  } else if (program === "vitest") {
    addFlags("--reporter=default", "--reporter=json", `--outputFile.json=${report}`);
  } else if (/\/node_modules\/ava\/(entrypoints\/)?cli\.m?js$/.test(script)) {
    addFlags("--tap");
  } else if (/\/node_modules\/mocha\/(bin|lib\/cli)\//.test(script)) {
    watchMocha(script, report);
  }
}
