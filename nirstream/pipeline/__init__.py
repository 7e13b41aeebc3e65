"""The synchronous way of a message: decode, score, monitor, store. One transaction a batch."""
