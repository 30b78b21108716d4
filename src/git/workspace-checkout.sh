# Makes the workspace hold exactly $COMMIT on $BRANCH, and what set-up made as long as that is still good.
# Prints the stamp that set-up is good for. Runs inside the sandbox; workspace.ts describes the variables.
set -eu
newline='
'
(cd .git && rm -rf refs/heads refs/stash refs/replace logs rebase-* sequencer *_HEAD MERGE_* *.lock refs/atari/*.lock)
git fetch -qfu --no-tags --no-recurse-submodules --update-shallow "$REPO" \
  "$COMMIT:refs/atari/start" "$BASE_COMMIT:refs/heads/$BASE_BRANCH"
git checkout -qf --no-recurse-submodules -B "$BRANCH" "$COMMIT"

IFS=$newline
stamp=none
if [ -n "$SETUP" ]; then
  set -f
  stamp=$({ printf '%s\n' "$SETUP"; git ls-files -s -- $MANIFESTS; } | git hash-object --stdin)
  set +f
fi
if [ "$stamp" = "$STAMP" ]; then
  while read -r pattern; do set -- "$@" -e "$pattern"; done <"$MADE"
fi
git clean -qffdx "$@"

# Brings the submodules that are checked out in the repository $1, from there.
submodules() {
  [ -f .gitmodules ] || return 0
  git -c core.quotePath=false ls-files -s | sed -n 's/^160000 \([0-9a-f]*\) 0./\1 /p' | while IFS=' ' read -r commit path; do
    [ -e "$1/$path/.git" ] || continue
    (
      cd "./$path"
      rm -rf .git/config .git/hooks .git/commondir .git/*.lock
      git init -q --template=
      git fetch -q --no-tags --update-shallow "$1/$path" "$commit"
      git checkout -qf --detach "$commit"
      submodules "$1/$path"
    )
  done
}
submodules "$REPO"

workspace=$PWD
cd "$REPO"
for path in $BRING; do
  [ -e "./$path" ] || continue
  find -H "./$path" ! -type d | while read -r file; do
    [ ! -e "$workspace/$file" ] || continue
    mkdir -p "$workspace/${file%/*}"
    case ${file##*/} in
      .env*) grep -avEi "^[^A-Za-z]*(export +)?($CREDENTIALS) *[=:]" "$file" >"$workspace/$file" || [ $? = 1 ] ;;
      *) if [ "$file" = "./$path" ]; then cp -p "$file" "$workspace/$file"; else cp -pP "$file" "$workspace/$file"; fi ;;
    esac
  done
done
echo "$stamp"
