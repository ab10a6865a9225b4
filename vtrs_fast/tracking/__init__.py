"""The filter that follows a device, using any method's candidates. See docs/tracking.md."""
