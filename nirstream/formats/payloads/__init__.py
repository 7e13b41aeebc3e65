"""The bytes of MQTT messages, to records and back."""
