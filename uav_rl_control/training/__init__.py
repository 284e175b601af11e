"""Environments and learners for the shipped models."""
