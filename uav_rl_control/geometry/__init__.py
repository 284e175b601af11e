"""Frames, rotations and geodesy."""
