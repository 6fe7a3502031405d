"""Frozen data that the layers share: metrics, designs, moments, and the summary of an experiment."""
