"""Runs clang-tidy on many sources as one.

Nearly all of its time goes into the headers of libraries, so a dozen sources cost little more than two. They are
pasted together, not included, because some checks look at the main file only.
"""

import bisect
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TIDY = ["clang-tidy-19", "--quiet"]
# readability-duplicate-include starts afresh at any change of a macro.
SEPARATOR = "\n#define BASALT_NEXT_SOURCE\n#undef BASALT_NEXT_SOURCE\n"
EXCERPT_LINE_NUMBER = re.compile(r"^ *\d* \|", re.MULTILINE)
DIAGNOSED_FILE = re.compile(r"^(/.+?):\d+:\d+: (?:fatal )?error: ", re.MULTILINE)


@dataclass(frozen=True)
class Report:
    passed: bool
    text: str

    def files_with_errors(self) -> set[str]:
        return set(DIAGNOSED_FILE.findall(self.text))


@dataclass(frozen=True)
class Batch:
    """Sources, by their absolute paths, that are compiled with the same flags."""

    sources: Sequence[str]
    flags: Sequence[str]

    def tidy(self, config: Path) -> Report:
        text = b""
        first_lines = []
        # A source that configures a library with a macro must include it before any other does.
        sources = sorted(self.sources, key=lambda source: not Path(source).read_bytes().startswith(b"#define"))
        for source in sources:
            first_lines.append(text.count(b"\n") + 1)
            text += Path(source).read_bytes() + SEPARATOR.encode()

        with tempfile.TemporaryDirectory() as folder:
            pasted = Path(folder) / "batch.cc"
            pasted.write_bytes(text)
            command = [*TIDY, f"--config-file={config}", str(pasted), "--", *self.flags]
            run = subprocess.run(command, check=False, capture_output=True, text=True, errors="replace")

        def true_place(place: re.Match[str]) -> str:
            index = bisect.bisect_right(first_lines, int(place[1])) - 1
            return f"{sources[index]}:{int(place[1]) - first_lines[index] + 1}"

        output = re.sub(rf"{re.escape(str(pasted))}:(\d+)", true_place, run.stdout + run.stderr)
        return Report(run.returncode == 0, EXCERPT_LINE_NUMBER.sub("  |", output))
