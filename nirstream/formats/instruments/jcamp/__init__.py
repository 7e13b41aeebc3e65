"""JCAMP-DX files: `records` cuts one into blocks, `values` decodes a block's numbers, and
`spectra` says what they mean."""

from nirstream.formats.instruments.jcamp.records import is_jcamp
from nirstream.formats.instruments.jcamp.spectra import read_jcamp

__all__ = ["is_jcamp", "read_jcamp"]
