// Orders the sweep without a model, so that a run which meets its budget has read the code that matters most.

/** Each counts once for a file. */
const SIGNALS: [weight: number, sign: RegExp][] = [
  // Input from outside
  [
    4,
    /\breq(uest)?\.(body|query|params|args|form|files|cookies|headers|json|GET|POST|data)\b|\$_(GET|POST|REQUEST|COOKIE|FILES)\b|\$request->|\bparams\[|@(Get|Post|Put|Delete|Request)Mapping|\[Http(Get|Post|Put|Delete)|\*(http\.Request|gin\.Context)|\b(app|router)\.(get|post|put|patch|delete|route)\(|['"]use server['"]|\brecv(from)?\(/,
  ],
  // Commands, code and deserialisation
  [
    3,
    /\b(eval|exec(Sync|ve|vp)?|system|popen|shell_exec|passthru|unserialize|readObject)\(|\bsubprocess\.|child_process|exec\.Command|ProcessBuilder|Process\.Start|pickle\.load|Marshal\.load|yaml\.load\(/,
  ],
  // Queries
  [2, /\b(SELECT\b.{0,120}\bFROM|INSERT INTO|DELETE FROM)\b|\.(execute|raw|rawQuery|find_by_sql)\(|whereRaw\(/],
  // Markup that is not escaped
  [2, /innerHTML|v-html|mark_safe|html_safe|\| ?(safe|raw)\b|\{!!|template\.HTML\(|Html\.Raw|autoescape/],
  // Logins, rights and secrets
  [2, /passw(or)?d|secret|\bjwt\b|oauth|csrf|permission|authori[sz]|api_?key|PRIVATE KEY/i],
  // Files and outgoing requests
  [1, /\b(send_?[fF]ile|readFile|fopen|extractall|urlopen|curl_exec|file_get_contents|redirect|fetch)\(|requests\.get/],
  // Memory
  [2, /\b(strcpy|strcat|sprintf|memcpy|alloca)\(|\bunsafe \{/],
  // Privileges in CI and deployment
  [3, /pull_request_target|workflow_run|github\.event\.|privileged: true|0\.0\.0\.0\/0|docker\.sock/],
];
const TELLING_NAME =
  /auth|login|session|admin|account|pay|billing|upload|webhook|middleware|controller|handler|route|views?\b|\bapi\b|settings|secur|crypt|\.env/i;
const SUPPORTING =
  /(^|\/)(tests?|__tests__|spec|e2e|testdata|fixtures|docs?|examples?|samples?)\/|[._-](test|spec|stories)\.\w+$|(^|\/)test_[^/]*$|\.(md|rst|adoc|txt|s?css|less|csv)$/i;

/** Tests, documents and styles come after all the code that runs. */
export function isSupporting(path: string): boolean {
  return SUPPORTING.test(path);
}

export function riskOf(path: string, text: string): number {
  return SIGNALS.reduce((sum, [weight, sign]) => sum + (sign.test(text) ? weight : 0), TELLING_NAME.test(path) ? 2 : 0);
}

/** On the scale of Recon's hunts, whose most urgent ones go first. */
export function priorityOf(risk: number): number {
  return risk >= 6 ? 2 : risk >= 2 ? 3 : 4;
}
