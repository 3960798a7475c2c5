"""Makes the tables under docs/results/. Its README says how a page is written."""
