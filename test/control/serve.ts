import { onTestFinished } from 'vitest';
import type { Observer } from '../../src/control/api.ts';
import { connect } from '../../src/control/client.ts';
import { startControlServer } from '../../src/control/server.ts';
import { EventBus } from '../../src/events/bus.ts';
import { makeProject } from '../support/fixtures.ts';
import { FakeDrain, settings } from './fake-drain.ts';

/** The real control server on a fake drain, at the project's default socket. */
export async function serveFake({
  project = makeProject(),
  config = settings(),
  drain = new FakeDrain(),
  bus = new EventBus(),
  observer = undefined as Observer | undefined,
} = {}) {
  const socketPath = project.path('.atari/atari.sock');
  const server = await startControlServer({ socketPath, drain, bus, config, root: project.root, observer });
  onTestFinished(() => server.close());
  return { project, socketPath, server, drain, bus, client: connect(socketPath) };
}
