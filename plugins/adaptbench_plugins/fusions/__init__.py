"""Ways to make one system from the answers of several."""
