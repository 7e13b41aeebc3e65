"""The only asyncio code: MQTT, the web server, metrics, notifications and systemd."""
