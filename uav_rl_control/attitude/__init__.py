"""The quadrotor's position loop and RBF actor-critic."""
