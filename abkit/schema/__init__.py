"""What the data means. Only this package reads a name to learn a meaning."""
