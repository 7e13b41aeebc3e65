from pathlib import Path

import click

from nirstream.cli.data_options import NEW_FILE, check_outputs
from nirstream.cli.line_options import config_option, line_option, period_options, read_period
from nirstream.cli.printing import say


@click.command(short_help="Write a line's period report as one HTML file.")
@click.option("--output", "-o", type=NEW_FILE, required=True, help="The HTML file to write.")
@config_option
@line_option
@period_options
def command(
    output: Path, config_path: Path, line: str | None, since: str | None, until: str | None
) -> None:
    """Write a line's period report: health, accuracy, batches, checks, alarms and changes.

    \b
    nirstream report --since 2027-01-01 --until 2027-02-01 -o january.html
    """
    import time
    from datetime import UTC

    from nirstream.config.loading import load_config
    from nirstream.reports.period.document import period_page
    from nirstream.reports.period.gathering import gather_period
    from nirstream.store.database import FILE_NAME, reading

    config = load_config(config_path)
    line = config.line(line)
    settings = config.lines[line]
    models = [product.model for product in settings.all_products.values()]
    check_outputs([output], [config_path, config.state_dir / FILE_NAME, *models])
    span = read_period(since, until, settings.time_zone)
    with reading(config.state_dir) as db:
        period = gather_period(db, line, settings, *span, time.time())
    output.write_text(period_page(period, settings.time_zone or UTC), encoding="utf-8")
    for record in period.analytes:
        name = f"{record.product} {record.analyte.name}".strip()
        for each in record.models:
            say(f"{name}, model {each.model.id}, {len(each.pairs)} pairs: {each.test.conclusion}")
        if not record.models:
            say(f"{name}: no lab value paired in this period")
    say(f"Wrote the report to {output}")
