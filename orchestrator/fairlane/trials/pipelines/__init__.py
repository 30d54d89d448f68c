"""Members that consume, produce and commit. Every such trial is audited."""
