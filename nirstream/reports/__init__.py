"""Figures for people: the tables that commands print, and HTML reports with their charts."""
