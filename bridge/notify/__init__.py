"""Tells people and other systems of incidents. See docs/notifications.md."""
