"""The record of a batch or a shift, as it is published."""

import msgspec

from nirstream.formats.times import format_time
from nirstream.monitor.batch_record import BatchRecord


def encode_batch(record: BatchRecord) -> bytes:
    analytes = {
        name: {
            "unit": tally.unit,
            "mean": tally.mean,
            "sd": tally.sd,
            "min": tally.least,
            "max": tally.most,
            "usable": tally.usable,
            "usable_share": tally.usable / record.results,
        }
        for name, tally in record.analytes.items()
    }
    return msgspec.json.encode(
        {
            "batch": record.name,
            "kind": record.kind,
            "product": record.product,
            "start": format_time(record.start),
            "end": format_time(record.end),
            "results": record.results,
            "analytes": analytes,
        }
    )
