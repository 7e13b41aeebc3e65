"""What can be wrong with a line, and the one state machine behind every alarm."""
