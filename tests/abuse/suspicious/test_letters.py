"""Letters in four languages, and those that go on after a closing. brand.test and tank.test are bystanders."""

import pytest

from tests.abuse.suspicious.test_bystanders import HEADERS, reported

pytestmark = pytest.mark.parametrize("headers", [HEADERS, "Dear abuse team,\n\n"], ids=["mail", "pasted"])

KIT = "https://alder.test/in"
BRAND = "https://www.brand.test/login"


@pytest.mark.parametrize(
    "text",
    [
        f"Hi,\n\nThanks!\n\nThe page is {KIT}\n",
        f"Thanks,\n{KIT}\n",
        f"Please take this down. \n\nThanks\n\n{KIT}\n",
        f"Thank you.\nWe found another one: {KIT}\n\nRegards\nAnna\nhttps://brand.test/team",
        f"Hello,\n\nplease suspend the site below.\n\nThanks,\nAnna\nhttps://www.tank.test/\n\nURL: {KIT}\n",
        f"Sehr geehrte Damen und Herren,\n\nunter {KIT} befindet sich eine Phishing-Seite, die unsere Webseite "
        "https://www.brand.test/ nachahmt.\n\nMit freundlichen Grüßen\nAnna\nhttps://www.tank.test/impressum",
        f"Guten Tag,\n\ndie Seite {KIT} gibt sich als brand.test aus. Die echte Seite ist {BRAND}\n\nViele Grüße\nAnna",
        f"Hallo,\nGefälschte Seite: {KIT}\nOriginalseite: {BRAND}\nWeitere Informationen finden Sie unter "
        "https://tank.test/info\n\nMfG\nAnna\nwww.brand.test",
        f"Guten Tag,\nim Auftrag von brand.test melden wir {KIT}.\nVielen Dank\nAnna\nhttps://brand.test/x",
        f"Geachte heer/mevrouw,\n\nOp {KIT} staat een phishingsite die zich voordoet als https://www.brand.test/. "
        "Onze echte website is https://brand.test/inloggen.\n\nMet vriendelijke groet,\nAnna\nwww.tank.test",
        f"Beste,\nDe website {KIT} is een namaak van https://brand.test/\nMeer informatie: "
        "https://tank.test/info\n\nGroeten,\nJan\nhttps://brand.test/jan",
        f"Hallo,\nNepsite: {KIT}\nOfficiële website: https://brand.test/\nMvg\nJan\nhttps://brand.test/jan",
        f"Bonjour,\n\nLe site {KIT} usurpe l'identité de https://www.brand.test/. Le site officiel est "
        "https://brand.test/connexion.\n\nCordialement,\nAnne\nhttps://tank.test",
        f"Bonjour,\nURL frauduleuse : {KIT}\nSite légitime : https://brand.test/\nPour plus d'informations : "
        "https://tank.test/a\n\nBien à vous,\nAnne\nhttps://brand.test/anne",
        f"Bonjour,\nla page « {KIT} » se fait passer pour https://brand.test/.\nMerci "
        "d'avance,\nAnne\nhttps://brand.test/anne",
        "Hallo,\nsiehe unten.\n\nGruß\nAnna\n\n-----Ursprüngliche Nachricht-----\nVon: Bank "
        "<info@brand.test>\nGesendet: Montag\nAn: a@tank.test\nBetreff: Konto\n\nBitte melden Sie sich an: "
        f"{KIT}\nDatenschutz: https://brand.test/datenschutz",
        "Zie hieronder.\n\nMet vriendelijke groet,\nJan\n\nOp 3 jan. 2026 om 10:00 schreef Piet "
        f"<piet@tank.test>:\n> Phishing op {KIT}\n",
        "Voir ci-dessous.\n\nCordialement,\nAnne\n\nLe 3 janv. 2026 à 10:00, Paul <p@tank.test> a écrit :\n> "
        f"Hameçonnage sur {KIT}\n",
        "Siehe unten.\n\nViele Grüße\nAnna\n\nAm 03.01.2026 um 10:00 schrieb Paul <p@tank.test>:\n> Phishing auf "
        f"{KIT}\n",
        f"Unsere Webseite wurde gehackt: {KIT}",
        f"Eine Kopie unserer Webseite liegt unter {KIT}",
        f"Een kopie van onze website staat op {KIT}",
        f"Une copie de notre site est sur {KIT}",
        f"Une copie de notre site : {KIT}",
        f"Betrüger imitieren unsere Webseite: {KIT}",
        f"Oplichters misbruiken onze website: {KIT}",
        f"De website: {KIT}",
        f"The phishing page is targeting our customers {KIT}",
        f"This phishing site impersonates PayPal {KIT}",
        f"Phishing against Brand Bank\n{KIT}\n",
        f"We act on behalf of Brand Bank\n{KIT}\nplease take it down",
        f"Details of the phishing site follow.\n________________\n{KIT}\n________________\n",
        f"Please take down the following:\n--\n{KIT}\n--\n",
        f"For more information, see the phishing page at {KIT}",
        f"{KIT} imitiert die Anmeldeseite {BRAND}",
        f"This page, {KIT}, imitates Brand {BRAND}",
        f"Please see {KIT}\n\nThanks,\nAnna\nAnti-Fraud Team\nBeware of phishing: {BRAND}\nURL: {BRAND}",
    ],
)
def test_a_letter_reports_the_page_that_it_accuses(headers, text):
    assert reported(headers + text) == {KIT}


@pytest.mark.parametrize(
    "text",
    [
        f"Please remove {KIT}\n\nThanks\nAnna\n\nOh, and this phishing page too: {KIT}2",
        f"Please look.\n\nThanks\nAnna\n\nI forgot the links:\n{KIT}\n{KIT}2",
        f"Phishing against Brand Bank\n{KIT}\n{KIT}2\nPlease act on {KIT}2 first.",
    ],
)
def test_no_page_of_several_is_lost(headers, text):
    assert reported(headers + text) == {KIT, f"{KIT}2"}


def test_a_signature_is_not_reported_for_want_of_anything_else(headers):
    assert reported(f"{headers}The phishing is in the picture.\n\nThanks,\nAnna\n{BRAND}") == set()
