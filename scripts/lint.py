#!/usr/bin/env python3
"""Checks format, layering, scripts and clang-tidy, on the files named or on all of them."""

import argparse
import io
import os
import re
import subprocess
import sys
from pathlib import Path

sys.dont_write_bytecode = True
import cached_tidy

ROOT = Path(__file__).resolve().parent.parent

# What each layer may include besides itself. A file is in the longest layer that its path starts with, and tests
# may include anything. Only base/runtime has threads, a clock and a log, so the core cannot reach them.
MODEL = ["scheduler/base", "scheduler/model"]
CORE = MODEL + ["scheduler/session"]
STATE = CORE + ["scheduler/topology", "scheduler/cache", "scheduler/explain/status"]
API = ["proto", "scheduler/base/runtime", "scheduler/kube", "scheduler/codec"]
JOB_RULES = [f"scheduler/controllers/job/{part}" for part in ["api", "decide", "plugins", "redeploy", "render"]]
CONTROLLERS = JOB_RULES + ["scheduler/controllers"]
SIMULATOR = ["scheduler/simulator", "scheduler/simulator/input"]
SERVER = STATE + API + CONTROLLERS + SIMULATOR + ["scheduler/remote", "scheduler/explain", "scheduler/server"]
LAYERS: dict[str, list[str]] = {
    "conf": [],
    "scheduler/base": [],
    "scheduler/base/runtime": ["scheduler/base"],
    "scheduler/web": [],
    "scheduler/model": MODEL,
    "scheduler/cel": MODEL,
    "scheduler/session": MODEL + ["conf"],
    "scheduler/topology": CORE,
    "scheduler/cache": CORE,
    "actions": CORE,
    "plugins": CORE + ["actions", "scheduler/cel", "scheduler/topology"],
    "deploy/examples": CORE,
    "scheduler/explain/status": MODEL,
    "scheduler/simulator": STATE + ["scheduler/web"],
    "scheduler/kube": MODEL + ["proto", "scheduler/base/runtime"],
    "scheduler/codec": MODEL + ["proto", "scheduler/kube"],
    "scheduler/remote": CORE + API,
    **dict.fromkeys(JOB_RULES, MODEL + JOB_RULES + ["proto", "scheduler/kube", "scheduler/codec"]),
    "scheduler/controllers": STATE + API + JOB_RULES,
    "scheduler/simulator/input": MODEL + API + CONTROLLERS + SIMULATOR,
    "scheduler/explain": STATE + API + CONTROLLERS + SIMULATOR + ["scheduler/remote"],
    "scheduler/server": SERVER,
    "scheduler/executor": STATE + API + CONTROLLERS + ["scheduler/server"],
    "scheduler/daemon": SERVER + ["conf", "scheduler/executor"],
    "scheduler/sidecar": ["scheduler/base", "scheduler/base/runtime", "scheduler/kube"],
    "scheduler/cli": SERVER + ["conf", "scheduler/daemon", "scheduler/sidecar", "scheduler/web"],
}
PROJECT_INCLUDE = re.compile(r'#include "((?:actions|conf|plugins|proto|scheduler|test)/[^"]+)"')


def layer_of(path: str) -> str:
    layers = [layer for layer in LAYERS if Path(path).is_relative_to(layer)]
    return max(layers, key=len, default=Path(path).parts[0])


def check_layers(files: list[str]) -> bool:
    problems = []
    for file in files:
        layer = layer_of(file)
        if layer == "test":
            continue
        if layer not in LAYERS:
            problems.append(f"{file}: {layer} is not in LAYERS of scripts/lint.py")
            continue
        for number, line in enumerate(Path(file).read_text(encoding="utf-8").splitlines(), start=1):
            include = PROJECT_INCLUDE.match(line)
            if include and layer_of(include[1]) not in [layer, *LAYERS[layer]]:
                problems.append(f"{file}:{number}: {layer} may not include {include[1]}")
    for problem in problems:
        print(problem)
    return not problems


def run_on(files: list[str], *command: str) -> bool:
    return not files or subprocess.run([*command, "--", *files], check=False).returncode == 0


def check_pages(files: list[str]) -> bool:
    """The scripts of a page share their names, so they are type-checked together."""
    if not any(file.endswith((".js", ".ts")) for file in files):
        return True
    scripts = sorted(str(path) for path in Path("scheduler/web").glob("*.js"))
    os.environ["NODE_PATH"] = "/usr/share/nodejs"  # Where Debian's packages are.
    types = subprocess.run(["tsc", "--project", "scheduler/web"], check=False)
    return run_on(scripts, "eslint", "--format=unix") and types.returncode == 0


def project_files() -> list[str]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(listing, check=True, capture_output=True, text=True).stdout.split("\0")
    return sorted({name for name in names if os.path.isfile(name)})


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=lambda name: Path(name).resolve())
    parser.add_argument("--build-dir", type=lambda name: Path(name).resolve(), default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--reformat", action="store_true", help="fix the format, and check nothing")
    arguments = parser.parse_args()
    for file in arguments.files:
        if not file.is_file() or not file.is_relative_to(ROOT):
            parser.error(f"{file} is not a file of this project")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    os.chdir(ROOT)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    files = [str(file.relative_to(ROOT)) for file in arguments.files] or project_files()
    code = [file for file in files if file.endswith((".cc", ".h"))]
    formatted = code + [file for file in files if file.endswith(".proto")]
    scripts = [file for file in files if file.endswith(".sh") or file == ".ci/run"]
    python = [file for file in files if file.endswith(".py")]

    typed = [file for file in python if not file.startswith("test/")]
    if arguments.reformat:
        return 0 if run_on(formatted, "clang-format-19", "-i") else 1

    results = {
        "clang-format": run_on(formatted, "clang-format-19", "--dry-run", "--Werror"),
        "layers": check_layers(code),
        "shellcheck": run_on(scripts, "shellcheck"),
        "flake8": run_on(python, "flake8"),
        "mypy": run_on(typed, "mypy", f"--cache-dir={arguments.build_dir / 'mypy'}"),
        "eslint or tsc": check_pages(files),
        "clang-tidy": cached_tidy.check(code, ROOT, arguments.build_dir, arguments.jobs),
    }
    failed = [name for name, passed in results.items() if not passed]
    print(f"lint: {', '.join(failed)} failed" if failed else f"lint: {len(code + scripts + python)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
