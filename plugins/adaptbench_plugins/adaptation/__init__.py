"""Ways to follow a speaker from session to session."""
