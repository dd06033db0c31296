"""The titles that columns and JSON keys go by."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from scans.importers.rows import Holder


def _of_holder(words: str) -> str:
    """Puts each word for a holder before each of these words."""
    holders = ("holder", "registrant", "owner", "domainholder", "domainowner", "registrantcontact", "houder")
    return " ".join(holder + word for holder in holders for word in words.split())


# Each field's titles, the most telling first. Case, accents, spaces and punctuation do not count.
TITLES = {
    "name": "domain domainname domains domainnames fqdn ldhname alabel domein domeinnaam domaine nomdedomaine dominio "
    "domena domaene name hostname host website site",
    "registered_at": "registeredat registered registrationdate registeredon registereddate dateregistered "
    "dateofregistration registration regdate createdat created creationdate createdon createddate createdate "
    "datecreated crdate date",
    "registrar": "registrar registrarname sponsoringregistrar registrarid clid",
    "status": "status domainstatus eppstatus statuses",
    "contact": f"contact contactemail {_of_holder('email emailaddress mail')} email emailaddress mail abusecontact "
    "abuseemail adminemail",
    "holder_id": f"{_of_holder('id handle roid number')} registryregistrantid contactid contacthandle nichandle",
    "holder_name": f"{_of_holder('name fullname naam')} holder registrant owner domainholder domainowner houder "
    "inhaber titulaire titular contactname fullname",
    "holder_organisation": f"{_of_holder('organisation organization org company')} organisation organization org "
    "organisationname organizationname orgname company companyname organisatie firma",
    "holder_country": f"{_of_holder('countrycode cc country')} countrycode country cc land pays pais",
    "holder_phone": f"{_of_holder('phone phonenumber telephone tel voice')} phone phonenumber telephone "
    "telephonenumber tel voice contactphone telefoon telefon telefono mobile",
    "verification": f"{_of_holder('verificationstatus verification verified validated')} verificationstatus "
    "verification verified isverified idverified identityverified validationstatus validation validated kycstatus kyc",
    "tech_contact": "techcontact technicalcontact techemail techcontactemail technicalemail technicalcontactemail "
    "techc techid techcontactid technicalcontactid techhandle registrytechid tech technical techname",
    "expires_at": "expiresat expires expiry expirydate expirationdate expiration expireson expiredate expireat "
    "expiryat registryexpirydate registrarregistrationexpirationdate exdate expdate paidtill validuntil renewaldate",
    "deleted_at": "previousdeletion previousdeletiondate previousdeletionat previouslydeleted previouslydeletedat "
    "previouslydeletedon previousdeletedat previousdeletedate prevdeletion prevdeleted prevdeletedat lastdeleted "
    "lastdeletedat lastdeletion lastdeletiondate deletedat deletedon deletiondate deletedate deleteddate deldate "
    "dropdate droppedat cancelledat canceledat cancellationdate",
}
_RANKS = {title: (field, rank) for field, titles in TITLES.items() for rank, title in enumerate(titles.split())}
DETAILS = ("registered_at", "registrar", "status", "contact")


@lru_cache(maxsize=1024)
def fold(title: str) -> str:
    """Strips a title of case, accents, spaces, punctuation and anything in brackets."""
    return re.sub(r"[\W_]|\(.*\)", "", unicodedata.normalize("NFKD", title[:100]).casefold())


def columns_by_field(titles: Sequence[str]) -> dict[str, list[int]]:
    """Lists for each field the columns whose title fits it, best first."""
    found: dict[str, list[int]] = {}
    known = [(_RANKS[fold(title)], index) for index, title in enumerate(titles) if fold(title) in _RANKS]
    for (field, _), index in sorted(known):
        found.setdefault(field, []).append(index)
    if len(titles) == 1:  # a list of bare labels may well start with "phone" or "country"
        return {field: columns for field, columns in found.items() if field not in Holder._fields}
    return found


def detail_columns(titles: Sequence[str], name_column: int) -> list[int]:
    """Gives the column of each of DETAILS and then, if there is any, of each holder field. A missing one is -1."""
    columns = {field: found[0] for field, found in columns_by_field(titles).items()}
    holder = {field: columns[field] for field in Holder._fields if columns.get(field, name_column) != name_column}
    if holder:  # beside the domain and a phone number, a plain "name" is the holder's
        plain = (index for index, title in enumerate(titles) if fold(title) == "name" and index != name_column)
        holder.setdefault("holder_name", next(plain, -1))
    details = [columns.get(field, -1) for field in DETAILS]
    return details + [holder.get(field, -1) for field in Holder._fields if holder]
