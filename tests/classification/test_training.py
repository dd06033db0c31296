import json

from benchmarks import train
from classification.pages.model import Model
from classification.pages.phishing_features import phishing_features
from classification.saved_pages import saved_page
from tests.classification.classifiers.sample_pages import BAKERY, PHISH


def test_training_is_repeatable_and_its_models_tell_the_classes_apart(tmp_path, capsys):
    rows = ["file\ttask\tlabel"]
    for n in range(36):
        kind = ("business", "news", "forum")[n % 3]
        frame = f'<a class="menu" href="/about">{kind}</a><input name="query">'
        (tmp_path / f"good{n}").write_text(BAKERY.replace("Jansen", f"Jansen {n}") + frame)
        (tmp_path / f"bad{n}").write_text(PHISH.replace("sign in", f"sign in {n}"))
        rows += [
            f"good{n}\tabuse.phishing\tfalse",
            f"good{n}\tcontent.site_type\t{kind}",
            f"bad{n}\tabuse.phishing\ttrue",
        ]
    (tmp_path / "labels.tsv").write_text("\n".join(rows))
    made = []
    for folds in ("2", "0"):
        train.main([str(tmp_path), "--into", str(tmp_path), "--folds", folds])
        made.append({path.name: path.read_bytes() for path in tmp_path.glob("*.model.json")})
    assert made[0] == made[1] and len(made[0]) == 2
    assert "36 of 36" in next(line for line in capsys.readouterr().out.splitlines() if "phishing found" in line)
    model = Model(json.loads(made[0]["phishing.model.json"]))
    good, bad = (phishing_features(saved_page(html.encode())) for html in (BAKERY, PHISH))
    assert (
        model.scores(good.bags(), good.measures())["phishing"]
        < 0
        < model.scores(bad.bags(), bad.measures())["phishing"]
    )
