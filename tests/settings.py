"""The product's settings, with a temporary data directory."""

import atexit
import os
import shutil
import tempfile

os.environ["GUSSET_DATA"] = tempfile.mkdtemp(prefix="gusset-tests-")
atexit.register(shutil.rmtree, os.environ["GUSSET_DATA"], ignore_errors=True)

from gusset.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "GUSSET_DATABASE_URL" not in os.environ:  # On disk, so that threads contend for real file locks.
    DATABASES["default"]["TEST"] = {"NAME": GUSSET_DATA / "db" / "test.sqlite3"}  # noqa: F405
