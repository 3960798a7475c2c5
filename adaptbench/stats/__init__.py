"""Error rates, intervals and paired tests."""

__all__: list[str] = []
