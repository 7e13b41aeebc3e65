"""The broker: spectra and commands in, results and retained topics out."""
