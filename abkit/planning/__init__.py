"""Before an experiment: how large it must be, and whether the tests keep to alpha on its data."""
