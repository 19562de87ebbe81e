"""From a file or frame to a checked trial table."""
