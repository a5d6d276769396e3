"""The `forehedge` command."""

import io
import os
import sys
from collections.abc import Sequence

from forehedge import Error, __version__

BAD_INPUT = 2
INTERRUPTED = 130

# Each command is the object of that name in the module of that name, imported only when it runs.
_COMMANDS = {
    "assign": "Match rows to columns at the least total cost.",
    "check": "Cross-check the online rules against plain Python on your own data.",
    "demo": "Compare the matching rules on a built-in example.",
    "infer": "Answer a query on a Bayesian or Markov network.",
    "simulate": "Score online rules against hindsight on your own data.",
    "train": "Learn a policy for a model of resources, by approximate dynamic programming.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    from cyclopts import App, CycloptsError, Parameter

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the terminal's encoding lacks must not cost the user the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = App(
        name="forehedge",
        help="Decide now, on a forecast that may be wrong.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for name, summary in _COMMANDS.items():
        app.command(f"forehedge.cli.{name}:{name}", name=name, help=summary)
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Keep Python's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (Error, CycloptsError, OSError) as error:
        print("forehedge:", " ".join(str(error).splitlines()), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0
