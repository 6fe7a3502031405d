"""The typed rows of a log, their ledger, and the --db store."""
