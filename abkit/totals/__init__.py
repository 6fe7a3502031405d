"""From a table of totals to a summary."""
