"""The harness for Python client libraries. It speaks docs/harness-protocol.md."""
