"""Requests to one BMC. No message carries the password, and no link or redirect leads to another host."""

import http.client
import json
import os
import ssl
import time
import urllib.error
import urllib.parse
from typing import NamedTuple

from ansible.module_utils.urls import Request

from ...module_utils.common import PREFIX, Json, TuningError

_TRIES, _LONGEST_PAUSE_S, _MOST_PAGES = 3, 30, 100
_ACCEPTED, _NEEDS_ETAG = 202, 428
_BUSY = (429, 503)
# These may pass too. A change that is sent twice has the same values, and the same ETag guards it.
_WORTH_ANOTHER_TRY = (*_BUSY, 500, 502, 504)
_ADVICE = {
    401: f"it refuses the login; check {PREFIX}bmc_username and {PREFIX}bmc_password",
    403: f"the account in {PREFIX}bmc_username may not do this",
    412: "someone else has changed the settings meanwhile; run this again",
    **dict.fromkeys(_BUSY, f"it is still busy after {_TRIES} tries; run this again later"),
}


class Refused(TuningError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Reply(NamedTuple):
    body: Json
    etag: str | None
    # Where to ask about a request that the BMC has accepted and not finished.
    task: str | None = None


def messages_in(listed: list[Json]) -> list[str]:
    """A BMC may give only a message's id and arguments."""
    texts = (
        each.get("Message") or " ".join(map(str, [each.get("MessageId"), *each.get("MessageArgs", [])]))
        for each in listed
    )
    return [
        text for text, each in zip(texts, listed, strict=True) if not str(each.get("MessageId")).endswith("Success")
    ]


class Client:
    def __init__(self, values: Json) -> None:
        for name in ("bmc_url", "bmc_username", "bmc_password"):
            if not values[name]:
                raise TuningError(f"Redfish needs {PREFIX}{name}")
        ca_file = values["bmc_ca_file"] and os.path.expanduser(values["bmc_ca_file"])
        if ca_file and not os.path.isfile(ca_file):
            raise TuningError(f"{PREFIX}bmc_ca_file names {ca_file}, which is no file on the controller")
        self.url, self.timeout_s, self._password = values["bmc_url"], values["bmc_timeout"], values["bmc_password"]
        self._request = Request(
            headers={"Accept": "application/json", "Content-Type": "application/json", "OData-Version": "4.0"},
            url_username=values["bmc_username"],
            url_password=self._password,
            force_basic_auth=True,
            validate_certs=values["bmc_validate_certs"],
            ca_path=ca_file,
            timeout=self.timeout_s,
            follow_redirects="none",
            use_proxy=False,
            use_netrc=False,
        )

    def fault(self, reason: str) -> TuningError:
        return TuningError(f"The BMC at {self.url}: {reason}")

    def get(self, path: str) -> Reply:
        return self._send("GET", path, None, {})

    def get_if_there(self, path: str) -> Reply:
        try:
            return self.get(path)
        except Refused as error:
            if error.status != 404:
                raise
            return Reply({}, None)

    def patch(self, path: str, body: Json, etag: str | None) -> Reply:
        try:
            return self._send("PATCH", path, json.dumps(body), {"If-Match": etag} if etag else {})
        except Refused as error:
            # AMI's firmware asks for an ETag even of a resource that it does not show yet.
            if error.status != _NEEDS_ETAG or etag:
                raise
            return self.patch(path, body, "*")

    def post_once(self, path: str, body: Json) -> Reply:
        """A BMC that answers with an error may have acted all the same, so an action is never sent again."""
        return self._send("POST", path, json.dumps(body), {}, tries=1)

    def members(self, page: Reply) -> list[Json]:
        """All of a collection, given its first page."""
        found: list[Json] = []
        for _page in range(_MOST_PAGES):
            found += page.body["Members"]
            if not page.body.get("Members@odata.nextLink"):
                return found
            page = self.get(page.body["Members@odata.nextLink"])
        raise self.fault(f"one of its lists has more than {_MOST_PAGES} pages")

    def _send(self, method: str, path: str, data: str | None, headers: dict[str, str], tries: int = _TRIES) -> Reply:
        if not path.startswith("/"):
            raise self.fault(f"it links to {path}, which is not a path of its own")
        try:
            with self._request.open(method, self.url + path, data=data, headers=headers) as response:
                body = dict(json.loads(response.read() or "{}"))
                # Only its path counts, so that the password goes to no other host.
                task = urllib.parse.urlsplit(response.headers.get("Location", path if method == "GET" else "")).path
                etag = response.headers.get("ETag") or body.get("@odata.etag")
                return Reply(body, etag, task if task and response.status == _ACCEPTED else None)
        except urllib.error.HTTPError as error:
            if error.code not in _WORTH_ANOTHER_TRY or tries == 1:
                said = f"{method} {path} gave {error.code}: {self._explanation(error, method)}"
                raise Refused(str(self.fault(said)), error.code) from None
            pause = error.headers.get("Retry-After", "")
            time.sleep(min(int(pause) if pause.isdigit() else 5, _LONGEST_PAUSE_S))
            return self._send(method, path, data, headers, tries - 1)
        except (OSError, http.client.HTTPException) as error:
            raise self.fault(
                self._why_unreached(error.reason if isinstance(error, urllib.error.URLError) else error)
            ) from None
        except (ValueError, TypeError):
            raise self.fault(f"its answer for {path} is not a JSON object") from None

    def _explanation(self, error: urllib.error.HTTPError, method: str) -> str:
        if error.code in _ADVICE and not (method == "POST" and error.code in _BUSY):
            return _ADVICE[error.code]
        try:
            said = "; ".join(messages_in(json.loads(error.read())["error"]["@Message.ExtendedInfo"]))
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            said = ""
        return (said or str(error.reason)).replace(self._password, "********")

    def _why_unreached(self, cause: object) -> str:
        if isinstance(cause, TimeoutError):
            return f"no answer in {self.timeout_s} s; see {PREFIX}bmc_timeout"
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"its certificate is not trusted ({cause.verify_message}); name its issuer in {PREFIX}bmc_ca_file"
        return f"it cannot be reached ({cause})"
