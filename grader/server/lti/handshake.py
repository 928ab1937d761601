"""The OpenID exchange that begins a launch. It needs no cookie inside the LMS's frame.

The nonce is the hash of a secret in the browser's cookie. So whoever finishes a launch must be who began it.
"""

import secrets
from collections.abc import Mapping
from functools import cache
from typing import Any, Self, cast
from urllib.parse import urlencode

import jwt
import msgspec
from django.core import signing
from pylti1p3.exception import LtiException
from pylti1p3.message_launch import MessageLaunch
from pylti1p3.service_connector import REQUESTS_USER_AGENT

from grader.server.access import Refused
from grader.server.lti.claims import Claims
from grader.server.lti.connection import TIMEOUT_SECONDS, configuration
from grader.server.lti.models import Platform
from grader.server.sign_ins import hashed
from grader.server.site import Site

LAUNCH_SECONDS = 600
AGAIN = "Go back to your LMS, and open the link again."
_SALT = "lti state"


def platform_for(asked: Mapping[str, Any]) -> Platform:
    known = [each for each in Platform.objects.all() if each.issuer == asked.get("iss")]
    fitting = [each for each in known if asked.get("client_id") in (None, each.client_id)]
    if len(fitting) != 1:
        who = f"issuer {asked.get('iss')!r:.200} and client id {asked.get('client_id')!r:.200}"
        raise Refused(403, f"No LMS is registered here with {who}. An instructor can add it, under LMS, then LTI.")
    return fitting[0]


def begin(site: Site, platform: Platform, asked: Mapping[str, Any]) -> tuple[str, str]:
    """Where to send the browser, and the secret for it to keep."""
    secret = secrets.token_hex(20)
    query = {
        **{"scope": "openid", "response_type": "id_token", "response_mode": "form_post", "prompt": "none"},
        **{name: asked[name] for name in ("login_hint", "lti_message_hint") if name in asked},
        "client_id": platform.client_id,
        "redirect_uri": f"{site.address}/lti/launch",
        "state": signing.dumps([platform.pk, hashed(secret)], salt=_SALT),
        "nonce": hashed(secret),
    }
    return f"{platform.login_url}{'&' if '?' in platform.login_url else '?'}{urlencode(query)}", secret


@cache
def _keys_at(url: str) -> jwt.PyJWKClient:
    """It fetches them again for a key that it does not know, since Canvas changes its keys monthly."""
    return jwt.PyJWKClient(url, timeout=TIMEOUT_SECONDS, headers={"User-Agent": REQUESTS_USER_AGENT})


class Message(MessageLaunch[Any, Any, Any, Any]):
    """A launch that is signed by the platform, in date, and the answer to a request of ours."""

    def __init__(self, site: Site, form: Mapping[str, Any]) -> None:
        if "error" in form:
            raise Refused(401, f"The LMS did not sign you in ({form['error']:.100}). {AGAIN}")
        try:
            number, self.nonce = signing.loads(form.get("state", ""), salt=_SALT, max_age=LAUNCH_SECONDS)
            self.platform = Platform.objects.get(id=number)
        except (signing.BadSignature, Platform.DoesNotExist):
            raise Refused(401, f"This launch is too old, or did not begin here. {AGAIN}") from None
        super().__init__(form, configuration(self.platform, site.folder), session_service=(), cookie_service=())
        # The LMS's clock may be a little ahead of ours.
        self.set_jwt_verify_options({"verify_aud": False, "verify_iat": False, "verify_nbf": False, "require": ["exp"]})
        try:
            self.claims = msgspec.convert(self.validate().get_launch_data(), Claims)
        except jwt.PyJWKClientConnectionError:
            raise Refused(502, f"The LMS's keys could not be fetched. {AGAIN}") from None
        except (LtiException, jwt.PyJWTError, ValueError, msgspec.ValidationError) as error:
            raise Refused(401, f"This launch cannot be trusted: {str(error).rstrip('.'):.200}. {AGAIN}") from None

    def _get_request_param(self, key: str) -> str:
        return str(self._request.get(key, ""))

    def get_public_key(self) -> tuple[str, str]:
        key = _keys_at(self.platform.keys_url).get_signing_key_from_jwt(self._get_id_token())
        return cast(str, key.key), "RS256"

    def get_client_id(self) -> str:
        body: Any = self._get_jwt_body()
        audience, ours = body.get("aud"), self.platform.client_id
        is_for_us = audience in (ours, [ours]) or (isinstance(audience, list) and ours in audience and "azp" in body)
        return str(ours) if is_for_us and body.get("azp", ours) == ours else ""

    def validate_state(self) -> Self:
        """Its signature is checked above. This is the first step, so the token's form is checked here instead."""
        jwt.decode(self._get_id_token(), options={"verify_signature": False})
        return self

    def validate_nonce(self) -> Self:
        if (self._get_jwt_body().get("nonce"), self.get_iss()) != (self.nonce, self.platform.issuer):
            raise LtiException("it answers another request")
        return self

    def validate_deployment(self) -> Self:
        """An instructor approves each course, with its deployment."""
        return self

    def save_launch_data(self) -> Self:
        return self
