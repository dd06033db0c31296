"""Tokens, and what the operator publishes."""

from allauth.account.models import EmailAddress, EmailConfirmation
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken

from core.models import KeyCheck, Membership, RegistrarAccess, SignInPolicy, Token
from retention.holdings import exempt
from schedules.models import AboutPage, Conduct

exempt("Staff accounts and their rights.", Token)
exempt("Which users belong to a registrar, and whether they are let in.", Membership, RegistrarAccess)
exempt("Settings that an admin chose.", AboutPage, Conduct)
exempt("How staff sign in. A user's rows go when the user is removed.", Authenticator, SignInPolicy, SocialAccount)
exempt("Tables of the sign-in library that stay empty.", EmailAddress, EmailConfirmation, SocialApp, SocialToken)
exempt("A fixed text that shows whether the encryption key is right.", KeyCheck)
