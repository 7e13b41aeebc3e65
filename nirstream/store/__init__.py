"""SQLite, with one module for each table. All SQL is here."""
