"""Which spectra are most worth a lab value."""
