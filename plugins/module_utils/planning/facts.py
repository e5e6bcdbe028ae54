"""What is known of a node when it is planned."""

from ..common import Json


def booted_sections(facts: Json) -> Json:
    return dict((facts["state"]["booted_generation"] or {}).get("sections", {}))


def running_sections(facts: Json) -> Json:
    """None once 'node-tuning disable' has lifted them."""
    return booted_sections(facts) if facts["state"]["running_id"] else {}


def has_failed_its_trial(facts: Json, generation_id: str) -> bool:
    return (facts["state"]["failed_trial"] or {}).get("generation") == generation_id
