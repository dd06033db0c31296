from classification.classifiers.abuse_rules import MatchedRules, classify_rule_labels


def test_each_label_is_given_once():
    assert classify_rule_labels(MatchedRules(("kit", "club", "kit"))).labels == ["club", "kit"]


def test_without_a_rule_there_is_no_label():
    assert classify_rule_labels(MatchedRules()).labels is None
