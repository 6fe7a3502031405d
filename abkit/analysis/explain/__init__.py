"""What stands beside a verdict: why a metric moved, what that is worth, and how the experiment was read."""
