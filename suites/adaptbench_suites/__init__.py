"""The suites that run by name."""
