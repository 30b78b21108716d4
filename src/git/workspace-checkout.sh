# Makes the workspace hold what a fresh clone of $COMMIT would, on $BRANCH. Only untracked paths that match one of the
# ignore patterns on the input stay. Prints the files that it brought. Runs inside the sandbox, from workspace.ts.
set -eu
IFS='
'
keep=$(sed 's/^/-e/')
(
  cd .git
  rm -rf refs/heads refs/stash refs/replace refs/notes logs rebase-* sequencer *_HEAD MERGE_* BISECT_* *.lock refs/atari/*.lock
  local=' refs/(heads/|stash$|replace/|notes/)'
  if grep -qsE "$local" packed-refs; then grep -vE "$local" packed-refs >unpacked || true; mv unpacked packed-refs; fi
)
fetch() {
  git fetch -qfup --no-tags --no-recurse-submodules --update-shallow "$REPO" "$COMMIT:refs/atari/start" \
    "$BASE_COMMIT:refs/heads/$BASE_BRANCH" "$BASE_COMMIT:refs/remotes/origin/$BASE_BRANCH" "$@"
}
# The other refs may be out of order, as when two differ only in letter case. No ref is better than an old one.
fetch 'refs/heads/*:refs/remotes/origin/*' '^refs/heads/atari/*' "^refs/heads/$BASE_BRANCH" 'refs/tags/*:refs/tags/*' || {
  rm -rf .git/packed-refs .git/refs/remotes .git/refs/tags
  fetch
}
mkdir -p .git/refs/remotes/origin
echo "ref: refs/remotes/origin/$BASE_BRANCH" >.git/refs/remotes/origin/HEAD

# Git does not write a file again when only the rules for it have changed, nor one that it was told to overlook.
rules() { git ls-files -s -- '*.gitattributes'; }
check_out() { git checkout -qf --no-recurse-submodules -B "$BRANCH" "$COMMIT"; }
rewrite() { git ls-files -z | xargs -0 rm -rf --; rm -f .git/index; check_out; }
before=$(rules)
[ -e .git/index ] || REWRITE=
if [ -n "$REWRITE" ] || git ls-files -v | grep -q '^[a-zS]'; then
  rewrite
elif [ -e .git/index ]; then
  check_out
  [ "$(rules)" = "$before" ] || rewrite
else
  check_out
fi

set -f
# Cargo's builds of dependencies stay. It would judge those of the project's own packages by their times alone.
if [ -f Cargo.toml ] && [ -d target ]; then
  for folder in deps/ 'build/*' '.fingerprint/*'; do set -- "$@" "-e/target/*/$folder"; done
  for name in $(git grep -hE '^ *(package\.)?name *=' -- '*Cargo.toml' | sed "s/^[^\"']*.\([^\"']*\).*/\1/"); do
    set -- "$@" "-e!/target/*/*/$name-????????????????"
  done
fi
git clean -qffdx $keep "$@"
set +f

# Brings the submodules that are checked out in the repository $1, from there.
submodules() {
  [ -f .gitmodules ] || return 0
  git ls-files -s | sed -n 's/^160000 \([0-9a-f]*\) 0./\1 /p' | while IFS=' ' read -r commit path; do
    [ -e "$1/$path/.git" ] || continue
    (
      cd "./$path"
      rm -rf .git/config .git/hooks .git/commondir .git/*.lock
      git init -q --template=
      git fetch -q --no-tags --update-shallow "$1/$path" "$commit"
      git checkout -qf --detach "$commit"
      git clean -qffdx
      submodules "$1/$path"
    )
  done
}
submodules "$REPO"
cp -p .git/index .git/index-before-gates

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
    printf '%s\0' "$file"
  done
done
