"""Fuzzes the parsers, or replays their seeds. BUILD is the folder that holds the programs."""

import argparse
import os
import pathlib
import re
import signal
import subprocess
import sys
import time

import seeds

FOUND = pathlib.Path(__file__).parent / "found"
LONGEST_INPUT = 8192
SECONDS_FOR_AN_INPUT = 60


def write_seeds(build, target):
    folder = build / "seeds" / target
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.iterdir():
        old.unlink()
    for number, seed in enumerate(seeds.MAKERS[target](build)):
        (folder / str(number)).write_bytes(seed.encode() if isinstance(seed, str) else seed)
    return folder


def program(build, target):
    """Return the program that holds the target, and its environment."""
    name = "fuzz_target" if target in seeds.ON_TARGET else "fuzz_host"
    return build / name, {**os.environ, "FUZZ_TARGET": target, "BAREPERF_THREADS": "1",
                          "FUZZ_KERNEL": str(build / "kernel"),
                          "UBSAN_OPTIONS": "print_stacktrace=1"}


def replay(build, target):
    """Every generated seed must be accepted. Inputs that once found a fault need only be safe."""
    made = sorted(write_seeds(build, target).iterdir())
    path, environment = program(build, target)
    done = subprocess.run([path, *made, *sorted(FOUND.glob(f"{target}/*"))], env=environment,
                          stdout=subprocess.PIPE, text=True, timeout=300, check=False)
    passed = done.returncode == 0 and all(f"{seed}: accepted" in done.stdout for seed in made)
    print(f"{target}: {len(made)} seeds" if passed else f"{target} FAILED:\n{done.stdout}")
    return passed


def cpu_seconds(pid):
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(build, target, seconds):
    """Run for that much CPU time, so that a busy machine does not shorten the search."""
    corpus, log = build / "corpus" / target, build / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    path, environment = program(build, target)
    command = [path, corpus, write_seeds(build, target), *FOUND.glob(target),
               f"-max_len={LONGEST_INPUT}", f"-timeout={SECONDS_FOR_AN_INPUT}",
               "-rss_limit_mb=1024", "-malloc_limit_mb=256", "-print_final_stats=1",
               f"-artifact_prefix={build}/{target}-"]
    spent = 0.0
    with log.open("w") as output, subprocess.Popen(command, env=environment,
                                                   stderr=output) as child:
        while child.poll() is None and (spent := cpu_seconds(child.pid)) < seconds:
            time.sleep(1)
        child.send_signal(signal.SIGUSR1)  # libFuzzer then ends after the input at hand
    runs = re.search(r"executed_units: (\d+)", log.read_text(errors="replace"))
    print(f"{target}: {spent:.0f} s of CPU, {runs[1] if runs else 0} inputs, "
          + (f"FAILED; see {log}" if child.returncode else "no fault"), flush=True)
    return child.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(seeds.MAKERS)} (all)")
    parser.add_argument("--replay", action="store_true")
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time for each target")
    options = parser.parse_intermixed_args()
    build = options.build.resolve()
    results = [replay(build, target) if options.replay else fuzz(build, target, options.seconds)
               for target in options.targets or seeds.MAKERS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
