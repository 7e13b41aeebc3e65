-- Times are epoch seconds. Text that is absent is empty.

CREATE TABLE settings (
    key TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;

-- Every model that a line has used or been offered, as its file would be without its data.
CREATE TABLE models (
    id TEXT PRIMARY KEY,
    content BLOB NOT NULL
);

-- The spectra and reference values that a model was made from, as MessagePack.
CREATE TABLE model_data (
    model TEXT PRIMARY KEY,
    content BLOB NOT NULL
);

-- What decides each analyte's number. Pairs, sigma and alarms belong to this, not to the model.
CREATE TABLE predictors (
    model TEXT NOT NULL,
    analyte TEXT NOT NULL,
    predictor TEXT NOT NULL,
    PRIMARY KEY (model, analyte)
);

-- What a line needs to carry on after a restart, as JSON.
CREATE TABLE lines (
    name TEXT PRIMARY KEY,
    state BLOB NOT NULL
);

-- One row a spectrum. These age out, oldest first.
CREATE TABLE results (
    serial INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    id TEXT NOT NULL,
    time REAL NOT NULL,
    received REAL NOT NULL,
    timed INTEGER NOT NULL,  -- whether a lab value may pair by `time`
    live INTEGER NOT NULL,
    seq INTEGER,
    sample_id TEXT NOT NULL,
    belt TEXT NOT NULL,  -- the signal, if it came with the spectrum
    product TEXT NOT NULL,
    model TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    state TEXT NOT NULL,
    health TEXT NOT NULL,
    predictions TEXT NOT NULL,  -- a JSON object by analyte
    level REAL,
    t2 REAL,
    q REAL,
    moment REAL AS (CASE WHEN timed THEN time ELSE received END),
    trust TEXT NOT NULL DEFAULT '{}',  -- the rest of each verdict, as JSON: see verdicts.py
    product_sure INTEGER NOT NULL DEFAULT 1,  -- 0 if a change of product may have been missed
    sample_key TEXT NOT NULL DEFAULT '',
    batch TEXT NOT NULL DEFAULT '',
    unlisted TEXT NOT NULL DEFAULT '',  -- the name of a product that was scored as the default
    scans INTEGER NOT NULL DEFAULT 1,
    standard TEXT NOT NULL DEFAULT ''  -- its name, if the scan was of one
);
CREATE INDEX results_by_time ON results (line, time, id);
CREATE INDEX untimed_by_arrival ON results (line, received) WHERE NOT timed;
CREATE INDEX tagged_by_id ON results (line, sample_key, moment) WHERE sample_key != '';
CREATE INDEX tagged_by_moment ON results (line, moment) WHERE sample_key != '';

-- Why a verdict is not good.
CREATE TABLE reasons (
    number INTEGER PRIMARY KEY,
    text TEXT NOT NULL UNIQUE
);

-- Absorbance on the model's axis, as little-endian float32. These age out before their results.
CREATE TABLE spectra (
    serial INTEGER PRIMARY KEY,
    absorbance BLOB NOT NULL
);

-- A line's references, its standards' spectra, and the sum of the scans that it is averaging, as
-- little-endian float64.
CREATE TABLE held_arrays (
    line TEXT NOT NULL,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (line, name)
);

-- The latest scans of each line that averages or takes counts. The checksum covers id and values.
CREATE TABLE taken_scans (
    line TEXT NOT NULL,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (line, number)
) WITHOUT ROWID;
CREATE UNIQUE INDEX scans_by_time ON taken_scans (line, time, checksum);

-- Each analyte of each product of a batch or shift that has ended. All but `results` is of the usable.
CREATE TABLE batches (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    kind TEXT NOT NULL,
    batch TEXT NOT NULL,
    product TEXT NOT NULL,
    start REAL NOT NULL,
    "end" REAL NOT NULL,
    results INTEGER NOT NULL,
    analyte TEXT NOT NULL,
    unit TEXT NOT NULL,
    usable INTEGER NOT NULL,
    mean REAL,
    sd REAL,
    least REAL,
    most REAL
);
CREATE INDEX shifts_by_name ON batches (line, batch) WHERE kind = 'shift';

-- Each check on a standard, for each analyte of each product, as it was judged then. Kept for good.
CREATE TABLE checks (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    time REAL NOT NULL,
    standard TEXT NOT NULL,
    scans INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    product TEXT NOT NULL,
    analyte TEXT NOT NULL,
    unit TEXT NOT NULL,
    move REAL,
    "limit" REAL,
    sigma REAL
);
CREATE INDEX checks_by_time ON checks (line, time);

-- Results and batch records that the broker has not yet acknowledged. A result's serial here is
-- no lower than its own.
CREATE TABLE outbox (
    serial INTEGER PRIMARY KEY,
    topic TEXT NOT NULL,
    payload BLOB NOT NULL,
    live_until REAL NOT NULL
);

-- The `ok` predictions of each minute in which the line was measuring.
CREATE TABLE summaries (
    line TEXT NOT NULL,
    minute REAL NOT NULL,
    product TEXT NOT NULL,
    analyte TEXT NOT NULL,
    count INTEGER NOT NULL,
    total REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    usable INTEGER DEFAULT NULL,  -- how many of them were, if that was recorded
    PRIMARY KEY (line, minute, product, analyte)
) WITHOUT ROWID;

-- The same for each hour, so that a year's trend is quick.
CREATE TABLE hours (
    line TEXT NOT NULL,
    hour REAL NOT NULL,
    product TEXT NOT NULL,
    analyte TEXT NOT NULL,
    count INTEGER NOT NULL,
    total REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    usable INTEGER,
    PRIMARY KEY (line, hour, product, analyte)
) WITHOUT ROWID;

-- When a line gave no `ok` predictions, and why.
CREATE TABLE pauses (
    line TEXT NOT NULL,
    "end" REAL NOT NULL,
    kind TEXT NOT NULL,
    start REAL NOT NULL,
    PRIMARY KEY (line, "end", kind, start)
) WITHOUT ROWID;

-- Each lab sample once, however often it is described. An id's `key` is the same in every spelling.
CREATE TABLE samples (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    line TEXT NOT NULL,
    sample_id TEXT NOT NULL,
    key TEXT NOT NULL,
    time REAL,
    precision_s REAL NOT NULL,
    "end" REAL,
    revision INTEGER,
    received REAL NOT NULL,
    sampled_at REAL,
    until REAL,
    left_at REAL,
    timed_by TEXT NOT NULL DEFAULT '',
    near REAL NOT NULL,
    question TEXT NOT NULL,
    unsettled INTEGER NOT NULL DEFAULT 0  -- whether it is to be paired again
);
CREATE INDEX samples_by_id ON samples (line, key, near);
CREATE INDEX samples_by_time ON samples (line, until);
CREATE INDEX samples_unsettled ON samples (line) WHERE unsettled;

-- Each lab value as it now stands, with its pair.
CREATE TABLE lab_values (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    line TEXT NOT NULL,
    sample INTEGER NOT NULL,
    sample_id TEXT NOT NULL,
    analyte TEXT NOT NULL,
    value REAL,
    unit TEXT NOT NULL DEFAULT '',
    route TEXT NOT NULL,
    corrected INTEGER NOT NULL DEFAULT 0,
    received REAL NOT NULL,
    revision INTEGER,
    confirmed INTEGER NOT NULL,
    held INTEGER NOT NULL,
    sampled_at REAL,
    until REAL,
    product TEXT NOT NULL,
    model TEXT NOT NULL,
    predictor TEXT NOT NULL,
    prediction REAL,
    spectra INTEGER NOT NULL,
    first_result INTEGER NOT NULL,
    with_outliers INTEGER NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX lab_by_sample ON lab_values (sample);
CREATE INDEX lab_by_time ON lab_values (line, sampled_at);
CREATE INDEX lab_pairs ON lab_values (line, predictor, analyte, sampled_at, sample_id)
    WHERE prediction IS NOT NULL AND value IS NOT NULL;
CREATE INDEX lab_waiting ON lab_values (line, received) WHERE prediction IS NULL;
CREATE INDEX lab_messages_waiting ON lab_values (line, received)
    WHERE prediction IS NULL AND route != 'file';
CREATE INDEX lab_held ON lab_values (line) WHERE held;

-- Everything that has been said of a sample, once, so that a repeat is known.
CREATE TABLE lab_statements (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    sample INTEGER NOT NULL,
    key TEXT NOT NULL,
    time REAL,
    precision_s REAL NOT NULL,
    "end" REAL,
    analyte TEXT NOT NULL,
    value REAL
);
CREATE INDEX statements_by_id ON lab_statements (line, key, time);
CREATE INDEX statements_by_sample ON lab_statements (sample);

-- Each correction, new time or id, withdrawal and confirmation.
CREATE TABLE lab_changes (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    time REAL NOT NULL,
    sample INTEGER NOT NULL,
    text TEXT NOT NULL,
    analyte TEXT NOT NULL,
    old REAL,
    was_sampled_at REAL,
    sampled_at REAL,
    by TEXT NOT NULL,
    why TEXT NOT NULL,
    user TEXT NOT NULL
);
CREATE INDEX changes_by_sample ON lab_changes (sample);

-- The mean of each pair's spectra, kept for recalibration.
CREATE TABLE pair_spectra (
    number INTEGER PRIMARY KEY,
    absorbance BLOB NOT NULL
);

-- Some single spectra of each sample that was collected, one after the other.
CREATE TABLE sample_scans (
    sample INTEGER PRIMARY KEY,
    absorbance BLOB NOT NULL
);

-- Raw spectra that have aged out on a collecting line, but whose lab value may still come.
CREATE TABLE awaited_spectra (
    serial INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    time REAL,  -- only of those round a mark, which stay for good
    product TEXT NOT NULL,
    model TEXT NOT NULL,
    absorbance BLOB NOT NULL
);
CREATE INDEX awaited_by_time ON awaited_spectra (line, time);

-- "Sample taken" events.
CREATE TABLE marks (
    line TEXT NOT NULL,
    key TEXT NOT NULL,
    time REAL NOT NULL,
    "end" REAL,
    sample_id TEXT NOT NULL,
    PRIMARY KEY (line, key, time)
) WITHOUT ROWID;
CREATE INDEX marks_by_time ON marks (line, time);

CREATE TABLE alarm_events (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    time REAL NOT NULL,
    alarm TEXT NOT NULL,
    product TEXT NOT NULL,
    analyte TEXT NOT NULL,
    change TEXT NOT NULL,
    state TEXT NOT NULL,
    severity TEXT NOT NULL,
    message TEXT NOT NULL,
    by TEXT NOT NULL,
    why TEXT NOT NULL
);
CREATE INDEX alarm_events_by_time ON alarm_events (line, time);

-- The audit trail: every command that a line carried out, and where among its results it came.
CREATE TABLE journal (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    time REAL NOT NULL,
    after_result INTEGER NOT NULL,
    command TEXT NOT NULL,  -- JSON
    outcome TEXT NOT NULL
);
CREATE INDEX journal_by_time ON journal (line, time);

-- The model that the journal's entry of this number made active.
CREATE TABLE activations (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    product TEXT NOT NULL,
    model TEXT NOT NULL
);

-- The latest messages other than spectra that could not be used, with their beginning.
CREATE TABLE refusals (
    number INTEGER PRIMARY KEY,
    line TEXT NOT NULL,
    time REAL NOT NULL,
    topic TEXT NOT NULL,
    reason TEXT NOT NULL,
    payload TEXT NOT NULL
);

-- The number by which a control system knows each line, analyte and product, kept for good.
CREATE TABLE addresses (
    line TEXT NOT NULL,
    kind TEXT NOT NULL,
    number INTEGER NOT NULL,
    name TEXT NOT NULL,
    unit TEXT NOT NULL
);

-- What a control system last wrote to each of its tags.
CREATE TABLE plc_writes (
    line TEXT NOT NULL,
    source TEXT NOT NULL,
    tag TEXT NOT NULL,
    value NOT NULL,  -- a whole number or text
    PRIMARY KEY (line, source, tag)
);
