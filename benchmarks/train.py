"""Makes the models in classification/data, and prints how the page classifiers do on pages they were not fitted to.

Usage: python -m benchmarks.train CORPUS... [--folds N] [--seed N] [--into FOLDER]
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from benchmarks.builder_pages import boilerplate, with_other_text
from benchmarks.corpus import Example, examples
from benchmarks.fitting import TrainingSample, fit_linear
from benchmarks.small_pages import shrink
from classification.classifiers.content_site_type import by_suffix
from classification.datafiles import FOLDER
from classification.inputs import Page
from classification.pages import model
from classification.pages.kinds import kind_of
from classification.pages.outline import host_of
from classification.pages.phishing_features import PhishingFeatures, phishing_features
from classification.pages.site_types import site_features
from classification.pages.software import products
from classification.saved_pages import PageClassifier, labels_of
from classification.signals import page_signals

Answer = tuple[str, dict[str, str], dict[str, Any]]  # the set of pages, the right labels, and those given
_HONEST = {"abuse.phishing": "false"}


@dataclass(frozen=True)
class Prepared:
    example: Example
    group: str
    phishing: list[TrainingSample]
    made_up: dict[str, Page]  # honest pages that were made from it, by how
    site_type: TrainingSample | None
    is_built: bool  # an abusive page that a site builder made


def _terms(bags: model.Bags) -> dict[str, list[str]]:
    return {name: words.terms for name, words in bags.items()}


def _phishing_sample(group: str, features: PhishingFeatures, answer: str) -> TrainingSample:
    return TrainingSample(group, _terms(features.bags()), features.measures(), answer)


def _evident_type(page: Page) -> str | None:
    """Gives the type that a page's software or most linked host shows. Use it to train, never to measure."""
    if len(page.outline.links) < 20:
        return None
    for product in products(page)[:1]:
        if kind := {"forum": "forum", "shop": "ecommerce"}.get(product.kind) or {"blogger": "blog"}.get(product.name):
            return kind
    hosts = Counter(filter(None, map(host_of, page.outline.links)))
    return by_suffix(hosts.most_common(1)[0][0]) if hosts else None


def _shows_phishing(features: PhishingFeatures) -> bool:
    """Many listed phishing URLs led to an error, or to the hacked site's own page. Those would mislead the model."""
    has_bait = features.says.keys() & {"pressure", "wallet", "crypto", "document", "bank"} or "card" in features.asks
    is_ordinary = len(features.outline.links) >= 25 and not (has_bait or features.titled_as or features.saved_from)
    return features.is_candidate(kind_of(features.outline) is None) and not is_ordinary


def prepare(example: Example) -> Prepared:
    page, labels = example.page(), example.labels
    outline, features = page.outline, phishing_features(page)
    group = example.family or outline.title.lower() or outline.text[:200] or example.path.name
    phishing = []
    made_up = {}
    site_type = None
    legitimate = labels.get("abuse.phishing") == "false"
    if legitimate or ("abuse.phishing" in labels and _shows_phishing(features)):
        phishing.append(_phishing_sample(group, features, "legitimate" if legitimate else "phishing"))
    if legitimate and len(outline.text) > 600 and not features.titled_as:
        shrunk = made_up["shrunk pages"] = shrink(outline, example.path.name)
        phishing.append(_phishing_sample(group, phishing_features(shrunk), "legitimate"))
    if answer := labels.get("content.site_type") or (labels.get("abuse.phishing") != "true" and _evident_type(page)):
        site_type = TrainingSample(group, _terms(site_features(outline, shop=False, forum=False).bags), {}, answer)
    return Prepared(example, group, phishing, made_up, site_type, not legitimate and "builder" in features.uses)


