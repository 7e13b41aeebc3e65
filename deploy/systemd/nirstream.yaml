# After a change: sudo nirstream check && sudo systemctl reload nirstream
# A change to mqtt, http or state_dir needs `restart` instead of `reload`.

mqtt:
  host: 127.0.0.1
  port: 1883
  # Remove these two for a broker without logins.
  username: nirstream
  password_file: $CREDENTIALS_DIRECTORY/mqtt_password
  # For a broker on another computer, with port 8883:
  # tls: {ca_file: broker.crt}

http:
  port: 17800

# The only folder that the service may write to.
state_dir: /var/lib/nirstream

# Put an apprise URL into /etc/nirstream/credentials/notification_url, and restart.
# notifications:
#   shift:
#     url_file: $CREDENTIALS_DIRECTORY/notification_url

lines:
  belt1:
    model: models/belt1.json
