"""`uav-rl sweep`: one scenario over seeds and ranges of settings."""
