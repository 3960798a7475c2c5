"""What the command line suggests for trying a new method in a built-in suite."""
