"""Defaults for a single machine. docs/operating.md lists the environment variables that override them."""

import os
from datetime import timedelta
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import dj_database_url
from django.utils.csp import CSP
from tzlocal import get_localzone_name

from gusset.data_directory import get_data_directory, get_secret_key
from gusset.hosts import get_local_hosts

GUSSET_DATA = get_data_directory()
GUSSET_SCRATCH = GUSSET_DATA / "scratch"
GUSSET_VERSION = version("gusset-annotate")
# `annotations` is a lower layer than `ml_worker`, so it locates these packages by name.
GUSSET_MODELS_PACKAGE = "ml_worker.models"
GUSSET_STARTERS_PACKAGE = "ml_worker.pretrained"

SECRET_KEY = os.environ.get("GUSSET_SECRET_KEY") or get_secret_key(GUSSET_DATA)
DEBUG = False
ALLOWED_HOSTS = [*get_local_hosts(), *os.environ.get("GUSSET_ALLOWED_HOSTS", "").replace(",", " ").split()]
ROOT_URLCONF = "gusset.urls"
TIME_ZONE = os.environ.get("GUSSET_TIME_ZONE") or get_localzone_name() or "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "gusset",
    "annotations.web",
    "annotations.accounts",
    "annotations.projects",
    "annotations.photos",
    "annotations.jobs",
    "annotations.learning",
    "annotations.labelling",
    "annotations.review",
    "annotations.transfers",
    "annotations.reports",
    "annotations.activity",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django.forms",
    "rest_framework",
    "django_filters",
    "drf_spectacular",
    "knox",
    "axes",
]
MIDDLEWARE = [
    "annotations.core.logging.request_id_middleware",
    "annotations.core.middleware.verify_host_middleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "annotations.core.middleware.verify_user_header_middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "annotations.web.middleware.IdempotentFormMiddleware",
    "annotations.core.middleware.ErrorResponseMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": ["django.contrib.humanize.templatetags.humanize", "annotations.web.template_tags"],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": GUSSET_DATA / "db" / "gusset.sqlite3",
        "CONN_MAX_AGE": None,
        # With IMMEDIATE, a writer waits for the lock. Upgrading a read lock would fail without waiting.
        "OPTIONS": {"init_command": "PRAGMA journal_mode=WAL", "transaction_mode": "IMMEDIATE", "timeout": 60},
    }
}
if url := os.environ.get("GUSSET_DATABASE_URL"):
    DATABASES["default"] = dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True)
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)

STORAGES: dict[str, Any] = {
    "default": {"BACKEND": "annotations.core.storage.AtomicStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if bucket := os.environ.get("GUSSET_S3_BUCKET"):  # boto3 reads the AWS_ variables itself.
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {"bucket_name": bucket, "max_memory_size": 16 * 2**20},
    }
MEDIA_ROOT = GUSSET_DATA / "files"
STATIC_URL = "/static/"
STATIC_ROOT = Path(import_module("annotations.web").__path__[0]) / "static"
WHITENOISE_MAX_AGE = 0
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 2**20
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
FILE_UPLOAD_TEMP_DIR = GUSSET_SCRATCH

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword", "UserAttributeSimilarity")
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
# By name and address together, so that a guesser doesn't lock everyone in an office out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=10)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "projects"
SESSION_COOKIE_NAME = "gusset_session"
CSRF_COOKIE_NAME = "gusset_csrf"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "script-src": [CSP.SELF, CSP.WASM_UNSAFE_EVAL],  # ONNX Runtime Web runs the click decoder.
    "img-src": [CSP.SELF, "data:", "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}
if os.environ.get("GUSSET_HTTPS") == "1":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "annotations.api.authentication.NonExpiringTokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "annotations.api.negotiation.AnyMediaTypeNegotiation",
    "DEFAULT_METADATA_CLASS": "annotations.api.metadata.MinimalMetadata",
    "DEFAULT_PAGINATION_CLASS": "annotations.api.pagination.DefaultPagination",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "annotations.api.exception_handlers.handle_exception",
}
FILTERS_EMPTY_CHOICE_LABEL = "Any"
REST_KNOX = {"TOKEN_TTL": None}
SPECTACULAR_SETTINGS = {"TITLE": "Gusset", "VERSION": GUSSET_VERSION, "COMPONENT_SPLIT_REQUEST": True}

CELERY_BROKER_URL = os.environ.get("GUSSET_BROKER_URL") or "filesystem://"
CELERY_BROKER_TRANSPORT = "gusset.broker:Transport" if CELERY_BROKER_URL == "filesystem://" else None
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "data_folder_in": str(GUSSET_DATA / "broker"),
    "data_folder_out": str(GUSSET_DATA / "broker"),
    "socket_connect_timeout": 2,
    "socket_timeout": 3,  # Without it, a request blocks indefinitely on an unresponsive Redis.
    "max_retries": 1,
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_ACKS_LATE = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # The scheduler resends lost messages.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_REDIRECT_STDOUTS = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s [%(correlation_id)s] %(name)s: %(message)s"}},
    "filters": {"correlation_id": {"()": "annotations.core.logging.CorrelationIdFilter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["correlation_id"]}},
    "root": {"handlers": ["stderr"], "level": os.environ.get("GUSSET_LOG_LEVEL", "WARNING").upper()},
    "loggers": {
        name: {"level": "ERROR"}
        for name in ("django.request", "waitress.queue", "kombu", "huggingface_hub", "axes.apps")
    },
}
