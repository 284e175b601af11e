"""The formats of logs. Each ends in the same flight record."""
