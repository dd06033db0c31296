"""Django settings. Operators change them through ZONEWATCH_* variables; docs/settings.md lists those."""

import socket
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import certifi
import django_stubs_ext

from crawlerproject import environment as env
from crawlerproject import identity_provider, mail_server, redis_url
from crawlerproject.version import VERSION

django_stubs_ext.monkeypatch()  # lets ModelAdmin[Domain] and its kin be written at run time

ZONEWATCH_VERSION = VERSION
ZONEWATCH_HOME = env.home()
ZONEWATCH_HOST_NAME = env.text("HOST_NAME", socket.gethostname())
ZONEWATCH_HELO_NAME = env.helo("HELO_NAME")

# Scanning
ZONEWATCH_RESOLVERS = env.servers("RESOLVERS", 53)
ZONEWATCH_ALLOW_NETWORKS = env.networks("ALLOW_NETWORKS")
ZONEWATCH_CA_BUNDLE = (env.files("CA_BUNDLE") or [certifi.where()])[0]
ZONEWATCH_MMDB = env.files("MMDB")
ZONEWATCH_RPKI_VRPS = env.files("RPKI_VRPS")
ZONEWATCH_RPKI_ROUTES = env.files("RPKI_ROUTES")
ZONEWATCH_DELAY = env.number("DELAY", 20)
ZONEWATCH_ADDRESS_RATE = env.number("ADDRESS_RATE", 20)
ZONEWATCH_MUCH_VISITED = env.number("MUCH_VISITED", 10_000)
ZONEWATCH_TIMEOUT = env.number("TIMEOUT", 20, minimum=0.1)
ZONEWATCH_GREETING_TIMEOUT = env.number("GREETING_TIMEOUT", 60, minimum=0.1)
ZONEWATCH_MAX_ASSETS = int(env.number("MAX_ASSETS", 30))
ZONEWATCH_CHROMIUM = env.text("CHROMIUM")
ZONEWATCH_BATCH_SIZE = int(env.number("BATCH_SIZE", 200, minimum=1))
ZONEWATCH_LEASE = env.number("LEASE", 120, minimum=1)
ZONEWATCH_MIN_FREE_MEMORY = env.number("MIN_FREE_MEMORY", 200)
ZONEWATCH_MIN_FREE_DISK = env.number("MIN_FREE_DISK", 500)
# Only the demo and the tests set this, in code. It sends all traffic to loopback ports.
ZONEWATCH_ADDRESS_MAP: dict[tuple[str, int], tuple[str, int]] | None = None

# Storage
_database_url = env.text("DATABASE_URL")
DATABASES = {
    "default": env.postgresql_database(_database_url)
    if _database_url
    else env.sqlite_database(ZONEWATCH_HOME / "zonewatch.sqlite3")
}
ZONEWATCH_ENCRYPTION_KEYS = env.keys("ENCRYPTION_KEY")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
STORAGES = {
    "default": env.content_store(ZONEWATCH_HOME),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
ZONEWATCH_JOURNAL = env.journal(ZONEWATCH_HOME)

# Celery. docs/architecture.md gives the reasons for these values; several prevent silent loss of work.
_redis = redis_url.server()
ZONEWATCH_EMBEDDED = not _redis
CELERY_BROKER_URL = _redis.url if _redis else "memory://localhost/"
CELERY_BROKER_TRANSPORT = None if _redis else "crawlerproject.runtime.memory_broker:Transport"
CELERY_RESULT_BACKEND = _redis.url if _redis else "cache+memory://"
CELERY_BROKER_USE_SSL = CELERY_REDIS_BACKEND_USE_SSL = _redis.tls if _redis else None
CELERY_REDIS_SOCKET_TIMEOUT = 10
CELERY_REDIS_SOCKET_CONNECT_TIMEOUT = 5
CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {}
if _redis:
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "visibility_timeout": 3600,
        "unacked_restore_throttle": 1,
        "socket_timeout": CELERY_REDIS_SOCKET_TIMEOUT,
        "socket_connect_timeout": CELERY_REDIS_SOCKET_CONNECT_TIMEOUT,
    }
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_RESULT_EXPIRES = 6 * 3600
CELERY_TASK_ACKS_LATE = CELERY_TASK_REJECT_ON_WORKER_LOST = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "control"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_DB_REUSE_MAX = 1_000_000  # keep the connection between tasks; crawlerproject.celery replaces a broken one
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SYNC_EVERY = 1
CELERY_TIMEZONE = TIME_ZONE = "UTC"
USE_TZ = True
USE_I18N = False

