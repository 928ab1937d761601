"""A small LMS, run as a program. Open edX's lti-consumer-xblock makes and checks every message and token.

Its arguments are the tool's address and, if it is not the LMS's own address, the issuer.
Its gradebook refuses a score that is not newer than the last, to the second, as Moodle's does.
"""

import json
import sys
import time
from datetime import datetime
from html import escape

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.urls import path
from jwcrypto.jwk import JWK
from waitress.server import create_server

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="sample", PLATFORM_NAME="Sample LMS")
django.setup()

from lti_consumer.data import Lti1p3LaunchData  # noqa: E402
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer  # noqa: E402
from lti_consumer.utils import get_data_from_cache  # noqa: E402

TOOL, SCOPE = sys.argv[1], "https://purl.imsglobal.org/spec/lti-ags/scope"
KEY, OTHER_KEY = (JWK.generate(kty="RSA", size=2048).export_to_pem(True, None).decode() for _ in range(2))
state = {"links": [], "columns": [], "scores": {}, "requests": [], "members": [], "faults": [], "late": []}


def platform(context="course", link=None, key=KEY):
    urls = ISSUER, f"{TOOL}/lti/login", f"{TOOL}/lti/launch"
    consumer = LtiAdvantageConsumer(*urls, "client", "1", key, "key", [urls[2]], tool_keyset_url=f"{TOOL}/lti/keys")
    consumer.set_context_claim(context, context_title=f"Sample <b>{context}")
    base = HERE if context == "course" else f"{HERE}/in/{context}"
    consumer.enable_ags(f"{base}/columns", link and link.get("column"), True)
    consumer.enable_nrps(f"{base}/members")
    consumer.enable_deep_linking(f"{TOOL}/lti/choose", f"{HERE}/chosen")
    return consumer


def start(request):
    """Opens a link as `user`. Its query may also spoil the launch."""
    asked = request.GET.dict()
    kind = "LtiDeepLinkingRequest" if "choose" in asked else "LtiResourceLinkRequest"
    data = Lti1p3LaunchData(asked["user"], asked.get("role", "student"), "1", str(time.time()), message_type=kind)
    data.custom_parameters = asked
    url = platform().prepare_preflight_url(data)
    return (
        HttpResponse(f'<iframe src="{escape(url)}" width="900" height="600"></iframe>')
        if "framed" in asked
        else redirect(url)
    )


def authorize(request):
    data = get_data_from_cache(request.GET["lti_message_hint"])
    asked = data.custom_parameters
    link = state["links"][int(asked["link"])] if "link" in asked else {}
    consumer = platform(asked.get("context", "course"), link, OTHER_KEY if "forged" in asked else KEY)
    consumer.set_user_data(f"sub-{data.user_id}", data.user_role, f"Sample {data.user_id}", asked.get("email"))
    consumer.set_resource_link_claim("link")
    consumer.set_custom_parameters({"login": data.user_id} | link.get("custom", {}))
    consumer.set_extra_claim(json.loads(asked.get("claims", "{}")))
    fields = consumer.generate_launch_request(request.GET.dict())
    if "changed" in asked:
        claims = consumer.key_handler.validate_and_decode(fields["id_token"]) | json.loads(asked["changed"])
        fields["id_token"] = consumer.key_handler.encode_and_sign(claims)
    inputs = "".join(f'<input name="{name}" value="{escape(value)}">' for name, value in fields.items())
    return HttpResponse(
        f'<form method="post" action="{TOOL}/lti/launch">{inputs}</form><script>document.forms[0].submit()</script>'
    )


def add_column(item):
    state["columns"].append(item | {"id": f"{HERE}/columns/{len(state['columns'])}?type_id=1"})
    return state["columns"][-1]


def chosen(request):
    for item in platform().check_and_decode_deep_linking_token(request.POST["JWT"]):
        state["links"].append(item | ({"column": add_column(item["lineItem"])["id"]} if "lineItem" in item else {}))
    return HttpResponse("The link is added.")


def service(scope):
    def guard(view):
        def guarded(request, **parts):
            assert CHECKER.check_token(request.headers["Authorization"].removeprefix("Bearer "), [scope])
            return view(request, **parts)

        return guarded

    return guard


@service(f"{SCOPE}/lineitem")
def columns(request, context=None):
    if request.method == "POST":
        return JsonResponse(add_column(json.loads(request.body) | ({"context": context} if context else {})))
    return JsonResponse([each for each in state["columns"] if each.get("context") == context], safe=False)


@service(f"{SCOPE}/score")
def scores(request, number):
    column = state["columns"][number]
    lesson = f"{column['tag']} in {column['context']}" if "context" in column else column["tag"]
    score = json.loads(request.body) | {"lesson": lesson}
    fault = state["faults"].pop(0) if state["faults"] else None
    state["requests"].append(score | {"at": time.time(), "fault": fault})
    if fault == "late":  # A gateway gives up, and the request is dealt with afterwards.
        state["late"].append(score)
        return HttpResponse(status=504)
    if fault:
        wait = {"Retry-After": state.get("retry_after", 4)}
        return HttpResponse("Not <i>now", status=fault, headers=wait if fault == 429 else {})
    return keep(score)


def keep(score):
    def second(each):
        return int(datetime.fromisoformat(each["timestamp"]).timestamp())

    place = f"{score['userId']} {score['lesson']}"
    if place in state["scores"] and second(score) <= second(state["scores"][place]):
        return HttpResponse(status=409)
    state["scores"][place] = score
    return HttpResponse()


@service("https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly")
def members(request, context=None):
    listed = state[f"members of {context}" if context else "members"]
    first = int(request.GET.get("from", 0))
    end = first + state.get("page_size", 2)
    more = {"Link": f'<{HERE}{request.path}?from={end}>; rel="next"'} if listed[end:] else {}
    return JsonResponse({"members": listed[first:end]}, headers=more)


def control(request):
    if request.method == "POST":
        state.update(json.loads(request.body))
    while "catch-up" in request.GET and state["late"]:
        keep(state["late"].pop())
    return JsonResponse(state)


urlpatterns = [
    *(path(view.__name__, view) for view in (start, authorize, chosen, control)),
    path("keys", lambda request: JsonResponse(CHECKER.get_public_keyset())),
    path("token", lambda request: JsonResponse(CHECKER.access_token(request.POST.dict()))),
    path("columns", columns),
    path("columns/<int:number>/scores", scores),
    path("members", members),
    path("in/<context>/columns", columns),
    path("in/<context>/members", members),
]
server = create_server(get_wsgi_application(), host="127.0.0.1", port=0)
HERE = f"http://localhost:{server.effective_port}"  # To a browser, another site than the tool's 127.0.0.1.
ISSUER = sys.argv[2] if sys.argv[2:] else HERE
CHECKER = platform()
print(HERE, flush=True)
server.run()
