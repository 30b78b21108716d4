#!/usr/bin/env bash
# Claude Code starts every hook, MCP server and Bash command through this script, with the command line as its argument.
# Hooks and servers would start in the user's checkout, unconfined. Here they get what the agent's shell gets.
here=${0%/*}
. "$here/places.sh"

# A Bash command is in the workspace and the sandbox already. It was written for the shell whose snapshot it reads.
if [ -z "${CLAUDE_PROJECT_DIR-}" ]; then
  case $1 in *shell-snapshots/snapshot-zsh-*) shell=zsh ;; *) shell=bash ;; esac
  case ${SHELL-} in */$shell) [ ! -x "$SHELL" ] || shell=$SHELL ;; esac
  exec ${users_prefix:-"$shell" -c} "$1"
fi

# A path in the checkout becomes the same path in the workspace, unless that would need quoting.
line=" $1 "
if [[ $workspace =~ ^[A-Za-z0-9_./-]+$ && $workspace != "$checkout"/* ]]; then
  for start in ' ' '"' "'" =; do
    for end in / ' ' '"' "'" ';'; do line=${line//"$start$checkout$end"/$start$workspace$end}; done
  done
fi

cd "$workspace" || exit 1
unset CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_SHELL_PREFIX
export CLAUDE_PROJECT_DIR=$workspace CLAUDE_ENV_FILE=$hook_variables ATARI_SCRATCH=$scratch ATARI_GUARDED=1
export ATARI_START=$shell_start ATARI_LINE=$line ATARI_SHELL=${users_prefix:-bash -c}
export ATARI_COMMAND='export TMPDIR=$ATARI_SCRATCH; . "$ATARI_START"; exec $ATARI_SHELL "$ATARI_LINE"'
[ -n "$confined" ] || exec sh -c "$ATARI_COMMAND"

# Most sessions have neither, so atari prepares the sandbox only when it is asked to.
[ -e "$here/sandbox.sh" ] || : >"$here/wanted"
until [ -e "$here/sandbox.sh" ]; do
  [ -d "$here" ] || exit 1
  sleep 0.01
done
exec sh "$here/sandbox.sh"
