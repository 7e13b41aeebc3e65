"""Finding the block of numbers among a grid's first rows, and which way its axis runs."""
