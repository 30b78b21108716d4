# Usage: reap.sh MARK [FOLDER]
# Kills every process whose environment has an ATARI_JOB that starts with MARK, and the groups that they lead.
# With FOLDER, it first waits for its input to end, which is when atari has exited or died, and removes FOLDER last.
mark="ATARI_JOB=$1"
scratch=${ATARI_SCRATCH-}
[ -z "${2-}" ] || read -r _

marked() {
  if [ -r /proc/self/environ ]; then
    grep -lsaF "$mark" /proc/[0-9]*/environ
  else
    ps -axEww -o pid= -o command= | MARK=${mark#ATARI_} awk 'index($0, "ATARI_" ENVIRON["MARK"]) { print $1 }'
    # ps shows no environment for Apple's own programs. They are known by descriptor 9, which their shell opened on
    # the scope's temporary folder.
    for folder in ${2:+"$2"/*/tmp} "$1"; do [ ! -d "$folder" ] || lsof -t -a -d 9 -- "$folder"; done 2>/dev/null
  fi
}

# A process may fork while it is being killed, so look again until none is left.
for _ in 1 2 3 4 5 6 7 8 9 10; do
  found=$(marked "$scratch" "${2-}")
  [ -n "$found" ] || break
  for pid in $found; do
    pid=${pid#/proc/}
    pid=${pid%/environ}
    kill -s KILL -- "-$pid" "$pid" 2>/dev/null
  done
done
[ -z "${2-}" ] || rm -rf "$2"
