# Commits all that an agent left in the workspace, and prints the commit.
# Runs inside the sandbox; workspace.ts describes the variables.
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
clean() { [ -z "$(git status --porcelain --ignore-submodules)" ]; }
if [ -d .git/rebase-merge ] || [ -d .git/rebase-apply ]; then git rebase --abort || true; fi
read -r head <.git/HEAD
if [ "$head" != "ref: refs/heads/$BRANCH" ] && git merge-base --is-ancestor HEAD "refs/heads/$BRANCH" 2>/dev/null; then
  git checkout -qm "$BRANCH" -- || true
fi
if [ -n "$CUT_OFF" ] && [ -e .git/refs/stash ] && clean; then git stash pop -q >&2 || true; fi

# A repository made inside the workspace would be recorded as a bare pointer, and its files lost.
nested() {
  git -c core.quotePath=false diff-index --cached --diff-filter=A "$COMMIT" | sed -n 's/^:000000 160000 [^A]*A.//p'
}
if ! git add -A 2>/dev/null || [ -n "$(nested)" ]; then
  chmod -R u+rwX .
  { nested; git -c core.quotePath=false ls-files -o --exclude-standard | sed -n 's,/$,,p'; } | while IFS= read -r path; do
    if grep -qsF "path = $path" .gitmodules; then continue; fi
    git update-index --force-remove -- "$path"
    find "./$path" -name .git -prune -exec rm -rf {} +
  done
  git add -A
fi
git diff-index --cached --quiet HEAD -- || git commit -q --no-verify -m 'Save uncommitted work'
git rev-parse HEAD
