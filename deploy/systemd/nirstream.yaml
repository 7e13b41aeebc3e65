# After a change: sudo nirstream check && sudo systemctl reload nirstream
# A change to mqtt, http, modbus, opcua or state_dir needs `restart` instead of `reload`.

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

# For a control system. `sudo nirstream tags` prints the addresses.
# modbus:
#   host: 0.0.0.0
#   port: 502
#   write_from: []    # the addresses of the PLCs that may write
# opcua:
#   host: 0.0.0.0
#   port: 4840
#   users:
#     control: {password_file: $CREDENTIALS_DIRECTORY/opcua_password, write: false}

# The only folder that the service may write to.
state_dir: /var/lib/nirstream

# Put an apprise URL into /etc/nirstream/credentials/notification_url, and restart.
# notifications:
#   shift:
#     url_file: $CREDENTIALS_DIRECTORY/notification_url

lines:
  belt1:
    model: models/belt1.json
