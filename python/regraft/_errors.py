"""Exceptions, whose text is the library's message."""


class Error(Exception):
    """The base of the three below."""


class InvalidError(Error, ValueError):
    """An input, option or output cannot be used."""


class UnsupportedError(Error):
    """The request is valid, but cannot be evaluated here."""


class RefutedError(Error):
    """A check that the result had to pass said no."""
