"""What can be known of a dive without flying it."""
