"""adaptbench beside its peers. Every figure that matters is a ratio within one run."""
