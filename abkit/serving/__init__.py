"""`abkit explore`: a page on this machine that asks what `abkit slice` answers."""
