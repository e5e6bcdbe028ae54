"""Write the roles' argument specs and READMEs, and the references of the variables and the modules."""

import ast
import re
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from plugins.module_utils.common import PREFIX
from plugins.module_utils.policy import scalars
from plugins.module_utils.policy.variables import PROFILES, VARIABLES
from plugins.module_utils.settings import paths, table

PROJECT = Path(__file__).resolve().parent.parent
SOURCE = yaml.safe_load((PROJECT / "tools/reference.yml").read_text())
# Not main, which Ansible would check before the role runs. That check refuses a role parameter that the spec does not
# name, and prints a password that is not a valid template.
ENTRY_POINT = "variables"
_PRECEDENCE = [
    "A hardware rule overrides a variable, a variable the profile, and the profile the default.",
    "Null or an empty string means unset.",
    "Where a variable takes C(keep), that leaves the setting as the node has it, even if the profile sets it.",
]
_WRITTEN = "`make docs` writes this page from `tools/reference.yml` and the table of settings."
_ANSIBLE_DOC = (
    "`ansible-doc -t role hpc.node_tuning.ROLE` shows the variables of one role, and for `plan` all of them. They are "
    f"under the entry point `{ENTRY_POINT}`, which is not one to run. Under `main`, Ansible would check them before "
    "the collection does, refuse a role parameter that belongs to another role, and might print the BMC's password."
)
_SEARCH_RANGES = (
    "These are the default ranges, beside today's value. A percentage is that share of today's clock, to the nearest "
    "100 MHz. `max_frequency_khz` is searched only on a node without `max_perf_pct`, and `zone_reclaim` and "
    "`numa_balancing` only on one with several NUMA nodes. [What a search tries](search.md) has the rules for your own."
)
_SPEC_HEADER = f"""---
# 'make docs' writes this file from tools/reference.yml and the table of settings.
# The entry point '{ENTRY_POINT}' is for ansible-doc alone. The collection checks the values itself.
"""
Spec = dict[str, Any]


class Described(NamedTuple):
    name: str
    topic: str
    roles: list[str]
    description: str
    type: str
    # What it accepts, in words, where its parser can tell.
    values: str
    default: object


