/** The `sandbox` section of the config, with `allow_write` as absolute paths. */
export interface SandboxSettings {
  enabled: boolean;
  allow_domains: string[];
  allow_write: string[];
  allow_unix_sockets: boolean;
}
