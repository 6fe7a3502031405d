"""Results as plain data, their JSON form, and the history that is stored from week to week."""
