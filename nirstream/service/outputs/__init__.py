"""One file for each way in which results and status leave the daemon."""
