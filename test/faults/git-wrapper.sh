#!/bin/sh
# First on atari's PATH. It holds the call that moves the landing branch, before and after, until the campaign lets go.
case "${GIT_REFLOG_ACTION-} $* " in
  atari*' merge '* | atari*' fetch '*) ;;
  *) exec "$REAL_GIT" "$@" ;;
esac

hold() {
  : >"$HELD_CALLS/$1.$$"
  while [ -e "$HELD_CALLS/$1.$$" ]; do sleep 0.02; done
}

hold before-merge
"$REAL_GIT" "$@" || exit
hold after-merge
