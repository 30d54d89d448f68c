"""A study's shards as the pods of one Indexed Job. Only `cluster` needs the Kubernetes client."""
