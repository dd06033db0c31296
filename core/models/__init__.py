from core.models.access import KeyCheck, SignInPolicy
from core.models.registrars import Membership, RegistrarAccess
from core.models.tokens import Token
from core.models.trail import Alarm, AuditEntry

__all__ = ["Alarm", "AuditEntry", "KeyCheck", "Membership", "RegistrarAccess", "SignInPolicy", "Token"]
