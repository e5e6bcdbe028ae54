"""Names for things by their content."""

import hashlib
import json


def of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
