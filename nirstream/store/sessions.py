"""What the broker should be keeping for each line."""

import json
import sqlite3

from msgspec import Struct

from nirstream.store.settings import save_setting, setting


class Session(Struct, frozen=True):
    """`name` is what the broker knows the line by, which a renamed line keeps.

    `owner` names the daemon and broker that it was made by, if it has been. `topics` has each
    one's kind.
    """

    name: str
    owner: str = ""
    topics: dict[str, str] = {}


def stored_session(db: sqlite3.Connection, line: str) -> Session:
    return Session(
        name=setting(db, f"session_name:{line}") or line,
        owner=setting(db, f"session:{line}") or "",
        topics=json.loads(setting(db, f"topics:{line}") or "{}"),
    )


def save_session(db: sqlite3.Connection, line: str, session: Session) -> None:
    save_setting(db, f"session_name:{line}", session.name)
    save_setting(db, f"session:{line}", session.owner)
    save_setting(db, f"topics:{line}", json.dumps(session.topics))
