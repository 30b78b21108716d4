# Read by the shell inside the sandbox, before a set-up command, a gate or a command of an agent. Works in sh, bash and
# zsh. It tells the tools that ignore HTTPS_PROXY or TMPDIR about both, and opens the ports in ATARI_PORTS.
atari_proxy=${HTTPS_PROXY#http://}
atari_user=${atari_proxy%%:*}
atari_password=${atari_proxy#*:}
export ATARI_PROXY_PORT="${atari_proxy##*:}" ATARI_PROXY_USER="${atari_user%%.*}" ATARI_PROXY_PASSWORD="${atari_password%@*}"

# The library also exempts private networks, which then cannot be reached at all.
export NO_PROXY='localhost,.localhost,127.0.0.1,0.0.0.0,::1'
export no_proxy="$NO_PROXY" NODE_USE_ENV_PROXY=1 YARN_HTTP_PROXY="$HTTP_PROXY" YARN_HTTPS_PROXY="$HTTPS_PROXY"

for atari_scheme in http https; do
  GRADLE_OPTS="${GRADLE_OPTS-} -D$atari_scheme.proxyHost=localhost -D$atari_scheme.proxyPort=$ATARI_PROXY_PORT"
  GRADLE_OPTS="$GRADLE_OPTS -D$atari_scheme.proxyUser=$ATARI_PROXY_USER -D$atari_scheme.proxyPassword=$ATARI_PROXY_PASSWORD"
done
export GRADLE_OPTS="$GRADLE_OPTS -Dorg.gradle.daemon=false -Djdk.http.auth.tunneling.disabledSchemes="
export JAVA_TOOL_OPTIONS="${JAVA_TOOL_OPTIONS-} -Djava.io.tmpdir=$TMPDIR"

[ ! -e "$ATARI_SETTINGS/helpers/mktemp" ] || export PATH="$ATARI_SETTINGS/helpers:$PATH"
[ ! -e "$ATARI_SETTINGS/helpers/corepack.cjs" ] || export NODE_OPTIONS="${NODE_OPTIONS-} --require \"$ATARI_SETTINGS/helpers/corepack.cjs\""

# These tools read their settings from a folder that they also write to. atari makes no link there from outside, as it
# could be led elsewhere by what a confined process left.
atari_link() {
  [ ! -e "$ATARI_SETTINGS/$1" ] || [ "$ATARI_SETTINGS/$1" -ef "$2" ] || { mkdir -p "${2%/*}" && ln -sfn "$ATARI_SETTINGS/$1" "$2"; }
}
atari_link gradle/gradle.properties "$GRADLE_USER_HOME/gradle.properties"
atari_link gradle/init.d "$GRADLE_USER_HOME/init.d"
atari_link composer/config.json "$COMPOSER_HOME/config.json"
# Maven fills in variables, but not where it wants a number.
atari_maven=$MAVEN_USER_HOME/settings-$ATARI_PROXY_PORT.xml
[ "$atari_maven" -nt "$ATARI_SETTINGS/maven/settings.xml" ] && [ "$atari_maven" -ef "$MAVEN_USER_HOME/settings.xml" ] || {
  mkdir -p "$MAVEN_USER_HOME" && sed "s/ATARI_PROXY_PORT/$ATARI_PROXY_PORT/" "$ATARI_SETTINGS/maven/settings.xml" >"$atari_maven" &&
    ln -sf "$atari_maven" "$MAVEN_USER_HOME/settings.xml"
}

# On Linux the sandbox has a loopback of its own. A relay there reaches the machine's port through the proxy.
for atari_port in $([ -z "$ATARI_PORTS" ] || echo "$ATARI_PORTS"); do
  atari_target="PROXY:127.0.0.1:localhost:$atari_port,proxyport=$ATARI_PROXY_PORT,proxyauth=$ATARI_PROXY_USER:$ATARI_PROXY_PASSWORD"
  atari_listen="$atari_port,fork,reuseaddr,backlog=4096,nodelay"
  ({ socat -t 3600 "TCP6-LISTEN:$atari_listen,ipv6only=0" "$atari_target,nodelay" || socat -t 3600 "TCP4-LISTEN:$atari_listen" "$atari_target,nodelay"; } </dev/null >/dev/null 2>&1 &)
  atari_tries=0
  until grep -qs ":$(printf %04X "$atari_port") 0*:0000 0A" /proc/net/tcp /proc/net/tcp6 || [ $((atari_tries += 1)) -gt 200 ]; do
    sleep 0.01
  done
done
