"""A finished run's system at work on new audio."""
