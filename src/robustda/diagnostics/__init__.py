"""Which method to trust, which rows are wrong, and why."""
