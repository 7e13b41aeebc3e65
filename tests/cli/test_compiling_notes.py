import os
import pty
import subprocess
import sys

# The smallest kernel, called from a command or from a user's program.
COMPILE = "from nirstream.model.kernels import bend; bend(1.0, 0.0, 0.0, 0.0, 2.0)"
COMMAND = f"""
import nirstream.cli.main as cli
cli.command = lambda prog_name: exec({COMPILE!r})
cli.main()
"""


def stderr_of(program, cache, *, terminal):
    ours, theirs = pty.openpty() if terminal else os.pipe()
    with os.fdopen(ours, "rb", 0) as reader, os.fdopen(theirs, "wb", 0) as writer:
        env = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        subprocess.run([sys.executable, "-c", program], stderr=writer, env=env, check=True)
        writer.write(b".")  # so that there is something to read
        said = b""
        while not said.endswith(b"."):
            said += reader.read(4096)
        return said[:-1].decode().strip()


def test_a_terminal_is_told_of_a_kernel_that_is_compiled_and_not_of_one_that_is_loaded(tmp_path):
    first, second = (stderr_of(COMMAND, tmp_path, terminal=True) for _ in range(2))
    assert first == "Note: compiling the kernel bend, for this and all later runs"
    assert second == ""


def test_a_pipe_and_a_program_that_imports_nirstream_are_told_nothing(tmp_path):
    assert stderr_of(COMMAND, tmp_path / "a", terminal=False) == ""
    assert stderr_of(COMPILE, tmp_path / "b", terminal=True) == ""
