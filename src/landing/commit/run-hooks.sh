# Runs commit hooks as `git commit` does, with the change that HEAD makes staged. Afterwards the files are as they would
# have been committed, and $EDITED_MESSAGE holds the message if a hook changed it. hooks.ts writes the calls at the end.
commit=$(git rev-parse HEAD) || exit
own_ref=$(git rev-parse --symbolic-full-name HEAD)
message=.git/COMMIT_EDITMSG
# Some hooks do nothing where CI is set.
unset CI
export GIT_EDITOR=:

# stage BRANCH MESSAGE
stage() {
  # An index of their own, so that nothing stays hidden in the workspace's if this is cut short.
  export GIT_INDEX_FILE="$PWD/.git/atari-index"
  rm -rf .git/atari-hooks "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock" && cp -p .git/index "$GIT_INDEX_FILE" &&
    git update-ref "refs/heads/$1" HEAD^ && git symbolic-ref HEAD "refs/heads/$1" &&
    printf %s "$2" | git stripspace >.git/atari-message && cp .git/atari-message $message || exit
}

# Makes way for the user's version of a file. The index keeps the change's version, and git takes the two for the same.
hide() {
  case $1 in .git/*) ;; *) git update-index --assume-unchanged -- "$1" 2>/dev/null ;; esac
  rm -rf "./$1" && mkdir -p "$(dirname "./$1")" || exit
}

# put PATH MODE BASE64
put() {
  hide "$1"
  printf %s "$3" | base64 -d >"./$1" && chmod "$2" "./$1" || exit
}

# link PATH TARGET
link() {
  hide "$1"
  ln -s -- "$2" "./$1" || exit
}

hook() {
  case $1 in
    *prepare-commit-msg) "./$1" $message message ;;
    *commit-msg) "./$1" $message ;;
    *) "./$1" ;;
  esac </dev/null && return
  echo "The ${1##*/} hook ended with exit code $?."
  put_head_back
  exit 1
}

put_head_back() {
  if [ "$own_ref" = HEAD ]; then git update-ref --no-deref HEAD "$commit"; else git symbolic-ref HEAD "$own_ref"; fi
}

finish() {
  tree=$(git write-tree) || exit
  unset GIT_INDEX_FILE
  put_head_back && git read-tree --reset -u "$tree" && git clean -fdq || exit
  text=$(git stripspace <$message)
  [ -n "$text" ] || { echo 'The hooks left the commit message empty.'; exit 1; }
  [ "$text" != "$(cat .git/atari-message)" ] || return 0
  printf '%s\n' "$text" >"$EDITED_MESSAGE" &&
    git update-index --add --cacheinfo "100644,$(git hash-object -w --no-filters "$EDITED_MESSAGE"),$EDITED_MESSAGE"
}
