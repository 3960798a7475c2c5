"""From a suite to a run folder."""

__all__: list[str] = []
