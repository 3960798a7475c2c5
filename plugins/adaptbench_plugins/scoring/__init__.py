"""From models and test speech to scores or words."""