# The site
SECRET_KEY = env.secret_key(ZONEWATCH_HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.items("ALLOWED_HOSTS")]
ROOT_URLCONF = "crawlerproject.urls"
LOGIN_URL = "admin:login"
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 2**20  # of a paste or a JSON request; files have their own limit
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
INSTALLED_APPS = [
    "crawlerproject",
    "crawlerproject.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "core",
    "frontier",
    "scans",
    "classification",
    "schedules",
    "abuse",
    "reports",
    "retention",
    "pipeline",
    "demo",
]
MIDDLEWARE = [
    "core.middleware.HeadMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "core.signin.confinement.ConfinementMiddleware",
    "core.signin.second_factor.SecondFactorMiddleware",
    "core.middleware.WrongKeyMiddleware",
]
_package = Path(__file__).parent
# A wheel has the templates inside this package. Named `templates`, they would be loaded again as this app's own.
_packed_templates = _package / "site_templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_packed_templates if _packed_templates.is_dir() else _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

# Sign-in
ZONEWATCH_OIDC = identity_provider.provider()
LOGIN_REDIRECT_URL = "admin:index"
ACCOUNT_ADAPTER = "core.signin.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_RATE_LIMITS = {"login_failed": "10/5m/key"}  # for codes; not by address, which all users may share
SOCIALACCOUNT_ADAPTER = "core.signin.oidc.ProviderAdapter"
MFA_ADAPTER = "core.signin.adapters.SecondFactorAdapter"
MFA_TOTP_ISSUER = "zonewatch"
MFA_TOTP_TOLERANCE = 1
# It holds the counts of failed logins. In a small one, a guesser could push them out.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}}

_log_format = env.choice("LOG_FORMAT", ["plain", "json"])
_log_level = env.choice("LOG_LEVEL", ["warning", "debug", "info", "error"]).upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"()": "crawlerproject.logs.Plain"}, "json": {"()": "crawlerproject.logs.Json"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format, "level": _log_level}},
    "root": {"handlers": ["stderr"], "level": _log_level},
}

# The API's documentation page. Finding the package does not import it.
if (_ninja := find_spec("ninja")) and _ninja.origin:
    STATICFILES_DIRS = [("ninja", Path(_ninja.origin).parent / "static" / "ninja")]

# Behind a proxy that ends TLS, and sets X-Forwarded-Proto on every request.
ZONEWATCH_PUBLIC_URL = ""
if _public := env.origin("PUBLIC_URL"):
    ZONEWATCH_PUBLIC_URL = _public.geturl()
    ALLOWED_HOSTS.append(_public.netloc.removesuffix(f":{_public.port}"))
    CSRF_TRUSTED_ORIGINS = [ZONEWATCH_PUBLIC_URL]
    if _public.scheme == "https":
        SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
        SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        ALLAUTH_TRUSTED_PROXY_COUNT = 1  # the last address in X-Forwarded-For is the client's
        SECURE_SSL_HOST = _public.netloc
        SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz|metrics)$"]  # monitors may bypass the proxy
        SECURE_HSTS_SECONDS = 365 * 86400
        SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Notices. With no server, none is sent.
ZONEWATCH_SMTP = mail_server.server()
ZONEWATCH_IMAP = mail_server.imap_server()
ZONEWATCH_MAIL_FROM = mail_server.sender()
