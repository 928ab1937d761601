"""Django's settings. They must be made before anything imports the gradebook."""

from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import django
from django.conf import settings

from grader.errors import UserError

MAX_REQUEST_MB = 100  # an LMS's download; every other route takes far less
_HERE = Path(__file__).parent
_TERM_SECONDS = 120 * 86_400
_YEAR_SECONDS = 365 * 86_400


def public_address(url: str) -> SplitResult:
    address = urlsplit(url.rstrip("/"))
    if address.scheme not in ("http", "https") or not address.hostname or address.path or address.query:
        raise UserError("--url should be written like https://course.example.edu, with no path.")
    return address


def configure(url: str | None = None) -> None:
    """`url` is where browsers find the server, if that is not this machine."""
    if settings.configured:
        return
    address = public_address(url) if url else None
    settings.configure(
        INSTALLED_APPS=[
            *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "messages", "staticfiles")),
            *("django_ace", "grader.gradebook", "grader.server", "grader.server.lti"),
        ],
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "whitenoise.middleware.WhiteNoiseMiddleware",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "grader.server.access.Gate",  # Before the CSRF check, which reads the body.
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
        ROOT_URLCONF="grader.server.urls",
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.jinja2.Jinja2",
                "DIRS": [_HERE / "templates", _HERE.parent / "reports" / "templates"],
                "OPTIONS": {
                    "environment": "grader.server.templating.environment",
                    "context_processors": ["grader.server.access.page_context"],
                },
            }
        ],
        STATIC_URL="/static/",
        STATICFILES_DIRS=[("look", _HERE.parent / "reports" / "look")],
        WHITENOISE_USE_FINDERS=True,
        AUTH_USER_MODEL="gradebook.Person",
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        MIGRATION_MODULES={"auth": None, "contenttypes": None},  # Their code is used, and none of their tables.
        AUTH_PASSWORD_VALIDATORS=[
            {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
            for name in ("MinimumLength", "CommonPassword", "NumericPassword")
        ],
        ALLOWED_HOSTS=[address.hostname] if address else ["127.0.0.1", "localhost", "[::1]"],
        CSRF_FAILURE_VIEW="grader.server.access.csrf_failure",
        SESSION_COOKIE_AGE=_TERM_SECONDS,
        MESSAGE_STORAGE="django.contrib.messages.storage.session.SessionStorage",
        DATA_UPLOAD_MAX_MEMORY_SIZE=None,  # `access` has a limit for each route.
        DATA_UPLOAD_MAX_NUMBER_FIELDS=50_000,  # A roster's preview has a box for each student.
        APPEND_SLASH=False,
        USE_I18N=False,
        TIME_ZONE=None,
        LOGGING={
            "version": 1,
            "disable_existing_loggers": False,
            "handlers": {"stderr": {"class": "logging.StreamHandler"}},
            "root": {"handlers": ["stderr"], "level": "WARNING"},
            "loggers": {name: {"level": "ERROR"} for name in ("django", "django.security", "waitress.queue")},
        },
        **(_behind_tls(address) if address and address.scheme == "https" else {}),
    )
    django.setup()


def _behind_tls(address: SplitResult) -> dict[str, Any]:
    return {
        **dict.fromkeys(["SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE", "SECURE_SSL_REDIRECT"], True),
        **dict.fromkeys(["SECURE_HSTS_INCLUDE_SUBDOMAINS", "SECURE_HSTS_PRELOAD"], True),
        "SECURE_HSTS_SECONDS": _YEAR_SECONDS,
        "CSRF_TRUSTED_ORIGINS": [address.geturl()],
    }
