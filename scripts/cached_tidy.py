"""Runs clang-tidy, skipping each file that has passed before with the same inputs.

The inputs are the file, every header it includes, its compiler flags, .clang-tidy and the tool's version.
The checkout's folder is not among them, so all clones on a machine share their results.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypedDict

from tidy_batch import TIDY, Batch, Report

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "basalt" / "clang-tidy"
BUILD_TYPE_FLAGS = ("-O", "-g", "-DNDEBUG", "-fno-math-errno", "-fno-trapping-math")
PRECOMPILED_HEADER_FLAGS = re.compile(r" -W\S*invalid-pch| -include (\S*cmake_pch\.hxx|\"[^\"]*cmake_pch\.hxx\")")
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


def sources_of(compiled: str) -> list[str]:
    """In a unity build, CMake compiles files of its own that only include the sources."""
    if Path(compiled).parent.name != "Unity":
        return [compiled]
    return re.findall(r'#include "(.+)"', Path(compiled).read_text(encoding="utf-8"))


def compile_commands(build_dir: Path) -> dict[str, CompileCommand]:
    """Each file's command, less precompiled headers, and less the build type's flags so that all share results."""
    commands: dict[str, CompileCommand] = {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text(encoding="utf-8")):
        command = PRECOMPILED_HEADER_FLAGS.sub("", entry["command"])
        words = [word for word in shlex.split(command) if not word.startswith(BUILD_TYPE_FLAGS)]
        for source in sources_of(entry["file"]):
            commands[source] = {"directory": entry["directory"], "file": source, "arguments": [*words[:-1], source]}
    return commands


def included_files(commands: list[CompileCommand], jobs: int) -> dict[str, list[str]]:
    """For each source, all the files that compiling it reads. One that does not preprocess is left out."""
    scanner = ["clang-scan-deps-19", "-format=experimental-full", "-j", str(jobs)]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".json") as database:
        json.dump(commands, database)
        database.flush()
        scan = output_of(*scanner, f"-compilation-database={database.name}")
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


def passed_before(key: str | None) -> bool:
    if not key or not (CACHE / key).exists():
        return False
    (CACHE / key).touch()
    return True


def batches_of(commands: Iterable[CompileCommand]) -> list[Batch]:
    """One for each CMake target and set of flags, the largest first so that all cores finish together."""
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for command in commands:
        _compiler, *flags, _o, object_file, _c, source = command["arguments"]
        target = object_file.partition(".dir/")[0]
        groups[(target, *flags)].append(source)
    batches = [Batch(sources, flags) for (_target, *flags), sources in groups.items()]
    return sorted(batches, key=lambda batch: -len(batch.sources))


def clean_sources(batch: Batch, report: Report, includes: dict[str, list[str]]) -> list[str]:
    """In a batch that failed, those that read no file with a finding."""
    if report.passed:
        return list(batch.sources)
    blamed = report.files_with_errors()
    read = {source: {os.path.normpath(file) for file in includes.get(source, [])} for source in batch.sources}
    all_placed = blamed and blamed <= set().union(*read.values())
    if not all_placed or "[clang-diagnostic-error]" in report.text:
        return []
    return [source for source in batch.sources if not blamed & read[source]]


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
    includes = included_files([commands[source] for source in sources], jobs)
    keys = {source: result_key(tool, commands[source], read, root, build_dir) for source, read in includes.items()}
    stale = [commands[source] for source in sources if not passed_before(keys.get(source))]

    def check_batch(batch: Batch) -> bool:
        start = time.monotonic()
        report = batch.tidy(root / ".clang-tidy")
        place = os.path.relpath(os.path.commonpath(batch.sources))
        summary = f"clang-tidy {place} ({len(batch.sources)} at once, {time.monotonic() - start:.0f} s)"
        print(summary if report.passed else f"{summary}\n{report.text}")
        for source in keys.keys() & clean_sources(batch, report, includes):
            (CACHE / keys[source]).touch()
        return report.passed

    with ThreadPoolExecutor(jobs) as pool:
        passed = list(pool.map(check_batch, batches_of(stale)))
    return all(passed) and not unbuilt
