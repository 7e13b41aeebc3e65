"""`nirstream send`: from an instrument's files to the broker. Nothing here is peculiar to Linux."""
