"""From a command line to a run's folder: its order, length, budget and shards."""
