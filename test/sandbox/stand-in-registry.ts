import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** Serves what `find` gives for a path. At 127.0.0.2, it is reached only through the sandbox's proxy. */
export async function startRegistry(find: (path: string) => string | Uint8Array | undefined) {
  const requests: { path: string; authorization: string | undefined }[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    const path = decodeURIComponent(new URL(url, 'http://registry').pathname);
    requests.push({ path, authorization: headers.authorization });
    const body = find(path);
    response.writeHead(body === undefined ? 404 : 200).end(body);
  });
  await once(server.listen(0, '127.0.0.2'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.2:${server.address().port}`, requests };
}
