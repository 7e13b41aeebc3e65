"""Every alarm: how serious it is, what it does to the line's health, and what to check."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from nirstream.monitor.health import HealthStatus

Severity: TypeAlias = Literal["info", "warning", "critical"]

# A PLC knows each alarm by its place in this list, so a new one goes at the end.
AlarmName: TypeAlias = Literal[
    "rmse_high",
    "residual_drift",
    "spectral_drift",
    "out_of_spec",
    "bad_spectra",
    "no_spectra",
    "no_product",
    "lab_overdue",
    "lab_held",
    "data_gap",
    "clock_skew",
    "broker_down",
    "storage_low",
    "product_unsure",
    "model_refused",
    "messages_refused",
    "message_set_aside",
    "broker_limited",
    "reference_old",
    "white_changed",
    "check_failed",
    "check_overdue",
    "check_left_on",
]
Scope: TypeAlias = Literal["line", "product", "analyte"]


@dataclass(frozen=True, slots=True)
class AlarmKind:
    """`title` is its name for people. `scope` says what there is one such alarm for.

    Each verdict's reason is stored, so `reason` stands in for a message whose figures keep moving.
    """

    title: str
    scope: Scope
    severity: Severity
    health: HealthStatus
    advice: str
    delay_s: float = 0
    clear_delay_s: float = 0
    reason: str = ""


KINDS: dict[AlarmName, AlarmKind] = {
    "rmse_high": AlarmKind(
        "Large errors",
        "analyte",
        "critical",
        "out_of_specification",
        "Go by the lab for now. Check the sampling point, the sample times and the window.",
    ),
    "residual_drift": AlarmKind(
        "Drift against the lab",
        "analyte",
        "critical",
        "out_of_specification",
        "Go by the lab for now. Clean the window and ask what changed then. "
        "If the drift stays, have the model recalibrated.",
    ),
    "spectral_drift": AlarmKind(
        "The spectra have changed",
        "product",
        "warning",
        "out_of_specification",
        "Check the window, the lamp and the product on the belt, and take a lab sample.",
        reason="The spectra are unlike the calibration's.",
    ),
    "out_of_spec": AlarmKind(
        "Product out of spec",
        "analyte",
        "warning",
        "good",  # the product is off, not the number
        "Check the process. If the line's status is not good, confirm with the lab first.",
        delay_s=10,
        clear_delay_s=10,
    ),
    "bad_spectra": AlarmKind(
        "Bad spectra",
        "line",
        "critical",
        "failure",
        "Check the instrument and what it sends: `nirstream check --listen` shows it.",
        clear_delay_s=5,
    ),
    "no_spectra": AlarmKind(
        "No spectra",
        "line",
        "critical",
        "failure",
        "Check that the instrument is scanning and can reach the broker.",
    ),
    "no_product": AlarmKind(
        "No product",
        "line",
        "warning",
        "failure",
        "Look at the belt. If product is on it, check the lamp and the belt's signal.",
        delay_s=10,
    ),
    "lab_overdue": AlarmKind(
        "Lab value overdue",
        "analyte",
        "info",
        "maintenance_required",
        "Take a sample for the lab. `nirstream lab list` shows values that did not pair.",
    ),
    "lab_held": AlarmKind(
        "Lab value held",
        "analyte",
        "warning",
        "good",
        "Check the value against the lab's record, then correct, retime, withdraw or confirm it.",
    ),
    "data_gap": AlarmKind(
        "Data were lost",
        "line",
        "warning",
        "good",  # what did arrive is as good as ever
        "Check the instrument's link and the broker's queue limit. Send lost lab values again.",
        clear_delay_s=600,
    ),
    "clock_skew": AlarmKind(
        "Wrong clock",
        "line",
        "warning",
        "maintenance_required",
        "Set the instrument and this computer to one time server, and check the time zone.",
        clear_delay_s=10,
    ),
    "broker_down": AlarmKind(
        "Broker out of reach",
        "line",
        "critical",
        "failure",
        "Check the broker, the network, and this daemon's password and permissions there.",
        delay_s=10,
    ),
    "storage_low": AlarmKind(
        "Storage low",
        "line",
        "warning",
        "maintenance_required",
        "Free some disk space or raise storage.budget_gb, and close whatever locks the database.",
    ),
    "product_unsure": AlarmKind(
        "Which product is running?",
        "line",
        "warning",
        "out_of_specification",
        "Look at the belt and name its product again: from the PLC, or `nirstream line product`.",
        delay_s=10,
    ),
    "model_refused": AlarmKind(
        "Model file refused",
        "product",
        "critical",
        "out_of_specification",
        "Put the right model file back and reload. If the change is meant, activate the file "
        "with --allow-change.",
    ),
    "messages_refused": AlarmKind(
        "Messages refused",
        "line",
        "warning",
        "good",
        "`nirstream export refusals` shows them. Mend the sender, and send lost lab values again.",
        clear_delay_s=600,
    ),
    "message_set_aside": AlarmKind(
        "A message was set aside",
        "line",
        "critical",
        "good",  # the other messages are as good as ever
        "This is a fault in nirstream. Report it, with that file and the daemon's log.",
        clear_delay_s=600,
    ),
    "broker_limited": AlarmKind(
        "Broker too limited",
        "line",
        "warning",
        "good",
        "Lift that limit at the broker, or messages may be lost while the daemon is away.",
    ),
    "reference_old": AlarmKind(
        "Old references",
        "line",
        "warning",
        "maintenance_required",
        "Have the instrument measure its dark and white references, and send them.",
    ),
    "white_changed": AlarmKind(
        "The white reference has changed",
        "line",
        "critical",
        "out_of_specification",
        "Clean the white tile and measure it again. If the lamp or the tile was changed, "
        "accept the new white on the page or with `nirstream line accept-white`.",
    ),
    "check_failed": AlarmKind(
        "The check on a standard has failed",
        "analyte",
        "critical",
        "out_of_specification",
        "Clean the window and the standard, and check again. If the change is there to stay, "
        "adjust the model; if the standard is a new one, set its baseline.",
    ),
    "check_overdue": AlarmKind(
        "A check is due",
        "line",
        "warning",
        "maintenance_required",
        "Scan the standard. If it is no longer in use, run `nirstream standard retire`.",
    ),
    "check_left_on": AlarmKind(
        "A check was left on",
        "line",
        "critical",
        "function_check",
        "Take the standard away and end the check, where it was begun.",
    ),
}
