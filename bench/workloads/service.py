"""A log service in miniature, for the given CPU seconds. Debian's CPython has no frame pointers."""

import ast
import dataclasses
import gzip
import inspect
import json
import operator
import re
import sys
import time

PLUGIN = inspect.getsource(dataclasses)


def serve(batch: int) -> bytes:
    log = "\n".join(json.dumps({f"span{line}": batch / (line + 1),
                                "user": f"u{line * 7919 % 1009}"})
                    for line in range(1500))
    entries = sorted((json.loads(line) for line in log.splitlines()),
                     key=operator.itemgetter("user"))
    users = set(re.findall(r"u\d+", log))
    compile(ast.parse(PLUGIN), "plugin", "exec")
    return gzip.compress(f"{entries}{users}".encode(), compresslevel=6)


def main() -> None:
    deadline = time.process_time() + float(sys.argv[1])
    batch = 0
    while time.process_time() < deadline:
        serve(batch := batch + 1)


if __name__ == "__main__":
    main()
