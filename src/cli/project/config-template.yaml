# Settings for atari. Lines that are commented out show the default; `atari config` lists every setting.

# Beads that are worked on at the same time.
# workers: 1

workspace:
  # Prepares a fresh clone, before an agent or a gate runs in it.
  setup: DETECTED
  # Ignored files to bring from this checkout, such as .env.test.
  # copy: []
  # The branch that work lands on. Empty means the one that is checked out at start.
  # branch: ""

verify:
  # The gates: work lands only when all of them pass. [] lands work unchecked.
  commands: DETECTED
  # timeout: 30m
  # repair_attempts: 2

workqueue:
  # With a label, only beads that carry it are taken, so you can finish planning one before it starts.
  # label: ""
  # exclude_labels: []
  # unassigned_only: false

budget:
  # In US dollars, for one start and for one bead. 0 is no limit.
  # max_usd: 0
  # bead_max_usd: 25

claude:
  # Your own Claude Code settings apply. To override them here: ["--model", "sonnet"]
  # extra_args: []
  # A session that is silent for this long is ended.
  # timeout: 60m

notify:
  # Gets the event as JSON on stdin when you are needed or the queue empties.
  # command: ""
