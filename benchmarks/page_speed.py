"""CPU time of all the page classifiers together, parsing included.

Usage: python -m benchmarks.page_speed CORPUS [--passes N]
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.corpus import examples
from classification.inputs import Page
from classification.saved_pages import MAX_BYTES, PageClassifier, saved_page

HOSTILE = {
    "elements": b"<p>a</p>",
    "nesting": b"<div>",
    "one word": b"a",
    "prices": b"cart $1 1.1.1 (0 ",
    "attributes": b'<a class="' + b"a " * 5000 + b'">',
    "fields": b"<input type=password name=pin>",
    "claims": b"bitcoin daily 5% guaranteed profit you have won a prize hacked by win + r paste robot ",
    "spam links": b'<p style="left:-999px"><a href="//a.test/">buy viagra casino</a></p>',
    "style rules": b"<a href=//a.test>viagra</a><style>" + b"a b " * 70 + b"{color:red}</style>",
    "mixed scripts": "pаy ".encode(),
    "comments": b"<!--",
    "end tags": b"</h1>x",
    "split words": b"a<!---->",
    "noscript": b"<noscript></a></noscript>",
    "one tag": b"<a b ",
    "stray end tags": b"<b>" * 50 + b"</x>" * 50,
    "many attributes": b"<a " + b" ".join(b"a%d" % number for number in range(250)) + b">",
    "unclosed noscripts": b"<noscript><div></noscript>",
    "repeated bodies": b"<b><body class=a>",
}


def milliseconds(work: Callable[[Page], object], body: bytes) -> float:
    start = time.process_time()
    work(saved_page(body))
    return 1000 * (time.process_time() - start)


def one_pass(classifier: PageClassifier, bodies: list[bytes]) -> float:
    """Prints the times of one pass over the pages, and returns their median."""
    times = [milliseconds(classifier.results, body) for body in bodies]
    median = statistics.median(times)
    tail = statistics.quantiles(times, n=10)[-1]
    print(f"median {median:.2f} ms, mean {statistics.mean(times):.2f} ms, 90th percentile {tail:.2f} ms")
    return median


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--passes", type=int, default=5)
    options = parser.parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the zonewatch command does
    bodies = [example.page().document.body for example in examples(options.corpus)]
    start = time.process_time()
    classifier = PageClassifier()
    classifier.results(saved_page(b"<title>Log in</title><p>Welcome to our shop<input type=password>"))
    print(f"loading rules and models: {time.process_time() - start:.2f} s")
    print(f"{len(bodies)} pages, median size {statistics.median(map(len, bodies)) / 1000:.0f} kB")
    medians = [one_pass(classifier, bodies) for _ in range(options.passes)]
    print(f"median of the passes: {statistics.median(medians):.2f} ms")
    for name, unit in HOSTILE.items():
        body = unit * (MAX_BYTES // len(unit))
        print(f"{MAX_BYTES // 10**6} MB of {name}: {milliseconds(classifier.results, body):.0f} ms")


if __name__ == "__main__":
    main()