def _either(words: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _for_a_device(setting: table.Setting) -> str:
    kind = setting.kind
    if isinstance(kind, table.Choice):
        return _either([f"C({word})" for word in kind.words])
    if not isinstance(kind, table.Options):
        return 'a number, or a floor such as C(">4096")'
    numbers, switches = (_either([f"C({word})" for word in words or [""]]) for words in (kind.numbers, kind.switches))
    parts = [f"{numbers} to a number{' or C(max)' * kind.has_maximums}"] if kind.numbers else []
    parts += [f"{switches if kind.switches else 'any offload'} to on or off"] if kind.switches != () else []
    return f"a mapping of {', and of '.join(parts)}"


def _values(name: str) -> str:
    if name in table.BY_DEVICE:
        return f"{_for_a_device(table.BY_DEVICE[name])}; or a mapping of patterns for the devices' names to that"
    parse, setting = VARIABLES[name].parse, table.WITH_VARIABLES.get(name)
    kind, keep = (setting.kind, ["C(keep)"]) if setting else (parse, [])
    if isinstance(parse, scalars.OneOf):
        return _either([f"C({word})" for word in parse.choices])
    if isinstance(kind, table.Integer | scalars.Between):
        words = [f"C({word})" for word in kind.words] if isinstance(kind, table.Integer) else []
        return _either([f"a number from {kind.least} to {kind.most}", *words, *keep])
    if isinstance(kind, table.Word):
        return f"a word that the node offers, such as C({kind.example}), or C(keep)"
    return _either(["C(true)", "C(false)", *keep]) if setting or parse is scalars.boolean else ""


def _entry_of(setting: table.Setting) -> Spec:
    if isinstance(setting.kind, table.Options):
        return {"description": f"{setting.description} C({setting.path.replace('*', 'NAME')}) shows it."}
    places = _either([f"C({paths.dotted(place)})" for place in setting.places])
    whichever = ", whichever the node has" if setting.elsewhere else ""
    entry = {"description": f"{setting.description} It sets {places}{whichever}."}
    return {**entry, "type": "str"} if isinstance(setting.kind, table.Word) else entry


def _type_of(parse: scalars.Parser[object]) -> str:
    if parse is scalars.boolean:
        return "bool"
    if isinstance(parse, scalars.Between) or parse is scalars.seconds:
        return "int"
    return "str" if isinstance(parse, scalars.OneOf) or parse is scalars.text else "raw"


def variables() -> list[Described]:
    described = []
    for title, topic in SOURCE["topics"].items():
        entries = {**table.WITH_VARIABLES, **table.BY_DEVICE}
        plain = {name: _entry_of(each) for name, each in entries.items() if each.area == topic.get("area")}
        for name, entry in {**topic["variables"], **plain}.items():
            variable = VARIABLES[name]
            kind = entry.get("type", _type_of(variable.parse))
            roles, default = entry.get("roles", topic["roles"]), entry.get("default", variable.default)
            described.append(Described(name, title, roles, entry["description"], kind, _values(name), default))
    return described


def _shown(name: str, value: object) -> str:
    setting = table.WITH_VARIABLES.get(name)
    is_switch = isinstance(value, bool) or (setting and isinstance(setting.kind, table.Switch) and value in (0, 1))
    return f"C({str(bool(value)).lower() if is_switch else value})"


def _defaults(variable: Described) -> list[str]:
    """In sentences. A list that a profile sets is in the variable's own description."""
    by_value: dict[str, list[str]] = {}
    for profile, values in PROFILES.items():
        if variable.name in values and not isinstance(values[variable.name], list):
            by_value.setdefault(_shown(variable.name, values[variable.name]), []).append(f"C({profile})")
    sentences = [f"With {_either(profiles)} it is {value}." for value, profiles in by_value.items()]
    if variable.default not in (None, [], {}):
        sentences.append(
            f"{'Otherwise' if sentences else 'By default'} it is {_shown(variable.name, variable.default)}."
        )
    return sentences


def _option(variable: Described) -> Spec:
    """What the spec's own fields cannot say goes into the description: a range, or a default that a profile changes."""
    parse, description = VARIABLES[variable.name].parse, [variable.description]
    kind, _of, elements = variable.type.partition(" of ")
    option: Spec = {"type": kind, **({"elements": elements} if elements else {})}
    if isinstance(parse, scalars.OneOf):
        option["choices"] = list(parse.choices)
    elif variable.values and kind != "bool":
        description.append(f"It takes {variable.values}.")
    if any(variable.name in profile for profile in PROFILES.values()):
        description.append(" ".join(_defaults(variable)))
    elif variable.default is not None:
        option["default"] = variable.default
    if variable.name == "bmc_password":
        option["no_log"] = True
    return {**option, "description": list(filter(None, description))}


def _variables_of(role: str) -> list[Described]:
    """Its own come first."""
    about, described = SOURCE["roles"][role], variables()
    kind = about.get("kind")
    own = [each for each in described if role in each.roles]
    shared = {"each_tuning_role"} if kind in ("tuning", "whole") else set()
    if kind == "whole":
        shared |= {name for name, other in SOURCE["roles"].items() if other.get("kind") == "tuning"}
    rest = [each for each in described if about.get("lists_every_variable") or shared.intersection(each.roles)]
    return own + [each for each in rest if each not in own]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: object) -> bool:
        return True


def _argument_specs(role: str) -> str:
    options = {PREFIX + each.name: _option(each) for each in _variables_of(role)}
    about = SOURCE["roles"][role]
    text = re.sub(r"\[(.*?)\]\((.*?)\)", lambda link: link[1], re.sub(r" See \[.*?\)\.", "", about["text"]))
    description = [*re.sub("`(.*?)`", r"C(\1)", text).split("\n"), *_PRECEDENCE[: 3 if "kind" in about else 0]]
    entry = {"short_description": about["summary"], "description": description, "options": options}
    return _SPEC_HEADER + yaml.dump({"argument_specs": {ENTRY_POINT: entry}}, Dumper=_Dumper, sort_keys=False, width=90)


def _variable_table(described: list[Described]) -> list[str]:
    rows = [
        [f"`{PREFIX}{each.name}`", _prose(each.description), _prose(each.values), _prose(_defaults(each))]
        for each in described
    ]
    return _table(["Variable", "Meaning", "Values", "Default"], rows)


def _readme(role: str) -> list[str]:
    about, reference = SOURCE["roles"][role], "[reference](../../docs/reference/variables.md)"
    paragraphs = about["text"].replace("](docs/", "](../../docs/").split("\n")
    if about.get("kind") == "internal":
        paragraphs.insert(0, "This role is internal. The collection's other roles and its playbooks run it for you.")
    blocks = [f"# hpc.node_tuning.{role}", *(_wrapped(paragraph) for paragraph in paragraphs)]
    if about.get("kind") != "internal":
        own = [each for each in variables() if role in each.roles]
        rest = {
            "tuning": f"The profile and the hardware rules apply too. The {reference} has every variable.",
            "whole": f"It takes the variables of every tuning role. The {reference} has them all.",
        }.get(about.get("kind"), f"The {reference} has every variable.")
        blocks += ["## Variables", *_variable_table(own), rest]
    return [*blocks, f"<!-- {_WRITTEN} -->"]


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 120, break_long_words=False, break_on_hyphens=False)


