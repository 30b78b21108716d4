# Commits all that an agent left in the workspace. Runs inside the sandbox, from workspace.ts. It prints lines of:
#   head COMMIT
#   aside COMMIT  for work that could not or should not be applied
#   refused PATH  for a file that git would not add
#   filters       if an attributes file names a filter, or has changed
set -eu
rm -f .git/*.lock ".git/refs/heads/$BRANCH.lock"

if [ -n "$FRESH_GIT" ]; then
  git fetch -q --no-tags --update-shallow "$REPO" "$COMMIT"
  git symbolic-ref HEAD "refs/heads/$BRANCH"
  git reset -q "$COMMIT"
fi

# A killed Claude Code leaves the empty files that its sandbox mounted over.
for path in $PLACEHOLDERS; do
  if [ -f "$path" ] && [ ! -s "$path" ] && [ -z "$(git ls-files -- "$path")" ]; then rm -f "$path"; fi
done

# In each of these states HEAD and the files are not the whole of the work.
if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then git rebase --abort || true; fi
read -r head <.git/HEAD
if [ "$head" != "ref: refs/heads/$BRANCH" ] && git merge-base --is-ancestor HEAD "refs/heads/$BRANCH" 2>/dev/null; then
  git checkout -qm "$BRANCH" -- || true
fi
git ls-files -v | sed -n 's/^[a-zS] //p' | while IFS= read -r path; do
  [ -e "$path" ] || continue
  git update-index --no-assume-unchanged -- "$path"
  git update-index --no-skip-worktree -- "$path"
done

# A repository made inside the workspace would be recorded as a bare pointer, and its files lost.
nested() { git diff-index --cached --diff-filter=A "$COMMIT" | sed -n 's/^:000000 160000 [^A]*A.//p'; }
commit_all() {
  if ! git add -A 2>/dev/null || [ -n "$(nested)" ]; then
    chmod -R u+rwX .
    { nested; git ls-files -o --exclude-standard | sed -n 's,/$,,p'; } | while IFS= read -r path; do
      if grep -qsF "path = $path" .gitmodules; then continue; fi
      git update-index --force-remove -- "$path"
      find "./$path" -name .git -prune -exec rm -rf {} +
    done
    git add -A 2>/dev/null || add_each
  fi
  git diff-index --cached --quiet HEAD -- && return
  commit=$(git commit-tree "$(git write-tree)" -p HEAD $(sed 's/^/-p /' .git/MERGE_HEAD 2>/dev/null) -m "$1")
  git update-ref HEAD "$commit"
  rm -f .git/MERGE_*
}
# One file that git refuses, as when its filter fails, must not keep the others from being saved.
add_each() {
  git write-tree >/dev/null
  { git diff-files --name-only; git ls-files -o --exclude-standard; } | while IFS= read -r path; do
    said=$(printf '%s\n' "$path" | git update-index --add --remove --replace --stdin 2>&1) || said="$said Ignoring"
    case $said in
      *'No space left'* | *'quota exceeded'*) echo "$said" >&2; exit 1 ;;
      *Ignoring*) printf 'refused %s\n' "$path" ;;
    esac
  done
}
commit_all 'Save uncommitted work'

# Beside finished work, a stash or another branch may be an experiment that was given up.
side=$(side_work)
if [ -n "$side" ] && git diff-tree --quiet -r "$COMMIT" HEAD; then UNFINISHED=1; fi
for tip in $side; do
  apply='merge -q --no-edit --no-verify'
  if grep -qsF " $tip " .git/logs/refs/stash; then apply='stash apply -q'; fi
  if [ -n "$UNFINISHED" ] && git $apply "$tip" >/dev/null 2>&1; then
    commit_all 'Save stashed work'
  else
    [ -z "$UNFINISHED" ] || git reset -q --merge
    git update-ref "refs/atari/aside/$tip" "$tip"
    echo "aside $tip"
  fi
done

if git grep -q --cached 'filter=' -- '*.gitattributes' || ! git diff-tree --quiet -r "$COMMIT" HEAD -- '*.gitattributes'; then
  echo filters
fi
echo "head $(git rev-parse HEAD)"
