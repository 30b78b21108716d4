import * as z from 'zod';
import type { Config } from '../config/schema.ts';
import type { DrainHandle } from '../drain/handle.ts';
import { UsageError } from '../support/errors.ts';
import type { BeadNode, Observer, UiSettings } from './api.ts';
import { type EventFeed, openStream, sseFrame } from './event-feed.ts';
import { type RouteCall, NotFoundError, type Routes } from './http.ts';

export interface ControlTarget {
  drain: DrainHandle;
  config: Config;
  root: string;
  observer?: Observer;
}

export function controlRoutes({ drain, config, root, observer: given }: ControlTarget, feed: EventFeed): Routes {
  const observer = config.observer.enabled ? given : undefined;
  const requireObserver = (): Observer => {
    if (observer === undefined) throw new UsageError('The observer is off. Set observer.enabled to true and restart.');
    return observer;
  };
  const thenStatus = (act: (call: RouteCall) => void) => (call: RouteCall) => {
    act(call);
    return drain.status();
  };
  return {
    'GET /status': () => drain.status(),
    'GET /settings': (): UiSettings => ({
      root,
      observer: { ...config.observer, enabled: observer !== undefined },
      graph: config.graph,
    }),
    'GET /graph': graphRoute(drain),
    'GET /bead': async ({ input }) => {
      const { id } = input(z.strictObject({ id: z.string() }));
      const report = await drain.report(id);
      if (report === undefined) throw new NotFoundError(`There is no bead ${id}.`);
      return report;
    },
    ...beadRoutes(drain),
    'GET /events': ({ input, response }) => {
      feed.add(response, input(z.strictObject({ backlog: z.coerce.number().int().min(0).optional() })).backlog);
    },
    'POST /pause': thenStatus(() => drain.pause()),
    'POST /resume': thenStatus(() => drain.resume()),
    'POST /stop': thenStatus(({ input }) => {
      drain.stop(input(z.strictObject({ force: z.boolean().default(false) })).force);
    }),
    'POST /retry': async ({ input }) => ({
      ids: await drain.retry(input(z.strictObject({ id: z.string().min(1).optional() })).id),
    }),
    'GET /inbox': async () => ({ items: await drain.inbox() }),
    'POST /tell': ({ input }) => {
      const { id, text } = input(z.strictObject({ id: z.string(), text: z.string() }));
      return drain.tell(id, text);
    },
    'POST /approve': ({ input }) => {
      const { id, head } = input(z.strictObject({ id: z.string(), head: z.string().optional() }));
      return drain.approve(id, head);
    },
    'POST /undo': ({ input }) => drain.undo(input(z.strictObject({ id: z.string() })).id),
    'GET /observer': () => requireObserver().conversation(),
    'POST /observer': (call) => streamAnswer(requireObserver(), call),
  };
}

function beadRoutes(drain: DrainHandle): Routes {
  const Id = z.strictObject({ id: z.string() });
  const Priority = z.number().int().min(0).max(4);
  return {
    'GET /bead/diff': ({ input }) => drain.beads.diff(input(Id).id),
    'GET /bead/transcript': ({ input }) => {
      const { id, from } = input(Id.extend({ from: z.coerce.number().int().min(0).default(0) }));
      return drain.beads.transcript(id, from);
    },
    'POST /bead/stop': ({ input }) => drain.beads.stop(input(Id).id),
    'POST /bead/priority': ({ input }) => {
      const { id, priority } = input(Id.extend({ priority: Priority }));
      return drain.beads.prioritise(id, priority);
    },
    'POST /bead': ({ input }) => {
      const optional = {
        description: z.string().optional(),
        priority: Priority.optional(),
        parent: z.string().optional(),
      };
      return drain.beads.add(input(z.strictObject({ title: z.string(), ...optional })));
    },
  };
}

/** A large graph takes milliseconds to send, so a client that has the current one is told so instead. */
function graphRoute(drain: DrainHandle): Routes[string] {
  let latest: readonly BeadNode[] | undefined;
  let version = 0;
  return ({ request, response }) => {
    const graph = drain.graph();
    if (graph !== latest) version++;
    latest = graph;
    const tag = `"${process.pid}-${version}"`;
    response.setHeader('etag', tag);
    if (request.headers['if-none-match'] !== tag) return graph;
    response.writeHead(304).end();
    return undefined;
  };
}

async function streamAnswer(observer: Observer, { input, response }: RouteCall): Promise<void> {
  const { question } = input(z.strictObject({ question: z.string().trim().min(1) }));
  const asker = new AbortController();
  response.once('close', () => asker.abort());
  openStream(response);
  await observer.ask(question, asker.signal, (update) => response.write(sseFrame(update)));
  response.end();
}
