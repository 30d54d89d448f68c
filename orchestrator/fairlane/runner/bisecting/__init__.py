"""`fairlane bisect`: lists the revisions, searches them, and plans the proof."""
