import { randomUUID } from 'node:crypto';
import { Secrets } from '../../sandbox/secrets.ts';
import type { Provider } from '../providers.ts';
import type { Runner, Session } from '../runner.ts';
import type { SessionSpec } from '../session.ts';
import type { Site } from '../site.ts';
import { ToolLoop } from './tool-loop.ts';
import { History } from './history.ts';
import { openTransport } from './http.ts';
import { ModelClient } from './model-client.ts';
import { chooseModel } from './model.ts';
import { Throttle } from './throttle.ts';
import { ReaderFolder } from './tools/folder.ts';

const KEPT_CONVERSATIONS = 20;

/** Runs readers in this process, against the API of one provider. */
export class ApiRunner implements Runner {
  readonly #provider: Provider;
  readonly #transport: ReturnType<typeof openTransport>;
  readonly #secrets: Secrets;
  /** Providers limit each model on its own. */
  readonly #throttles = new Map<string, Throttle>();
  /** The latest that can be resumed, oldest first. They end with this process. */
  readonly #kept = new Map<string, History>();

  constructor(provider: Provider) {
    this.#provider = provider;
    this.#transport = openTransport(provider);
    this.#secrets = new Secrets(provider.env, { PROVIDER_API_KEY: provider.key });
  }

  async open(spec: SessionSpec, site: Site): Promise<Session> {
    const { profile, resume, idleTimeoutMs } = spec;
    if (profile.kind !== 'reader') throw new Error('The api runner serves only readers.');
    const provider = this.#provider;
    const chosen = await chooseModel(provider, spec);
    const throttle = this.#throttles.getOrInsertComputed(chosen.model.id, () => new Throttle(provider.retries));
    const client = new ModelClient({ ...chosen, provider, throttle, idleTimeoutMs, fetch: this.#transport.fetch });
    return {
      run: async (link) => {
        const earlier = resume && this.#kept.get(resume.sessionId);
        const { sessionId, prompt } = resume && earlier ? resume : { sessionId: randomUUID(), prompt: spec.prompt };
        const history = earlier ?? new History();
        this.#kept.delete(sessionId);
        history.prompt(this.#secrets.mask(prompt));
        const folder = new ReaderFolder(site.cwd, provider.envFile === undefined ? [] : [provider.envFile]);
        const options = { spec: { ...spec, profile }, sessionId, history, client, folder, secrets: this.#secrets };
        const run = await new ToolLoop(options, link).run();
        if (spec.resumable) this.#kept.set(sessionId, history);
        for (const old of [...this.#kept.keys()].slice(0, -KEPT_CONVERSATIONS)) this.#kept.delete(old);
        return run;
      },
    };
  }

  async close(): Promise<void> {
    this.#transport.close();
  }
}
