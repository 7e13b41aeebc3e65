#!/bin/sh
# Installed as /usr/local/bin/nirstream. Lets `sudo nirstream check` find the service's secrets.
export CREDENTIALS_DIRECTORY="${CREDENTIALS_DIRECTORY:-/etc/nirstream/credentials}"
exec /opt/nirstream/current/bin/nirstream "$@"
