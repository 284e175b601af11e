"""Thin rclpy shells. Nothing else imports rclpy."""
