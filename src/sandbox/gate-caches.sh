# Read before the first gate of a run, so that nothing which an earlier tree's gates cached can decide this one's verdict.
if [ -n "${ATARI_SETUP_CACHE-}" ]; then
  rm -rf "$XDG_CACHE_HOME" 2>/dev/null || { chmod -R u+rwX "$XDG_CACHE_HOME" && rm -rf "$XDG_CACHE_HOME"; } || exit
  mkdir -p "$XDG_CACHE_HOME" || exit
  # Set-up downloads browsers and the like to its own, and is not run again for every tree.
  [ ! -d "$ATARI_SETUP_CACHE" ] || find "$ATARI_SETUP_CACHE" -mindepth 1 -maxdepth 1 -exec ln -s {} "$XDG_CACHE_HOME" \;
fi
# Go reuses a test's result in the same folder, though it does not see the files that the test's subprocesses read.
if [ -d "${GOCACHE-}" ] || [ -f go.mod ]; then go clean -testcache >/dev/null 2>&1; fi
