"""What reporters write, as patterns. Each argument is one language: English, German, Dutch, French, then others."""


def _any(*by_language: str) -> str:
    return f"(?:{'|'.join(by_language)})"


# Before the site that is imitated.
IMITATES = r"\b" + _any(
    r"imitat(?:es?|ing|ion of)|impersonat(?:es?|ing|ion of)|spoof(?:s|ing)|mimic(?:s|king)?|copies|copying"
    r"|clon(?:es|ing)|(?:cop(?:y|ies)|clone|replica|typosquat|look-?alike|version) of|(?:cloned|copied) from"
    r"|(?:pretend|claim)\w* to be(?: from)?|(?:pos|masquerad)(?:es?|ing) as|look(?:s|ing)? like|target(?:s|ing)"
    r"|(?:phishing|attacks?|campaign) (?:against|aimed at)|on behalf of|(?:customers|users|clients|owners?) of"
    r"|we represent|confused with",
    r"(?:imitier|kopier)(?:t|en)|ahmt|(?:kopie|fälschung|nachahmung|nachbau|klon|kunden) (?:von|der|des)"
    r"|(?:kopie|fälschung|nachahmung|nachbau)(?= unser)|gibt sich als|sieht aus wie|im (?:auftrag|namen) (?:von|der)",
    r"imite(?:ert|ren)|kopieert|bootst|(?:kopie|namaak|imitatie|kloon|klanten) van|(?:voordoet|zich voor) als"
    r"|lijkt op|namens",
    r"imit(?:e|ent|ant)|usurp(?:e|ent|ant)|(?:copie|imitation|contrefaçon|usurpation|clone|clients) d[eu]"
    r"|passer pour|ressembl(?:e|ant) (?:à|au)|au nom de|pour le compte de",
)
# After it, where the verb ends the clause.
IS_IMITATED = _any(r"nachahmt|imitiert|kopiert|nachgeahmt|ausgibt", r"nabootst|imiteert|kopieert|namaakt")
# These lead from the imitated site to the place of the copy.
LOCATOR = _any(
    r"at|on|via|under|from|here|hosted|using|is|are|see|and|in|with|down|suspend|block",
    r"unter|auf|ist|und|hier|melden|sperren",
    r"op|en|staat",
    r"sur|est|et|ici|à|signalons",
)
SITE = _any(
    r"(?:web ?)?(?:site|domain|page|homepage|brand|shop|store|portal|login|one|bank|company)",
    r"(?:web|internet)?seite|marke|adresse",
    r"domein|pagina|merk",
    r"site (?:web|internet)|domaine|marque|boutique",
)
GENUINE = _any(
    r"(?:legitimate|legit|genuine|official|impersonated|imitated|targeted)(?: [\w'’-]+){0,3}?",
    rf"(?:real|original)(?: \w+)? {SITE}|(?:our|my)(?: own)? (?:{SITE}|customer|client)",
    rf"(?:echte|offizielle|legitime|originale?|unsere?|meine?)[nr]?[ -]?(?:{SITE}|kunden?|mandant(?:in|en)?)",
    rf"(?:offici[eë]le|legitieme|originele|onze|mijn)(?: eigen)? (?:{SITE}|klant)",
    rf"(?:notre|mon|vrai|véritable) (?:{SITE}|client)|{SITE} (?:officiel(?:le)?|légitime|original|usurpée?|imitée?)",
)
IS_AT = _any(r"(?:which )?is(?: at| on)?|at", r"ist(?: unter)?|lautet|finden sie unter", r"staat op", r"est(?: sur)?")
MORE_INFORMATION = _any(
    r"(?:more|further) (?:information|info|details)",
    r"(?:weitere|mehr|nähere) (?:informationen|infos?|details)",
    r"meer (?:informatie|info)",
    r"plus d(?:['’]informations?|['’]infos|e détails)|en savoir plus",
)
HACKED = _any(
    r"hacked|compromised|infected|defaced",
    r"gehackt|kompromittiert|infiziert|missbrauch",
    r"gecompromitteerd|besmet|misbruik",
    r"piraté|compromis|infecté",
)
ABUSIVE = _any(
    r"malicious|fraudulent|phishing|fake|scam|malware",
    r"(?:gefälscht|betrügerisch|bösartig)e[nrs]?",
    r"nep|valse|frauduleuze|malafide",
    r"frauduleu(?:x|ses?)|malveillante?s?|hameçonnage|faux",
)
ABUSE = _any(ABUSIVE, HACKED, r"phish|fraud|take ?down", r"betrug", r"oplicht", r"escroquerie|arnaque")
TAKE_DOWN = _any(
    r"take ?down|suspend|block|report(?:ing)?|hosted (?:at|on)|th(?:e|is) domain",
    r"sperren(?: sie)?|melden(?: wir)?|die(?:se)? domain",
    r"blokkeer|(?:het|dit) domein",
    r"suspendre|bloquer|signal(?:er|ons)|[lc]e (?:nom de )?domaine",
)
CLOSING = _any(
    r"(?:(?:with )?(?:best|kind|warm|many) )?(?:regards|wishes|thanks)|(?:yours )?(?:sincerely|faithfully)(?: yours)?"
    r"|cheers|best|thank(?:s| you)(?: in advance| very much)?|thanks (?:and|&) regards|sent from my \w+",
    r"(?:mit )?(?:(?:freundlich|best|viel|herzlich|schön)e[nmr]? )?gr(?:u|ü|ue)(?:ß|ss)(?:en?)?|mfg|vg"
    r"|(?:danke|(?:vielen|besten) dank)(?: im voraus)?",
    r"(?:met )?(?:(?:vriendelijke|hartelijke) )?groet(?:en|jes)?|mvg|hoogachtend|(?:alvast )?bedankt",
    r"(?:bien )?cordialement|bien à vous|(?:(?:meilleures|sincères) )?salutations|merci(?: d['’]avance| beaucoup)?",
    r"(?:un )?saludos?|atentamente|cordiali saluti",
)
# The line above a quoted or forwarded mail.
QUOTED_MAIL = _any(
    r"\W*(?:begin )?(?:forwarded|original) message|on .* wrote:$",
    r"\W*(?:ursprüngliche|weitergeleitete) nachricht|am .* schrieb.*:$",
    r"\W*(?:oorspronkelijk|doorgestuurd) bericht|op .* (?:schreef|geschreven).*:$",
    r"\W*message (?:d['’]origine|transféré)|le .* a écrit\s?:$",
)
# What a writer adds after signing.
AFTERTHOUGHT = _any(
    r"the (?:page|url|link|site) is|here is the|another one|one more|forgot",
    r"die (?:seite|url|adresse) (?:ist|lautet)|hier (?:ist |noch )?(?:der link|die url)|vergessen",
    r"de (?:pagina|url|link) is|vergeten",
    r"voici (?:le lien|l['’]url)|oublié",
)
