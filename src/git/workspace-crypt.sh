# Stands in for a git-crypt filter in a workspace, which holds no key. Arguments: the filter's name, clean or smudge,
# the user's git folder, and the real command. Git gives a percent sign a meaning, so none may appear here.
# atari's own git runs the real command, and notes each text with its encrypted form. A project's git has only those
# notes, and stores a new text as it is: what is saved goes through the filter again.
set -e
notes=.git/atari-crypt/$1
id() { git hash-object --no-filters "$1"; }
if [ -n "$ATARI_OWN_GIT" ]; then
  mkdir -p "$notes"
  given=$(mktemp "$notes/XXXXXX")
  cat >"$given"
  GIT_DIR=$3 sh -c "$4" <"$given" >"$given.out"
  cat "$given.out"
  if [ "$2" = clean ]; then back=smudge; else back=clean; fi
  there=$notes/$2-$(id "$given")
  mv "$given" "$notes/$back-$(id "$given.out")"
  mv "$given.out" "$there"
  exit
fi
given=$(mktemp "${TMPDIR:-/tmp}/XXXXXX")
trap 'rm -f "$given"' EXIT
cat >"$given"
note=$notes/$2-$(id "$given")
if [ -f "$note" ]; then
  cat "$note"
elif [ "$2" = smudge ] && [ "$(head -c 10 "$given" | tr '\0' .)" = .GITCRYPT. ]; then
  echo "This version of the file is encrypted, and a workspace has no git-crypt key." >&2
  exit 1
else
  cat "$given"
fi
