"""What the trials of one run prove: intervals, conditions, comparisons, claims and the gate."""
