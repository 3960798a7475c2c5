"""Models trained on background speakers."""
