"""The uav-rl command."""
