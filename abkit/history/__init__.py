"""Many experiments: whether offline metrics and proxies predict online results."""
