"""The manual's links lead somewhere, and troubleshooting covers what Basalt can say."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"^```.*?^```$", "", read(page), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_links(self):
        for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_troubleshooting_has_every_cause_and_alert(self):
        causes = re.findall(r"(\w+) = [1-9]", re.search(r"enum Cause {(.*?)}", read("proto/basalt/api.proto"), re.S)[1])
        alerts = re.findall(r"alert: (\w+)", read("deploy/chart/monitoring/alerts.yaml"))
        self.assertGreater(min(len(causes), len(alerts)), 3)
        page = read("docs/troubleshooting.md")
        self.assertEqual([name for name in causes + alerts if f"`{name}`" not in page], [])


if __name__ == "__main__":
    unittest.main()
