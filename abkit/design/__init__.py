"""Each experiment's windows, phases, gaps and triggers, as small tables that the SQL joins."""
