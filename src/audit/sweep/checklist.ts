import { readPrompt } from '../stages/session.ts';

/** For each section of checklists.md, the files that it fits: by their path, and by their text if that is given. */
const TOPICS: Record<string, [path: RegExp, text?: RegExp]> = {
  JavaScript: [/\.([cm]?[jt]sx?|vue|svelte|astro)$/],
  'Node servers': [
    /\.[cm]?[jt]s$/,
    /['"](express|koa|fastify|hono|@nestjs\/\w+|@hapi\/hapi)['"]|\(req(uest)?, re(s|ply)\b/,
  ],
  'Server-rendered JavaScript': [/\.[cm]?[jt]sx?$/, /['"](use server|next\/\w+|@remix-run\/\w+|@sveltejs\/kit)['"]/],
  'Browser code': [/\.([cm]?[jt]sx?|vue|svelte|html?)$/, /\b(document|window)\.|innerHTML|InnerHTML|v-html|\{@html/],
  Electron: [/\.[cm]?[jt]s$/, /['"]electron['"]/],
  Python: [/\.pyw?$/],
  Django: [/\.py$/, /\b(from|import) (django|rest_framework)\b/],
  'Flask, FastAPI, aiohttp, Tornado': [/\.py$/, /\b(from|import) (flask|fastapi|starlette|aiohttp|tornado|connexion)/],
  Ruby: [/\.(rb|rake|ru)$/],
  Rails: [/\.(rb|erb)$/, /\b(Application(Controller|Record)|Action(Controller|Cable)|ActiveRecord|Rails)\b/],
  PHP: [/\.(php\d?|phtml|inc)$/],
  'Laravel, Symfony': [/\.php$/, /\b(Illuminate|Symfony)\\/],
  WordPress: [/\.php$/, /\b(add_action|add_filter|register_rest_route)\(|\$wpdb\b/],
  Go: [/\.go$/],
  JVM: [/\.(java|kts?|scala|groovy|jsp)$/],
  Spring: [/\.(java|kt|properties|ya?ml)$/, /org\.springframework|\bspring[.:]/],
  '.NET': [/\.(cs|vb|fs|cshtml|razor|aspx)$/],
  'C, C++': [/\.([ch](c|h|pp|xx)?|mm?)$/],
  Rust: [/\.rs$/],
  Elixir: [/\.(exs?|h?eex)$/],
  Mobile: [
    /\.(swift|dart|kt|java|plist)$|AndroidManifest\.xml$/,
    /\bandroid[.:x]|UIKit|SwiftUI|package:flutter|<plist/,
  ],
  Contracts: [/\.(sol|vy)$/],
  Shell: [/\.((ba|z|k)?sh|ps1|bat|cmd|p[lm]|cgi)$|(^|\/)Makefile$/],
  Templates: [/\.(html?|jinja2?|j2|twig|erb|haml|ejs|hbs|pug|njk|te?m?pl|liquid|jsp|blade\.php)$/],
  SQL: [/\.(sql|rules)$/],
  GraphQL: [/\.(graphql|gql|[jt]s|py|rb|go|java)$/, /\b(graphql|graphene|GraphQL|type (Query|Mutation))\b/],
  'Model calls': [/\.([cm]?[jt]s|py|go|rb)$/, /\b(openai|anthropic|langchain|modelcontextprotocol)\b/],
  CI: [
    /(^|\/)(\.(github|gitea|forgejo)\/(workflows|actions)\/|\.circleci\/|\.gitlab-ci\.yml$|Jenkinsfile|azure-pipelines|action\.ya?ml$)/,
  ],
  Containers: [/(^|\/)((Docker|Container)file[^/]*|(docker-)?compose[^/]*\.ya?ml)$/],
  Kubernetes: [/\.(ya?ml|tpl)$/, /\bapiVersion:/],
  Cloud: [/\.(tf|tfvars|hcl|bicep|ya?ml|json)$/, /\bresource ["\w]|AWS::|"Effect"|\bEffect:|\bprovider[: ]/],
  'Web servers': [/\.(conf|htaccess)$|(^|\/)(Caddyfile|web\.config)$/],
  Manifests: [
    /(^|\/)(package\.json|\.npmrc|requirements[^/]*\.txt|pyproject\.toml|composer\.json|pom\.xml|Gemfile)$|lock(\.\w+)?$/,
  ],
};

/** The sections of checklists.md that fit these files. */
export function checklistFor(files: { path: string; text: string }[]): string {
  const sections = readPrompt('checklists').split('\n');
  const fitting = sections.filter((section) => {
    const [path, text] = TOPICS[/^- (.*?): /.exec(section)?.[1] ?? ''] ?? [];
    return files.some((file) => path?.test(file.path) && (text?.test(file.text) ?? true));
  });
  return fitting.length === 0 ? '' : ['For what these files are:', ...fitting].join('\n');
}
