"""Starts the test LMS beside a server, and opens its links."""

import html
import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import httpx

ROLES = "https://purl.imsglobal.org/spec/lti/claim/roles"
MEMBERSHIP = "http://purl.imsglobal.org/vocab/lis/v2/membership"
ASSISTANT = {ROLES: [f"{MEMBERSHIP}#Instructor", f"{MEMBERSHIP}/Instructor#TeachingAssistant"]}  # as Canvas has it


class Lms:
    def __init__(self, server, issuer=None):
        self.server = server
        command = [sys.executable, str(Path(__file__).with_name("lms.py")), server.url, *filter(None, [issuer])]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        self.registration = {"issuer": issuer or self.url, "client_id": "client"} | {
            f"{name}_url": f"{self.url}/{path}"
            for name, path in [("login", "authorize"), ("token", "token"), ("keys", "keys")]
        }

    def close(self):
        self.process.kill()
        self.process.communicate()

    def link(self, user, **asked):
        query = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in asked.items()}
        return f"{self.url}/start?{urlencode({'user': user, **query})}"

    def signed_launch(self, visitor, user, **asked):
        page = visitor.get(self.link(user, **asked)).raise_for_status().text
        return {name: html.unescape(value) for name, value in re.findall(r'name="(\w+)" value="([^"]*)"', page)}

    def launch(self, user, **asked):
        """The visitor, and the page where they end."""
        visitor = self.server.visitor()
        return visitor, visitor.post("/lti/launch", data=self.signed_launch(visitor, user, **asked))

    def state(self, query="", **changes):
        return httpx.post(f"{self.url}/control?{query}", json=changes, trust_env=False, timeout=90).json()

    def marks(self):
        return {place: (each["scoreGiven"], each["scoreMaximum"]) for place, each in self.state()["scores"].items()}
