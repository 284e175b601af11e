"""Vehicle models, the world, and the PX4 stand-in's behaviour."""
