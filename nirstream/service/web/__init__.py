"""The web server, the operator's page, and the client that commands use."""
