"""What operators do to alarms: choosing them, and reporting the outcome."""
