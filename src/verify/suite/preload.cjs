// @ts-check
// Loaded into every node process of a test run. Jest and Vitest take a reporter only as an
// argument, and this is the one place that reaches them behind any script or package manager.
"use strict";

const path = require("node:path");

const folder = process.env.NIGHTCREW_REPORTS;
const program = path.parse(process.argv[1] ?? "").name;

if (folder && (program === "jest" || program === "vitest")) {
  const report = path.join(folder, `${program}-${require("node:crypto").randomUUID()}.json`);
  const flags =
    program === "jest"
      ? ["--json", `--outputFile=${report}`]
      : ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`];
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
  // A runner that the tests themselves start is not part of the suite.
  delete process.env.NIGHTCREW_REPORTS;
}
