"""What every Python plugin needs, whether or not it imports the SDK."""
