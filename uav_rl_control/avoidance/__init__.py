"""Obstacles, the collision critic and the barrier filter."""
