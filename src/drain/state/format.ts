// The format of `paths.state`. A change to it needs a new version and a migration.
import * as z from 'zod';
import { BeadRecord } from '../bead/record.ts';

export const FORMAT = 'atari-drain';
export const VERSION = 2;

export const StoredState = z.object({
  format: z.literal(FORMAT),
  version: z.literal(VERSION),
  /** The top-level item that is being worked through. */
  focus: z.string().optional(),
  /** The latest run, for `atari status` after it. */
  run: z
    .object({
      startedAt: z.string(),
      branch: z.string(),
      landed: z.number(),
      costUsd: z.number(),
      /** Some of the cost rests on a guessed price or on estimated tokens. */
      costIsGuess: z.boolean().optional(),
      stopReason: z.string().optional(),
    })
    .optional(),
  /** Closed beads come in the order of their closing. */
  beads: z.array(BeadRecord),
});

export type StoredState = z.infer<typeof StoredState>;
export type RunSummary = NonNullable<StoredState['run']>;
