"""How every kernel is compiled, and a word in the log when one is.

The word is at level INFO, so a program that imports nirstream shows it only if it asks to.
"""

import logging

from numba import njit
from numba.core import event

log = logging.getLogger(__name__)

# Sums may be reordered, and so vectorised. No flag here assumes away NaN or infinity.
# numba renews its cache only when a kernel's own file changes, so change those with any flag.
kernel = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


class _Announcer(event.Listener):
    """numba tells it of each function that it compiles, and of none that it finds in its cache."""

    def on_start(self, event: event.Event) -> None:
        function = event.data["dispatcher"].py_func
        if function.__module__.startswith("nirstream.") and not function.__name__.startswith("_"):
            log.info("compiling the kernel %s, for this and all later runs", function.__name__)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
