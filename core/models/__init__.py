from core.models.tokens import Token
from core.models.trail import Alarm, AuditEntry

__all__ = ["Alarm", "AuditEntry", "Token"]
