#!/usr/bin/env python3
"""Writes the tables of flags and arguments into docs/reference, as the program describes them."""

import argparse
import subprocess
import sys
from pathlib import Path

REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "reference"
PAGES = {"flags": REFERENCE / "cli.md", "arguments": REFERENCE / "configuration.md"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a table is out of date")
    arguments = parser.parse_args()
    for part, page in PAGES.items():
        table = subprocess.check_output([arguments.program, "__reference", part], text=True)
        old = page.read_text(encoding="utf-8")
        marker = f"<!-- generated: {part} -->\n"
        before, rest = old.split(marker)
        new = before + marker + table + rest[rest.index("<!-- end -->"):]
        if not arguments.check:
            page.write_text(new, encoding="utf-8")
        elif new != old:
            print(f"{page} is out of date; run `make docs`")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
