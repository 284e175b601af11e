"""Learned flight control for PX4."""

__version__ = "0.1.0"
