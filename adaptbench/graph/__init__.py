"""A grid as a graph of pure stages with content-addressed results."""
