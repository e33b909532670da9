"""How large reports are, and how soon they appear, in each browser that is installed."""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support import browsers

LOADS = 5
# Each chart and player notes when it was drawn, in milliseconds since the page was asked for.
TIMES = """(() => {
  const drawn = [...document.querySelectorAll("[data-drawn]")];
  const painted = performance.getEntriesByName("first-contentful-paint")[0].startTime;
  const last = (places) => Math.max(painted, ...places.map((each) => +each.dataset.drawn)) / 1000;
  const onScreen = drawn.filter((each) => each.getBoundingClientRect().top < innerHeight);
  return [last(onScreen), last(drawn)];
})()"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="files saved by --report")
    reports = parser.parse_args().reports
    print("| Report | MB | Browser | First screen, s | The slowest | Every chart, s |")
    print("|---" * 6 + "|")
    for name in filter(browsers.installed, browsers.PROGRAMS):
        with TemporaryDirectory() as folder, browsers.opened(name, Path(folder)) as page:
            page.resize(1280)
            for path in reports:
                first, whole = zip(*(_load(page, path) for _ in range(LOADS)), strict=True)
                seconds = (f"{each:.2f}" for each in (median(first), max(first), median(whole)))
                print("", path, f"{path.stat().st_size / 1e6:.2f}", name, *seconds, "", sep=" | ")


def _load(page, path):
    page.open("about:blank")
    page.open(path.resolve().as_uri())
    page.until(lambda: page.run("performance.getEntriesByName('first-contentful-paint').length"))
    return page.run(TIMES)


if __name__ == "__main__":
    main()
