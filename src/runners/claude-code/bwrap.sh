# Stands in for bwrap on Claude Code's PATH, from a folder of its own. Claude Code makes editors' settings read-only,
# as an editor may run them. No editor opens a workspace, and there git and formatters must be able to write them.
# It also puts a confinement's stand-ins in the place of hidden files. sandbox-options.ts sets $workspace and $PATH.
stand_ins=${workspace%/*}/stand-ins
left=$#
while [ $left -gt 0 ]; do
  case "$1 ${2-}" in
    "--ro-bind "*/.vscode | "--ro-bind "*/.idea) [ "$2" != "$3" ] || [ "${2#"$workspace"/}" = "$2" ] || {
      shift 3
      left=$((left - 3))
      continue
    } ;;
    "--ro-bind /dev/null") [ ! -f "$stand_ins$3" ] || {
      set -- "$@" --ro-bind "$stand_ins$3" "$3"
      shift 3
      left=$((left - 3))
      continue
    } ;;
  esac
  set -- "$@" "$1"
  shift
  left=$((left - 1))
done
exec bwrap "$@"
