"""The sraudit command."""

import signal
import sys

from sraudit import _core


def main() -> int:
    # Python's handler would only set a flag, which the engine never looks at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.main(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
