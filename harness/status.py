"""What an output asks for the status, without a daemon."""

from types import SimpleNamespace

from nirstream.service.ports import DaemonStatus


def status_source(lines, batches=()):
    """`lines` has each line's status by name, and may be changed later."""
    daemon = DaemonStatus("id", "0", 0.0, True, False, "", 0, None, {}, [])
    return SimpleNamespace(
        config=SimpleNamespace(lines=lines),
        status=lambda with_lines: daemon,
        line_status=lines.__getitem__,
        alarm_statuses=lambda line: lines[line].alarms,
        running_batches=lambda line: batches,
    )
