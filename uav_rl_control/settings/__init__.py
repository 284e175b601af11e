"""Scenarios, airframes and model files: typed, checked, and found in any install."""
