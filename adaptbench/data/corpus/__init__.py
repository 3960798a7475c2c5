"""Utterances, and reading the files that hold them."""
