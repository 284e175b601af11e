"""PX4's offboard protocol, with no I/O."""