def with_honest_twins(pages: Sequence[Prepared]) -> list[Prepared]:
    """Gives each abusive page that a site builder made a twin with the same markup and an honest page's text."""
    built = {page.example.path: page.example.page() for page in pages if page.is_built}
    by_group = {page.group: built[page.example.path].outline.pieces for page in pages if page.is_built}
    kept = boilerplate(by_group.values())
    donors = [page for page in pages if page.made_up]
    result = []
    for page in pages:
        if page.is_built:
            name = page.example.path.name
            donor = random.Random(name).choice(donors).example.page().outline
            twin = with_other_text(built[page.example.path], donor.title, donor.pieces, kept, name)
            sample = _phishing_sample(f"twin of {page.group}", phishing_features(twin), "legitimate")
            result.append(replace(page, phishing=[*page.phishing, sample], made_up={"builders' pages": twin}))
        else:
            result.append(page)
    return result


def fit(pages: Sequence[Prepared]) -> dict[str, Any]:
    return {
        "phishing": fit_linear(
            [sample for page in pages for sample in page.phishing],
            LogisticRegression(C=50, solver="liblinear", random_state=0),
            {"text": 1, "title": 0.6, "markup": 0.8, "links": 0.8, "fields": 0.6},
            min_groups=5,
        ),
        "site_type": fit_linear(
            [page.site_type for page in pages if page.site_type],
            LinearSVC(class_weight="balanced", random_state=0),
            {"text": 1, "title": 0.6, "markup": 0.6, "links": 1},
            min_groups=6,
        ),
    }


def cross_validate(pages: Sequence[Prepared], folds: int, seed: int) -> list[Answer]:
    """Gets each page's labels from the real classifiers, with models that saw no page with its title or family."""
    groups = sorted({page.group for page in pages})
    random.Random(seed).shuffle(groups)
    fold_of = {group: number % folds for number, group in enumerate(groups)}
    classifier, answers = PageClassifier(), []
    for fold in range(folds):
        models = {name: model.Model(data) for name, data in fit([p for p in pages if fold_of[p.group] != fold]).items()}
        with patch.object(model, "load", models.__getitem__):
            for page in (page for page in pages if fold_of[page.group] == fold):
                example = page.example
                given = labels_of(classifier.results(example.page()))
                answers.append((str(example.corpus), example.labels, given))
                answers += [(how, _HONEST, labels_of(classifier.results(each))) for how, each in page.made_up.items()]
    return answers


def _hits(right: dict[str, str], labels: dict[str, Any]) -> Iterator[tuple[str, bool]]:
    any_fired = any(labels.get(signal.label) for signal in page_signals())
    for task, truth in right.items():
        if task == "abuse.lure":
            yield "lures found, by any signal", any_fired
        elif task.startswith("abuse."):
            yield f"{task} {'found' if truth == 'true' else 'false alarms'}", labels.get(task) is True
        else:
            yield f"{task} right", labels.get(task) == truth
    if right.get("abuse.phishing") == "false":
        yield "false alarms of any signal", any_fired
    if "content.site_type" in right:
        yield "real sites called content", labels.get("content.type") == "content"


def report(answers: Sequence[Answer]) -> None:
    hits: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for pages, right, labels in answers:
        for name, hit in _hits(right, labels):
            hits[pages][name].append(hit)
    for pages, by_name in sorted(hits.items()):
        print(pages)
        for name, each in sorted(by_name.items()):
            print(f"  {name:40} {sum(each) / len(each):6.1%}  {sum(each):4} of {len(each)}")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+", metavar="CORPUS")
    parser.add_argument("--folds", type=int, default=10, help="0 skips the cross-validation")
    parser.add_argument("--seed", type=int, default=0, help="of the split into folds")
    parser.add_argument("--into", type=Path, default=FOLDER, help="where to write the models")
    options = parser.parse_args(arguments)
    pages = with_honest_twins([prepare(example) for corpus in options.corpora for example in examples(corpus)])
    for name, data in fit(pages).items():
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        (options.into / f"{name}.model.json").write_text(f"{text}\n", encoding="utf-8")
    if options.folds:
        report(cross_validate(pages, options.folds, options.seed))


if __name__ == "__main__":
    main()
