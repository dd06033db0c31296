"""CPU time of all the page classifiers together, parsing included.

Usage: python -m benchmarks.page_speed CORPUS [--pages N]
"""

import argparse
import os
import statistics
import time
from pathlib import Path

from benchmarks.corpus import examples
from classification.saved_pages import MAX_BYTES, PageClassifier, saved_page

HOSTILE = {
    "elements": b"<p>a</p>",
    "nesting": b"<div>",
    "one word": b"a",
    "prices": b"cart $1 1.1.1 (0 ",
    "attributes": b'<a class="' + b"a " * 5000 + b'">',
    "fields": b"<input type=password name=pin>",
    "comments": b"<!--",
}


def milliseconds(classifier: PageClassifier, body: bytes) -> float:
    start = time.process_time()
    classifier.results(saved_page(body))
    return 1000 * (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pages", type=int, default=1000)
    options = parser.parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the zonewatch command does
    bodies = [example.page().document.body for example in examples(options.corpus)[: options.pages]]
    start = time.process_time()
    classifier = PageClassifier()
    classifier.results(saved_page(b"<title>Log in</title><p>Welcome to our shop<input type=password>"))
    print(f"loading rules and models: {time.process_time() - start:.2f} s")
    times = [milliseconds(classifier, body) for body in bodies]
    print(f"{len(bodies)} pages, median size {statistics.median(map(len, bodies)) / 1000:.0f} kB")
    print(f"median {statistics.median(times):.2f} ms (target: under 4), mean {statistics.mean(times):.2f} ms, ", end="")
    print(f"90th percentile {statistics.quantiles(times, n=10)[-1]:.2f} ms, slowest {max(times):.0f} ms")
    for name, unit in HOSTILE.items():
        print(f"{MAX_BYTES // 10**6} MB of {name}: {milliseconds(classifier, unit * (MAX_BYTES // len(unit))):.0f} ms")


if __name__ == "__main__":
    main()
