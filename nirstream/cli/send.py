from pathlib import Path

import click

from nirstream.cli.data_options import EXISTING, EXISTING_FILE


@click.command(short_help="Publish an instrument's files, or watch its folder.")
@click.argument("paths", nargs=-1, required=True, type=EXISTING, metavar="PATH...")
@click.option("--line", required=True, help="The line that the spectra are for.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The broker.")
@click.option("--port", type=click.IntRange(1, 65535), help="[default: 1883, or 8883 with TLS]")
@click.option("--watch", is_flag=True, help="Keep running, and send each file that appears.")
@click.option("--topic", help="[default: nirstream/LINE/spectrum]")
@click.option("--username", help="Log in as this user.")
@click.option("--password-file", type=EXISTING_FILE, help="That user's password.")
@click.option("--tls/--no-tls", default=None, help="Encrypt, or accept a password in the clear.")
@click.option("--ca-file", type=EXISTING_FILE, help="Encrypt, and trust this certificate.")
@click.option("--pattern", metavar="GLOB", help="In a folder, send just these, such as '*.csv'.")
@click.option(
    "--settle",
    "settle_s",
    type=click.FloatRange(0, 3600),
    default=2,
    show_default=True,
    metavar="SECONDS",
    help="A file is complete once it has not changed for this long.",
)
@click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=lambda: click.get_app_dir("nirstream"),
    help="Where to record what was sent.  [default: your folder of settings]",
)
@click.option("--again", is_flag=True, help="Also send what has been sent before.")
def command(
    paths: tuple[Path, ...],
    line: str,
    host: str,
    port: int | None,
    watch: bool,
    topic: str | None,
    username: str | None,
    password_file: Path | None,
    tls: bool | None,
    ca_file: Path | None,
    pattern: str | None,
    settle_s: float,
    state_dir: Path,
    again: bool,
) -> None:
    """Publish the spectra in these files and folders to a line, each once.

    It reads whatever `nirstream convert` does, and never changes or removes a file.
    """
    import logging

    from nirstream.sender.destination import find_destination
    from nirstream.sender.sending import Sender
    from nirstream.sender.watching import Watcher
    from nirstream.store.sent_files import sent_files

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("nirstream").setLevel(logging.INFO)
    mqtt: dict[str, object] = {"host": host, "port": port}
    mqtt |= {"username": username, "password_file": password_file}
    if ca_file or tls is not None:
        mqtt["tls"] = {"ca_file": ca_file} if ca_file else tls
    destination = find_destination(mqtt, line, topic)
    with sent_files(state_dir / destination.record_name) as record:
        watcher = Watcher(paths, pattern, settle_s, lambda f: not again and record.has_file(f))
        sender = Sender(destination, watcher, record, again=again)
        if watch:
            sender.watch()
        else:
            click.echo(sender.send_all())
