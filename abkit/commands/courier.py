"""A program that sends one message with Apprise. It reads the address from standard input, where no one else can."""

import json
import sys

FAILED, UNKNOWN_ADDRESS = 1, 3


def main() -> int:
    from apprise import Apprise, NotifyFormat, OverflowMode

    order = json.load(sys.stdin.buffer)
    if (service := Apprise.instantiate(order["url"])) is None:
        return UNKNOWN_ADDRESS
    if service.overflow_mode == OverflowMode.UPSTREAM:
        # A service may refuse a message that is too long, and would then refuse it on every run.
        service.overflow_mode = OverflowMode.SPLIT
    return 0 if Apprise(service).notify(order["body"], order["title"], body_format=NotifyFormat.TEXT) else FAILED


if __name__ == "__main__":
    sys.exit(main())
