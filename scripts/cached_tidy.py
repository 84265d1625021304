"""Runs clang-tidy, skipping each file that has passed before with the same inputs.

The inputs are the file, every header it includes, its compiler flags, .clang-tidy and the tool's version.
The checkout's folder is not among them, so all clones on a machine share their results.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

TIDY = ["clang-tidy-19", "--quiet"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "basalt" / "clang-tidy"
BUILD_TYPE_FLAGS = ("-O", "-g", "-DNDEBUG")
UNUSED_RESULT_LIFETIME_SECONDS = 30 * 24 * 3600


class CompileCommand(TypedDict):
    """An entry of a compilation database."""

    directory: str
    file: str
    arguments: list[str]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True).stdout


def generate_headers(build_dir: Path) -> None:
    """Sources include Protobuf's headers, which exist only once the build has made them."""
    listing = output_of("ninja", "-C", build_dir, "-t", "targets", "all")
    targets = [line.partition(":")[0] for line in listing.splitlines()]
    headers = [target for target in targets if target.endswith(".pb.h") and not os.path.isabs(target)]
    subprocess.run(["ninja", "-C", build_dir, "--quiet", "build.ninja", *headers], check=True)


def compile_commands(build_dir: Path) -> dict[str, CompileCommand]:
    """Each file's command, less the flags of the build type, so that all build types share results."""
    commands: dict[str, CompileCommand] = {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text(encoding="utf-8")):
        words = [word for word in shlex.split(entry["command"]) if not word.startswith(BUILD_TYPE_FLAGS)]
        commands[entry["file"]] = {"directory": entry["directory"], "file": entry["file"], "arguments": words}
    return commands


def included_files(database: Path, jobs: int) -> dict[str, list[str]]:
    """For each source, all the files that compiling it reads. One that does not preprocess is left out."""
    scanner = ["clang-scan-deps-19", "-format=experimental-full", "-j", str(jobs)]
    scan = output_of(*scanner, f"-compilation-database={database}")
    units = json.loads(scan)["translation-units"] if scan else []
    return {command["input-file"]: command["file-deps"] for unit in units for command in unit["commands"]}


@functools.cache
def digest(file: str | Path) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()


def result_key(tool: str, command: CompileCommand, includes: list[str], root: Path, build_dir: Path) -> str:
    inputs = "\n".join([tool, *command["arguments"], *(f"{file} {digest(file)}" for file in includes)])
    portable = inputs.replace(str(build_dir), "<build>").replace(str(root), "<root>")
    return hashlib.sha256(portable.encode()).hexdigest()


def forget_unused_results() -> None:
    for result in CACHE.iterdir():
        if time.time() - result.stat().st_mtime > UNUSED_RESULT_LIFETIME_SECONDS:
            result.unlink(missing_ok=True)


def check_source(source: str, key: str | None, database: Path) -> bool:
    if key and (CACHE / key).exists():
        (CACHE / key).touch()
        return True
    start = time.monotonic()
    run = subprocess.run([*TIDY, "-p", database.parent, source], check=False, capture_output=True, text=True)
    passed = run.returncode == 0
    details = "" if passed else f"\n{run.stdout}{run.stderr}"
    print(f"clang-tidy {os.path.relpath(source)} ({time.monotonic() - start:.0f} s){details}")
    if passed and key:
        (CACHE / key).touch()
    return passed


def sources_covering(files: Iterable[Path]) -> list[str]:
    """A header is checked through the source of the same name, and through any other that includes it."""
    sources = {file.with_suffix(".cc") for file in files}
    return sorted(str(source) for source in sources if source.exists())


def check(files: list[str], root: Path, build_dir: Path, jobs: int) -> bool:
    """Prints the findings in `files`, which are relative to `root`, and returns whether there were none."""
    sources = sources_covering(root / file for file in files)
    if not sources:
        return True
    generate_headers(build_dir)
    commands = compile_commands(build_dir)
    unbuilt = [source for source in sources if source not in commands]
    for source in unbuilt:
        print(f"{os.path.relpath(source)}: no CMake target builds this file")
    sources = [source for source in sources if source in commands]

    CACHE.mkdir(parents=True, exist_ok=True)
    forget_unused_results()
    tool = " ".join([*TIDY, output_of(TIDY[0], "--version").splitlines()[0], digest(root / ".clang-tidy")])
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        database = Path(folder) / "compile_commands.json"
        database.write_text(json.dumps([commands[source] for source in sources]), encoding="utf-8")
        keys = {
            source: result_key(tool, commands[source], includes, root, build_dir)
            for source, includes in included_files(database, jobs).items()
        }
        passed = list(pool.map(lambda source: check_source(source, keys.get(source), database), sources))
    return all(passed) and not unbuilt
