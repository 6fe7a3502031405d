"""Open any supported file or frame as a table that the engine can scan. Event logs and offline input share it."""
