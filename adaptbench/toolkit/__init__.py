"""Building blocks of model families and front-ends. Plugins import them; the engine never does."""
