"""Running code in a Python process of its own."""

import signal
import subprocess
import sys
import time


def start_python(code):
    # A job that a shell starts in the background inherits an ignored Ctrl-C.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{code}"
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True)


def output_after_ctrl_c(child, seconds):
    """Interrupts `child` this long after its first line, and returns what it prints then."""
    try:
        child.stdout.readline()
        time.sleep(seconds)
        child.send_signal(signal.SIGINT)
        return child.communicate(timeout=30)[0]
    finally:
        child.kill()
