# Every key, with its default unless the comment says "for example".
# Paths are relative to this file, and may name environment variables.

mqtt:
  host: 127.0.0.1
  port: 8883                # for example; 1883, or 8883 with tls
  protocol: auto            # 5, or 3.1.1 if the broker does not answer to that; or name one
  client_id: hall-a         # for example; otherwise made up once and kept in the database
  username: nirstream       # for example
  password_file: secrets/mqtt_password   # for example; or `password`, in this file
  session_expiry_h: 720     # how long the broker must keep messages while the daemon is away
  keepalive_s: 15
  tls:                      # for example; `true` trusts the system's authorities; `false` is none
    ca_file: secrets/ca.crt
    cert_file: secrets/daemon.crt        # only if the broker wants a client certificate
    key_file: secrets/daemon.key

http:
  host: 127.0.0.1           # 0.0.0.0 lets the network read the page and the metrics
  port: 17800
  names: [nir.plant.example]   # for example; host names besides this computer's own

modbus:                     # for example; without this section there is no Modbus server
  host: 127.0.0.1           # 0.0.0.0 lets the network read
  port: 5020
  word_order: high_first    # or low_first, of the two registers of a 32-bit number
  write_from: [192.0.2.10]  # for example; addresses or networks. By default nobody may write

opcua:                      # for example; without this section there is no OPC UA server
  host: 127.0.0.1
  port: 4840
  users:                    # for example
    plc:
      password_file: secrets/opcua_password   # or `password`, in this file
      write: true           # for example; by default a user only reads
  anonymous: false          # for example; by default anyone may read on loopback, and nobody elsewhere
  unencrypted: false        # for example; by default allowed on loopback alone
  cert_file: secrets/opcua.crt           # for example; by default the daemon makes its own
  key_file: secrets/opcua.key
  client_certificates: [secrets/plc.der] # for example; by default any, as the login decides

state_dir: state            # the database and the token

storage:
  budget_gb: 20             # the oldest raw spectra and single results make way at this size
  min_history_days: 5       # storage_low is raised if results will reach back less far

notifications:              # for example; any URL of apprise, under a name of your choice
  shift:
    url: mailto://alarms.plant.example?from=nir@plant.example&to=shift@plant.example
    min_severity: warning   # info, warning or critical
  on-call:
    url_file: secrets/on_call_url        # keeps a secret URL out of this file
    min_severity: critical

