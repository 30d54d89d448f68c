"""The docker runtime: the same programs in containers, on Docker or Podman."""
