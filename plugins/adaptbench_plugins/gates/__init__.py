"""Ways to judge speech that nobody has labelled."""
