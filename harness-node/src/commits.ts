import type { Job } from "./job.ts";

export const MOST_UNANSWERED = 100;

/** Under an audit an error is logged, as a service would, and otherwise it ends the harness. */
export function tolerate(job: Job, error: unknown): void {
  if (!job.audit) throw error;
  console.error(error);
}

/** One instance's commits that have no answer yet. */
export class Commits {
  readonly #job: Job;
  readonly #unanswered = new Set<Promise<unknown>>();

  constructor(job: Job) {
    this.#job = job;
  }

  /** Resolves when the next poll may begin. */
  async follow(commit: Promise<unknown>): Promise<void> {
    const answer: Promise<unknown> = commit
      .catch((error) => tolerate(this.#job, error))
      .then(() => this.#unanswered.delete(answer));
    this.#unanswered.add(answer);
    if (this.#job.commit === "sync") await answer;
    else if (this.#unanswered.size >= MOST_UNANSWERED) await this.#unanswered.values().next().value;
  }

  async settled(): Promise<void> {
    await Promise.all(this.#unanswered);
  }
}
