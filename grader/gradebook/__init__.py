"""Records classes, their people, attempts and decisions, and keeps the grades that follow from them.

Start with `models` for the tables and `book` for one class. `rules` holds the pure function that gives a mark,
`grade_cache` stores its answers, and `grade_table` is what every page and export reads.
"""

import django
from django.conf import settings

# The server's tables share the database, so every command must know them to make, upgrade or back up a gradebook.
APPS = [__name__, "grader.server", "grader.server.lti", "django.contrib.sessions"]

if not settings.configured:  # Models cannot be imported before this. `database.connect` names the database.
    settings.configure(
        INSTALLED_APPS=APPS,
        DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
        USE_I18N=False,
        TIME_ZONE=None,
        LOGGING_CONFIG=None,
    )
    django.setup(set_prefix=False)
