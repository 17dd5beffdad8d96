"""One module for each system. README.md gives their settings."""
