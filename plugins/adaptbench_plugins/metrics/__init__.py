"""From scores or words to one figure."""
