"""A person's bias and slope: `making` a model of them, and the line's `objections`."""