lines:
  belt1:
    model: fat.json
    collect: []             # such as [fat (%)]: analytes to gather samples of, with or without a model
    ask_every_h: 4          # the least time between requests for a lab sample; null never asks
    analytes:               # for example; none needs an entry
      fat:
        low: 10             # out_of_spec watches these two
        high: 30
        deadband: 0.5       # how far back inside before it clears; by default half of sigma
        sigma: 1.5          # the expected residual; by default the model's own error
        rmse_limit: 2.5     # by default it follows from sigma
        checked_by_lab: true   # false if no lab ever measures it, so that none is awaited
        indicative: false   # true keeps its health out of the line's; it still has its own
        lab_names: [FAT_SOX]   # for example; what the lab calls it, in messages and exports

    # What the instrument sends
    format: json            # or text, float32, float64, int16, uint16, int32, uint32
    byte_order: little      # of binary formats
    header: false           # true if a float64 time and a uint64 sequence number come first;
                            # `each` if they come before each scan
    channels: null          # of one scan, where a text or binary message may hold several
    period_s: null          # between the scans of a message that has one time and no `period_s`
    scale: 1                # each value is multiplied by this
    reversed: false         # true if the channels come in the opposite order to the model's
    quantity: absorbance    # for example; or reflectance, reflectance_percent, counts; else the model's
    references:             # of counts
      max_age_h: 24         # reference_old is raised after this long
      max_change: 0.1       # white_changed is raised by this share in level, or half of it in shape
      saturation: null      # the count at which the detector is full; else it is recognised
    axis: null              # a list, or `first`, `last` and `channels`; else the model's
    axis_unit: null         # nm, um or cm-1; else it is told from the numbers
    resample: false         # true brings a spectrum on another axis onto the model's
    average: 1              # this many scans make one result
    ok_values: [true, 1, ok]   # any other value of the field `ok` is a fault of the instrument
    probe: null             # takes only the scans with this `probe`
    time_unit: s            # of times that are numbers; or ms, us, ns
    time_zone: Europe/Berlin   # for example; without it, a time needs an offset
    fields:                 # dots lead into nested objects and lists; null ignores a field
      values: values
      id: id
      time: time
      seq: seq
      sample_id: sample_id
      product: product
      belt: belt
      axis: axis
      axis_unit: axis_unit
      quantity: quantity
      period_s: period_s
      held_s: held_s
      ok: ok
      probe: probe
      batch: batch
      standard: standard
      dark: dark            # null if the instrument has subtracted it
      white: white
    lab_fields:
      values: values        # an object by analyte or a list of results; or {fat: results.FAT}
      sample_id: sample_id
      time: time
      start: start          # these two are a composite sample's
      end: end
      revision: revision
      analyte: analyte      # these three are those of each result in a list
      value: value
      unit: unit
    sample_fields: null     # sample_id, time, start and end; by default as in lab_fields
    state_fields:
      belt: belt
      product: product
      maintenance: maintenance
      batch: batch
      standard: standard
      bare: belt            # the signal that a message such as 1 or 0 gives
    topics:
      spectrum: nirstream/belt1/spectrum
      lab: nirstream/belt1/lab
      sample: nirstream/belt1/sample
      state: nirstream/belt1/state
      result: nirstream/belt1/result
      health: nirstream/belt1/health
      alarm: nirstream/belt1/alarm       # followed by /<alarm>/<product>/<analyte>
      batch: nirstream/belt1/batch

    # Pairing lab values
    transport_delay_s: 0    # from the instrument to the sampling point; negative if that is first
    window_s: 60            # the predictions in this span are averaged
    window_pairs: 20        # the rolling statistics cover this many
    min_pairs: 5            # with fewer, accuracy is unknown
    lab_overdue_h: 72       # and so it is once the latest pair is this old

    # Watching the spectra
    no_spectra_s: 60
    max_age_s: 30           # an older spectrum is not live; also the tolerance between clocks
    smoothing_s: 30         # the time constant of the prediction that out_of_spec watches
    changeover_s: 30        # spectra stay out of averages for this long after a product change
    empty_belt:
      level_below: 0.1      # for example; a mean absorbance beyond these means no product
      level_above: 5
      max_s: 1800           # no_product is raised after this long
    checks:                 # on standards, which need no entry
      limit: 0.5            # a move of this many sigmas raises check_failed
      overdue_h: 72         # check_overdue is raised this long after a standard's last check
      overdue_h_by_standard: {}   # such as {polystyrene: 200}
      longest_s: 600        # check_left_on is raised after this long
    alarms:                 # for example; the defaults are in docs/reference/alarms.md
      out_of_spec: {severity: critical, delay_s: 60, clear_delay_s: 30}

  belt2:                    # for example: several products, and an instrument with its own JSON
    products:
      beef: {model: fat.json, analytes: {fat: {high: 20}}}
      pork: {model: fat.json}
    topics: {spectrum: hall-a/nir2/scan}
    fields: {values: scan.data, time: meta.timestamp, id: meta.scanId, product: meta.recipe}
    time_unit: ms

  belt3:                    # for example: recipes that share one calibration, made in shifts
    model: fat.json
    analytes: {fat: {low: 5}}   # holds for each recipe, unless that says otherwise
    products:
      lean: {analytes: {fat: {high: 12}}}
      regular: {analytes: {fat: {low: 15, high: 22}}}
      other:
    default_product: other  # stands in for any product that is not listed
    time_zone: Europe/Berlin
    shifts: {early: "06:00", late: "14:00", night: "22:00"}   # when each starts
