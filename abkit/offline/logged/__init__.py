"""Offline answers from the logs themselves: how good the logged scores are, and what another order would earn."""
