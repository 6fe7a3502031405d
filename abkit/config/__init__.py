"""abkit.toml: the settings as types, and the reading of them."""
