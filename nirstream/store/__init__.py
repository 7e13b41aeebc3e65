"""SQLite: results, spectra, lab values, alarms, the outbox and the journal."""
