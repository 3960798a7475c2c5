"""The systems that a run folder keeps, for use on new audio."""
