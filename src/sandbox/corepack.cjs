// Preloaded into Node in a project that may use Corepack. Corepack 0.34 answers HTTPS_PROXY with an agent of its own,
// which the fetch of Node 26 rejects. Without that agent, fetch uses the proxy by itself.
const { existsSync, realpathSync } = require('node:fs');

const [, program = ''] = process.argv;
if (
  existsSync(program) &&
  realpathSync(program).includes('/corepack/') &&
  process.allowedNodeEnvironmentFlags.has('--use-env-proxy')
) {
  const { fetch } = globalThis;
  globalThis.fetch = (input, options) => fetch(input, Object.assign({}, options, { dispatcher: undefined }));
}
