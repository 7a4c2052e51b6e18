"""A root for chroot that holds bareperf, the libraries that it needs, and nothing else."""

import re
import shutil

from support.command import BAREPERF, run


def bare_root(root):
    for path in [BAREPERF, *re.findall(r"/\S+", run(["ldd", BAREPERF]).stdout)]:
        (root / str(path)[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / str(path)[1:])
    return root