def _fixed_value(kind: table.Fixed) -> str:
    """In words, where the area works it out. A name that has no words here stops 'make docs'."""
    return kind.value.format(housekeeping_cpus="The housekeeping CPUs") if "{" in kind.value else f"`{kind.value}`"


def _variables() -> list[str]:
    blocks = ["# Variables", _WRITTEN, _wrapped(_prose(_PRECEDENCE))]
    blocks += ["The default profile is `throughput`.", _wrapped(_ANSIBLE_DOC)]
    for title, topic in SOURCE["topics"].items():
        blocks += [f"## {title}", *_variable_table([each for each in variables() if each.topic == title])]
        fixed = [
            [f"`{paths.dotted(each.path)}`", _fixed_value(each.kind), each.description]
            for each in table.SETTINGS
            if isinstance(each.kind, table.Fixed) and each.area == topic.get("area")
        ]
        if fixed:
            blocks.append(f"These come with it. `{PREFIX}sysctl` and `{PREFIX}sysfs` can give them other values.")
            blocks += _table(["Setting", "Value", "Why"], fixed)
        if topic.get("lists_search_ranges"):
            ranges = [
                [f"`{name}`", _prose(", ".join(_shown(name, value) for value in values))]
                for name, values in table.SEARCH_RANGES.items()
            ]
            blocks += [_wrapped(_SEARCH_RANGES), *_table(["Variable", "Values"], ranges)]
    return blocks


def _texts(path: Path) -> dict[str, str]:
    """The file's string constants, read without importing it."""
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    return {
        ast.unparse(node.targets[0]): node.value.value
        for node in assignments
        if isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    }


def _prose(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b(?:RV|[CMOV])\(((?:[^()]|\([^()]*\))*)\)", r"`\1`", text)


def _table(headings: list[str], rows: list[list[str]]) -> list[str]:
    lines = [headings, ["---"] * len(headings), *rows]
    return ["\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)] * bool(
        rows
    )


def _option_rows(options: Spec, prefix: str = "") -> list[list[str]]:
    rows = []
    for name, option in options.items():
        traits = [option["type"], *["required"] * option.get("required", False)]
        traits += ["one of " + " ".join(f"`{each}`" for each in option["choices"])] if "choices" in option else []
        traits += [f"default `{option['default']}`"] if option.get("default") not in (None, "") else []
        rows.append([f"`{prefix}{name}`", ", ".join(traits), _prose(option["description"])])
        rows += _option_rows(option.get("suboptions", {}), f"{prefix}{name}.")
    return rows


def _plugin(path: Path) -> list[str]:
    texts = _texts(path)
    documentation = yaml.safe_load(texts["DOCUMENTATION"])
    options: Spec = {}
    for fragment in documentation.get("extends_documentation_fragment", []):
        file, _dot, part = fragment.removeprefix("hpc.node_tuning.").partition(".")
        text = _texts(PROJECT / f"plugins/doc_fragments/{file}.py")[part.upper() or "DOCUMENTATION"]
        options.update(yaml.safe_load(text)["options"])
    options.update(documentation.get("options") or {})
    returned = yaml.safe_load(texts["RETURN"]) or {}
    return [
        f"### `{path.stem}`" + (" (filter)" if path.parent.name == "filter" else ""),
        f"{documentation['short_description']}. {_prose(documentation['description'])}",
        *_table(["Option", "Type", "Meaning"], _option_rows(options)),
        *_table(["Returns", "Type", "Meaning"], _option_rows(returned)),
        f"```yaml\n{texts['EXAMPLES'].strip()}\n```",
    ]


def _modules() -> list[str]:
    files = [path for kind in ("modules", "filter") for path in sorted((PROJECT / "plugins" / kind).glob("[!_]*.py"))]
    internal = [path for path in files if "hpc.node_tuning.internal" in _texts(path)["DOCUMENTATION"]]
    return [
        "# Modules and filters",
        "`make docs` writes this page from the plugins' documentation. Each name is under `hpc.node_tuning`.",
        "## For your own plays",
        *(block for path in files if path not in internal for block in _plugin(path)),
        "## Internal modules",
        "Each is one step of the collection's roles and playbooks, so use those in your own plays.",
        *(block for path in internal for block in _plugin(path)),
    ]


def pages() -> dict[Path, str]:
    texts = {"docs/reference/variables.md": _variables(), "docs/reference/modules.md": _modules()}
    texts.update((f"roles/{role}/README.md", _readme(role)) for role in SOURCE["roles"])
    written = {name: "\n\n".join(blocks) + "\n" for name, blocks in texts.items()}
    public = [role for role, about in SOURCE["roles"].items() if about.get("kind") != "internal"]
    written.update((f"roles/{role}/meta/argument_specs.yml", _argument_specs(role)) for role in public)
    return {PROJECT / name: text for name, text in written.items()}


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content)
