"""`fairlane tune`: which candidates to run, and what the proof shows. It runs nothing itself."""
