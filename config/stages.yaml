# The audit's stages. `atari audit run --config FILE` lays FILE over this one, key by key.

defaults:
  provider: anthropic # the Claude login; or openai, google, or a name from `providers` in the global config file
  runner: auto # or api, claude-code. Only api has the tools Outline and FindCallers
  max_turns: 25
  permission_mode: acceptEdits # or default, dontAsk, plan; agents can only read, whichever it is
  repair_attempts: 1 # how often a wrong answer is sent back
  # effort: high # or low, medium, xhigh, max; by default the provider's own

stages:
  recon:
    model: claude-opus-4-7
    concurrency: 1
    tools: [Read, Grep, Glob, Bash, Outline]
    max_turns: 60
    repair_attempts: 2
  hunt:
    model: claude-sonnet-4-6
    concurrency: 50
    tools: [Read, Grep, Glob, Bash, Outline, FindCallers]
  validate:
    model: claude-opus-4-7 # must differ from hunt's, so that the two do not share their mistakes
    concurrency: 10
    tools: [Read, Grep, Glob]
  trace:
    model: claude-opus-4-7 # the strongest: it decides what is reported
    concurrency: 10
    tools: [Read, Grep, Glob, Bash, Outline, FindCallers]

  # These four use hunt's model and provider unless they name a model.
  gapfill:
    concurrency: 1
    tools: [Read, Grep, Glob]
  dedupe:
    concurrency: 1
    tools: [Read, Grep, Glob]
  feedback:
    concurrency: 1
    tools: [Read, Grep, Glob]
  report:
    concurrency: 1
    tools: [Read, Grep, Glob]

# The most passes of each loop; 0 turns it off. A loop ends early when a pass finds no new work.
loops:
  gapfill_iterations: 2
  feedback_iterations: 1
