mqtt: {host: 127.0.0.1, port: 1883}
http: {port: 17800}
state_dir: state
lines:
  belt1:
    model: fat.json
