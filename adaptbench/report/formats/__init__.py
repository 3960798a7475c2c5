"""Printing a `Document`. Each format makes sure that users' labels stay text in it."""
