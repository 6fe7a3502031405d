"""The results that are stored from week to week."""
