"""Follows one guide on a new sandbox, as a reader would: follow_guide.py BUILD_DIR PAGE

A `yaml` block that begins with `# NAME.yaml` or `# NAME.conf` is saved under that name. In a `console` block each
`$ COMMAND` is run, and must print the lines that follow it. There `...` stands for any text, or by itself for any
lines. A command that only reads is repeated until it does.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NODES = "--nodes 8 --gpus 8 --cpu 64 --memory 512Gi --rack-size 4".split()
READS = re.compile(r"(basalt|kubectl)( -n \S+)? (explain|what-if|usage|job (list|view|logs)|node list|queue (list|get)"
                   r"|get|describe|auth)\b")
PATIENCE = float(os.environ.get("BASALT_GUIDE_PATIENCE", 150))


def squeezed(text):
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def matches(expected, output):
    pattern = "".join("(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
                      for line in squeezed(expected).splitlines())
    return re.fullmatch(pattern, squeezed(output)) is not None


def run(command, expected, folder, environment):
    deadline = time.monotonic() + PATIENCE
    pause = 0.1
    while True:
        result = subprocess.run(["bash", "-c", command], cwd=folder, env=environment, text=True, check=False,
                                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        reads = READS.match(command)
        if matches(expected, result.stdout) and (reads or result.returncode == 0):
            return True
        if not reads or time.monotonic() > deadline:
            print(f"$ {command}\n--- should print:\n{expected}--- but exited with {result.returncode} after:\n"
                  f"{result.stdout}")
            return False
        time.sleep(pause)
        pause = min(2, pause * 1.5)


@contextlib.contextmanager
def started(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def cluster(build, folder):
    with started([build / "basalt-sandbox", *NODES], stdout=subprocess.PIPE) as sandbox:
        exports = "".join(sandbox.stdout.readline() for _ in range(3))
        listing = subprocess.check_output(["bash", "-c", exports + "env -0"], text=True)
        environment = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
        environment.pop("BASALT_ADDRESS", None)
        environment |= {"PATH": f"{build}:{environment['PATH']}", "KUBECACHEDIR": f"{folder}/.cache"}
        assert run("kubectl create namespace volcano-system && kubectl -n volcano-system create configmap "
                   "volcano-scheduler-configmap --from-file=volcano-scheduler.conf=conf/gpu-cluster.conf",
                   "...", folder, environment)
        with started([build / "basalt", "run", "--listen-address=", "--grpc-address="], env=environment,
                     stderr=subprocess.DEVNULL):
            for ready in ["--raw /apis/api.basalt.sh/v1 >/dev/null", "queue default >/dev/null"]:
                assert run(f"kubectl get {ready}", "", folder, environment)
            yield environment


def main(build, page):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ["conf", "deploy"]:
            Path(folder, name).symlink_to(ROOT / name)
        with cluster(build, folder) as environment:
            for language, text in blocks:
                if name := language == "yaml" and re.match(r"# ([\w-]+\.(?:yaml|conf))\n", text):
                    Path(folder, name[1]).write_text(text, encoding="utf-8")
                if language == "console":
                    for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                        results.append(run(command, expected, folder, environment))
    print(f"{sum(results)} of {len(results)} commands printed what {page.name} says")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
