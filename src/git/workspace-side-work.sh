# Defines side_work, which prints the commits that hold work outside HEAD: the tips of other branches, of detached
# heads that were left behind, and the stashes, oldest first.
side_work() {
  tips=$(
    git for-each-ref --no-merged=HEAD --format='%(objectname)' refs/heads 2>/dev/null || true
    sed -n 's/.*checkout: moving from \([0-9a-f]\{40,\}\) to .*/\1/p' .git/logs/HEAD 2>/dev/null || true
  )
  [ -z "$tips" ] || echo "$tips" | sort -u | grep -vxF -e "$COMMIT" -e "$BASE_COMMIT" | while read -r tip; do
    [ -z "$(git rev-list -1 "$tip" --not HEAD "$COMMIT" --remotes 2>/dev/null)" ] || echo "$tip"
  done
  [ ! -e .git/logs/refs/stash ] || cut -d' ' -f2 .git/logs/refs/stash
}
