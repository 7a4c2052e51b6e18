#!/usr/bin/python3
"""Run the formatters' checks, the linters and the type checker.

usage: lint.py [FILE...]     (every file of the project by default)

clang-tidy takes each file's flags from the compilation databases under build/, the firmware's
included, so build first. A C file that no build compiles is checked as a Linux program.
"""

import concurrent.futures
import functools
import json
import os
import pathlib
import re
import shlex
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
LINUX_FLAGS = ["-std=gnu11", "-D_GNU_SOURCE", "-Iinclude", "-Iformat", "-Ihost"]
# The flags that change what the code means; the rest are the compiler's own business.
MEANINGFUL_FLAG = re.compile(
    r"-[DUI].|-std=|--target=|--sysroot=|-ffreestanding|-O|-nostdinc"
    r"|-m(cpu=|arch=|abi=|thumb$|arm$|general-regs-only|fpu=|float-abi=|32$)")
FLAGS_WITH_VALUE = ("-isystem", "-include", "-idirafter")
# The static analyser's default budget for each function is nine times this, and takes ten minutes.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=25000"]
# They are not on the search path of a Node.js from elsewhere.
WITH_DEBIAN_MODULES = ["env", "NODE_PATH=/usr/share/nodejs"]


def project_files() -> list[str]:
    found = []
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if name not in ("build", ".git")]
        found += [os.path.relpath(os.path.join(folder, name), ROOT) for name in names]
    return sorted(found)


@functools.cache
def cross_flags(compiler: str, specs: tuple[str, ...]) -> list[str]:
    """Return what clang needs in order to see a cross GCC's target and C library."""
    target = os.path.basename(compiler).removesuffix("-gcc")
    listing = subprocess.run([compiler, *specs, "-xc", "-E", "-Wp,-v", os.devnull],
                             capture_output=True, text=True, check=True).stderr
    folders = [os.path.normpath(line[1:]) for line in listing.splitlines() if line[:2] == " /"]
    return [f"--target={target}"] + [f"-isystem{name}" for name in folders if "/gcc" not in name]


def clang_flags(command: str) -> list[str]:
    compiler, *words = [word for word in shlex.split(command) if not word.endswith("ccache")]
    flags = []
    if os.path.basename(compiler).endswith(("-eabi-gcc", "-elf-gcc", "-gnu-gcc")):
        flags += cross_flags(compiler, tuple(word for word in words if "-specs=" in word))
    for word, following in zip(words, words[1:] + [""]):
        if word in FLAGS_WITH_VALUE:
            flags += [word, following]
        elif MEANINGFUL_FLAG.match(word):
            # clang 14 counts these extensions as part of the base set, and refuses their names.
            flags.append(re.sub(r"_zicsr|_zifencei", "", word))
    if any(flag.startswith("-march=rv32") for flag in flags):
        flags.append("--target=riscv32-unknown-elf")
    return flags


def compile_commands() -> dict[str, str]:
    """Return one command for each compiled file, preferring the host's build."""
    commands: dict[str, str] = {}
    databases = (ROOT / "build").rglob("compile_commands.json")
    for database in sorted(databases, key=lambda path: (len(path.parts), path)):
        for entry in json.loads(database.read_text()):
            commands.setdefault(os.path.relpath(entry["file"], ROOT), entry["command"])
    return commands


def is_shell_script(name: str) -> bool:
    with open(name, "rb") as file:
        return bool(re.match(rb"#!.*\b(ba)?sh\b", file.readline()))


def checks(files: list[str]) -> list[list[str]]:
    def ending(*suffixes: str) -> list[str]:
        return [name for name in files if name.endswith(suffixes)]

    typed = [name for name in ending(".py") if not name.startswith("tests/")]
    batches = [
        (["clang-format", "--dry-run", "--Werror"], ending(".c", ".h", ".cpp")),
        ([sys.executable, "-m", "flake8"], ending(".py")),
        ([sys.executable, "-m", "mypy"], typed),
        ([*WITH_DEBIAN_MODULES, "eslint", "--format=unix"],
         [name for name in ending(".js") if name.startswith("host/")]),
        ([*WITH_DEBIAN_MODULES, "node", "scripts/lint-style.js"], ending(".css")),
        (["shellcheck"], [name for name in files if is_shell_script(name)]),
    ]
    found = [command + names for command, names in batches if names]
    found += [[sys.executable, f"scripts/check_{subject}.py"] for subject in ("layers", "links")]
    commands = compile_commands()
    for name in ending(".c"):
        flags = clang_flags(commands[name]) if name in commands else LINUX_FLAGS
        found.append(["clang-tidy", "--quiet", name, "--", *flags, *ANALYSER_BUDGET])
    return found


def passes(command: list[str]) -> bool:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(f"FAILED: {' '.join(command[:3])}\n{done.stdout}{done.stderr}", flush=True)
    return done.returncode == 0


def main() -> int:
    files = [os.path.relpath(name, ROOT) for name in sys.argv[1:]] or project_files()
    os.chdir(ROOT)
    with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, checks(files)))
    print(f"lint: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
