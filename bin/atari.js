#!/usr/bin/env node
// An older Node must be able to parse this file, in order to say that it is too old.
const NEEDED = 26;

if (Number.parseInt(process.versions.node, 10) >= NEEDED) {
  require('./launch.js');
} else {
  process.stderr.write(
    `atari: Node.js ${NEEDED} or later is needed, and ${process.execPath} is ${process.version}. ` +
      'Get it from https://nodejs.org, or with your version manager.\n',
  );
  process.exitCode = 2;
}
