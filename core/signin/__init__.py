"""Sign-in, built on django-allauth. Only the site imports this package, so that commands start without it."""
