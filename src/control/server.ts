import { createServer } from 'node:http';
import type { EventBus } from '../events/bus.ts';
import { EventFeed } from './event-feed.ts';
import { serve } from './http.ts';
import { listenPrivately } from './listen.ts';
import { controlRoutes, type ControlTarget } from './routes.ts';

/** How long clients get to read their last answer. A frozen one must not hold up the exit. */
const CLOSE_GRACE_MS = 200;

export interface ControlServer {
  close(): Promise<void>;
}

/** Serves the control API. Clients get the events from this call on, so make it before the drain starts. */
export async function startControlServer(
  options: ControlTarget & { socketPath: string; bus: EventBus },
): Promise<ControlServer> {
  const feed = new EventFeed();
  const routes = controlRoutes(options, feed);
  // Without a check for stalled requests there is no timer, and an idle daemon never wakes for this server.
  const server = createServer({ connectionsCheckingInterval: 2 ** 31 - 1 }, (request, response) => {
    void serve(routes, request, response);
  });
  const removeSocket = await listenPrivately(server, options.socketPath, options.root);
  // Out of file descriptors, one connection fails; the drain goes on.
  server.on('error', () => {});
  const unsubscribe = options.bus.subscribe((event) => feed.publish(event));
  return {
    close: async () => {
      unsubscribe();
      await removeSocket();
      feed.end();
      const timer = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}
