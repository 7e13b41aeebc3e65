"""The one exception that stands for a user's mistake. Any other is a bug."""


class InputError(ValueError):
    """A file, option or message is wrong. The text says where, and what was expected."""
