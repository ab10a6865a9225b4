"""A filter over any method's candidates, which follows a device. See docs/tracking.md."""
