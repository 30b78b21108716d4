const MASK = '***';

/**
 * Hides the credentials in a Redis or git address, or in a message that quotes one. The user name goes too, as tokens
 * are often put there. It does not parse the URL, since a password with a raw `/`, `#` or `@` must stay hidden as well.
 */
export function maskCredentials(text: string): string {
  // A text that starts with an address is taken as one address, spaces and all.
  return text.replace(/^[\w+]+:\/\/.*|\S+/g, (word) => {
    const masked = word.replace(/([?&][\w-]{0,20}(?:pass|token|secret|key|auth)[\w-]{0,20}=)[^&]*/gi, `$1${MASK}`);
    const end = masked.lastIndexOf('@');
    if (end < 0) return masked;
    const scheme = masked.slice(0, end).indexOf('://');
    const start = scheme < 0 ? 0 : scheme + '://'.length;
    // `git@host:path` and `ssh://git@host` name an account, not a secret.
    const isAccount =
      !masked.slice(start, end).includes(':') && (scheme < 0 || masked.slice(0, scheme).endsWith('ssh'));
    return isAccount ? masked : `${masked.slice(0, start)}${MASK}${masked.slice(end)}`;
  });
}
