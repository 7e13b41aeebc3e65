"""Prometheus: the metrics' names, their samples, and a scrape that lets scoring go on."""
