"""Lab samples: which is which, their pairs, and what those say about accuracy."""
