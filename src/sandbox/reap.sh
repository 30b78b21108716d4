# Usage: reap.sh MARK [FOLDER]
# Kills every process whose environment has an ATARI_JOB that starts with MARK, and the groups that they lead.
# With FOLDER, it first waits for its input to end, which is when atari has exited or died, and removes FOLDER last.
mark="ATARI_JOB=$1"
[ -z "${2-}" ] || read -r _

marked() {
  if [ -r /proc/self/environ ]; then
    grep -lsaF "$mark" /proc/[0-9]*/environ
  else
    ps -axEww -o pid= -o command= | MARK=${mark#ATARI_} awk 'index($0, "ATARI_" ENVIRON["MARK"]) { print $1 }'
  fi
}

# A process may fork while it is being killed, so look again until none is left.
for _ in 1 2 3 4 5 6 7 8 9 10; do
  found=$(marked)
  [ -n "$found" ] || break
  for pid in $found; do
    pid=${pid#/proc/}
    pid=${pid%/environ}
    kill -s KILL -- "-$pid" "$pid" 2>/dev/null
  done
done
[ -z "${2-}" ] || rm -rf "$2"
