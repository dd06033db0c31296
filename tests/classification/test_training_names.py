import gzip
import lzma
import random

from benchmarks import train_names
from classification.ordinary_words import OrdinaryWords
from classification.spelling import SUSPECT, SpellingModel


def test_the_written_models_know_the_words_that_they_were_given(tmp_path):
    chance = random.Random(0)
    words = ["".join(chance.choices(["ka", "lo", "min", "ster", "pu", "vad"], k=3)) for _ in range(500)]
    (tmp_path / "est.txt").write_text("\n".join([*words, "jäätis", "Brandname"]))
    (tmp_path / "names.gz").write_bytes(gzip.compress("\n".join(f"{word}-1.test" for word in words).encode()))
    train_names.main([str(tmp_path), str(tmp_path / "names.gz"), "unused", "--folds", "0", "--into", str(tmp_path)])
    known = OrdinaryWords((tmp_path / "words.model.bin").read_bytes())
    assert "jaatis" in known and "brandname" not in known
    model = SpellingModel(lzma.decompress((tmp_path / "spelling.model.xz").read_bytes()), known)
    assert model.evidence("minsterlovadka") == 0 and model.evidence("xkqzjvbwpfhd") > SUSPECT
