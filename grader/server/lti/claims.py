"""What an LMS says about a person and a launch."""

from typing import Annotated, Any
from urllib.parse import parse_qs, urlsplit

from msgspec import Meta, Struct, field

from grader.intake.records import Key, KeyKind
from grader.server.access import INSTRUCTOR, MARKER, STAFF, STUDENT

_LTI = "https://purl.imsglobal.org/spec/lti"
_IN_THIS_COURSE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_CUSTOM_KEYS: dict[str, KeyKind] = {"login": "campus", "student_number": "campus", "canvas_user_id": "canvas"}
Id = Annotated[str, Meta(pattern=r"^[^\x00]{1,255}\Z")]
Url = Annotated[str, Meta(pattern=r"^https?://[^\x00]+\Z")]


def _tidy(text: object) -> str:
    return " ".join(str(text or "").replace("\0", "").split())[:200]


class Someone(Struct, frozen=True):
    subject: str
    name: str
    role: str | None
    keys: list[Key]

    @property
    def is_staff(self) -> bool:
        return self.role in STAFF


def role_of(roles: list[str]) -> str | None:
    """A role in the institution counts for nothing: a lecturer may be this course's student."""
    names = {each.rpartition("#")[2] for each in roles if each.startswith(_IN_THIS_COURSE) or ":" not in each}
    # Canvas calls an assistant an Instructor too. Open edX calls a student who helps on the forum an assistant.
    if "TeachingAssistant" in names and ("Instructor" in names or "Learner" not in names):
        return MARKER
    if names & {"Instructor", "Administrator"}:
        return INSTRUCTOR
    return STUDENT if "Learner" in names else None


class _Named(Struct, kw_only=True):
    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None

    def _someone(self, subject: str, roles: list[str], said: dict[str, Any], trusts_emails: bool) -> Someone:
        """Keys join them to other work of theirs, so none may be something that a student can edit."""
        keys = [Key(kind, _tidy(said.get(name))) for name, kind in _CUSTOM_KEYS.items()]
        keys += [Key("campus", _tidy(self.email))] * trusts_emails
        name = _tidy(self.name or f"{self.given_name or ''} {self.family_name or ''}")
        # An LMS leaves a variable that it cannot fill as it was written.
        return Someone(subject, name, role_of(roles), [key for key in keys if key.value[:1] not in ("", "$")])


class Membership(_Named):
    """A row of the roster."""

    user_id: Id | int
    roles: list[str] = []
    status: str = "Active"
    ext_user_username: str | None = None  # Moodle's
    lis_person_sourcedid: str | None = None  # Canvas's SIS id; in Moodle, a student may be able to edit it

    def someone(self, trusts_emails: bool, is_canvas: bool) -> Someone:
        roles = self.roles if self.status == "Active" else []
        said = {"login": self.ext_user_username, "student_number": is_canvas and self.lis_person_sourcedid}
        return self._someone(str(self.user_id), roles, said, trusts_emails)


class Context(Struct):
    id: Id
    title: str | None = None


class Grades(Struct):
    scope: list[str] = []
    lineitems: Url | None = None
    lineitem: Url | None = None


class Roster(Struct):
    context_memberships_url: Url | None = None


class Choosing(Struct):
    deep_link_return_url: Url
    accept_multiple: bool | str = False


class Claims(_Named):
    sub: Id
    deployment: Id = field(name=f"{_LTI}/claim/deployment_id")
    context: Context = field(name=f"{_LTI}/claim/context")
    roles: list[str] = field(name=f"{_LTI}/claim/roles")
    target: str = field(name=f"{_LTI}/claim/target_link_uri", default="")
    custom: dict[str, Any] | None = field(name=f"{_LTI}/claim/custom", default=None)
    moodle: dict[str, Any] | None = field(name=f"{_LTI}/claim/ext", default=None)
    product: dict[str, Any] | None = field(name=f"{_LTI}/claim/tool_platform", default=None)
    grades: Grades | None = field(name=f"{_LTI}-ags/claim/endpoint", default=None)
    roster: Roster | None = field(name=f"{_LTI}-nrps/claim/namesroleservice", default=None)
    choosing: Choosing | None = field(name=f"{_LTI}-dl/claim/deep_linking_settings", default=None)

    @property
    def lesson(self) -> str:
        in_address = parse_qs(urlsplit(self.target).query).get("lesson", [""])[0]
        return _tidy((self.custom or {}).get("lesson") or in_address)

    @property
    def course_title(self) -> str:
        return _tidy(self.context.title or self.context.id)

    def someone(self, trusts_emails: bool) -> Someone:
        said = {"login": (self.moodle or {}).get("user_username")} | (self.custom or {})
        return self._someone(self.sub, self.roles, said, trusts_emails)
