/** One instance's place in its group. */
export class Seat {
  evictions = 0;
  /** How often it has given up or lost partitions, or gone back to its group's commits. */
  revocations = 0;
  #isHeld = false;
  #memberId: string | undefined;

  /** A member that has been put out comes back under a new id. */
  joinedAs(memberId: string): void {
    if (this.#memberId && this.#memberId !== memberId) this.evicted("it joined as a new member");
    this.#memberId = memberId;
    this.joined();
  }

  joined(): void {
    this.#isHeld = true;
  }

  /** Of its own accord. */
  left(): void {
    this.#isHeld = false;
  }

  /** All signs until it has joined again are one eviction. */
  evicted(sign: unknown): void {
    console.error("put out of its group:", sign);
    if (this.#isHeld) this.evictions++;
    this.#isHeld = false;
  }

  /** Rethrows a commit's error, unless the group has moved on without the member or its generation. */
  survive(error: unknown, name: string | undefined): void {
    if (name === "UNKNOWN_MEMBER_ID") this.evicted(error);
    else if (name === "REBALANCE_IN_PROGRESS" || name === "ILLEGAL_GENERATION") console.error(error);
    else throw error;
  }
}
