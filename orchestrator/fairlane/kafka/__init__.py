"""A cluster, its topics and its metrics."""
