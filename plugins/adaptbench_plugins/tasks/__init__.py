"""The questions that systems are asked."""
