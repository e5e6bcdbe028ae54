"""GRUB's script language and environment block. It shares no code with the parser under test."""

import re
from collections import namedtuple

Loaded = namedtuple("Loaded", "title options kernel arguments initrds")
MenuItem = namedtuple("MenuItem", "kind title id options body")

_PART = r"""'[^']*'|"[^"]*"|\\.|[^\s;'"\\]+"""
_TOKEN = re.compile(rf"#[^\n]*|[;\n]|(?:{_PART})+|\S", re.ASCII)
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
_WITHOUT_EFFECT = ("echo", "export", "insmod", "search", "password_pbkdf2", "true", "load_video")
_BLOCK_BYTES = 1024


class ScriptError(Exception):
    pass


class _Reboot(Exception):
    pass


def parse(text):
    tokens = [token.replace("\n", ";") for token in _TOKEN.findall(text) if not token.startswith("#")]
    if {"'", '"'} & set(tokens):
        raise ScriptError("unbalanced quote")
    return _block(iter([*tokens, ";", "<end>"]), ["<end>"])[0]


def _block(tokens, endings):
    statements = []
    for token in tokens:
        if token in endings:
            return statements, token
        if token in ("then", "elif", "else", "fi", "}", "<end>"):
            break
        if token == "if":
            statements.append(("if", _branches(tokens), None))
        elif token in ("function", "menuentry", "submenu"):
            statements.append((token, list(iter(tokens.__next__, "{")), _block(tokens, ["}"])[0]))
        elif token != ";":
            statements.append(("command", [token, *iter(tokens.__next__, ";")], None))
    raise ScriptError(f"expected {endings}")


def _branches(tokens):
    branches, ending = [], "elif"
    while ending != "fi":
        condition = _block(tokens, ["then"])[0] if ending == "elif" else []
        body, ending = _block(tokens, ["elif", "else", "fi"])
        branches.append((condition, body))
    return branches


class FakeGrub:
    def __init__(self, machine, stem="grub"):
        self.machine, self.stem = machine, stem
        self.config = machine.root / "boot" / stem / "grub.cfg"
        self.environment_file = self.config.with_name("grubenv")
        # What GRUB sees as /.
        self.partition = machine.root
        self.heading = "# GRUB Environment Block\n"
        self.raw_block, self.makes_raw_block = {}, False
        # Kernels that it cannot load, as when Secure Boot refuses them.
        self.refused = set()

    def environment(self):
        return {**self._stored(), **self.raw_block}

    def _stored(self):
        lines = self.environment_file.read_text().splitlines() if self.environment_file.exists() else []
        return dict(line.replace("\\\\", "\\").split("=", 1) for line in lines if not line.startswith("#"))

    def store(self, name, value):
        """None unsets. Where there is a raw block, SUSE's tool keeps next_entry in it."""
        stored = self._stored()
        if name == "next_entry" and self.makes_raw_block:
            stored["env_block"] = "512+1"
        variables = self.raw_block if name == "next_entry" and "env_block" in stored else stored
        variables.pop(name, None)
        if value is not None:
            variables[name] = value
        lines = "".join(f"{key}={item}\n" for key, item in stored.items())
        text = self.heading + lines.replace("\\", "\\\\")
        assert len(text) <= _BLOCK_BYTES, "environment block too small"
        self.environment_file.write_text(text.ljust(_BLOCK_BYTES, "#"))

    def editenv(self, path, action, setting=""):
        assert self.machine.root / path.lstrip("/") == self.environment_file
        if action == "list":
            return "".join(f"{name}={value}\n" for name, value in self.environment().items())
        name, _, value = setting.partition("=")
        self.store(name, {"set": value, "unset": None}[action])
        return ""

    def boot(self, chosen=None):
        """Run grub.cfg, and then the default entry or the one that a person has chosen."""
        self._variables, self._functions, self._menu = {"prefix": self._prefix(), "root": "hd0"}, {}, []
        self._linux, self._initrds = None, []
        try:
            return self._choose(chosen)
        except _Reboot:
            return self.boot()

    def _choose(self, chosen):
        self._run(parse(self.config.read_bytes().decode()))
        path = (chosen or self._variables["default"]).split(">")
        while self._linux is None:
            name, menu, self._menu = path.pop(0) if path else "0", self._menu, []
            item = next((item for n, item in enumerate(menu) if name in (str(n), item.id, item.title)), menu[0])
            self._variables["chosen"] = item.id
            self._run(item.body)
        return Loaded(item.title, item.options, self._linux[0], self._linux[1:], self._initrds)

    def file(self, path):
        return self.partition / path.lstrip("/")

    def _prefix(self):
        return f"/{self.environment_file.parent.relative_to(self.partition)}"

    def _run(self, statements):
        holds = True
        for kind, words, body in statements:
            if kind == "if":
                self._run(next((branch for condition, branch in words if self._run(condition)), []))
            elif kind == "function":
                self._functions[words[0]] = body
            elif kind == "command":
                holds = self._command(*self._expand(words)) is not False
            else:
                title, *options = self._expand(words)
                item_id = options[options.index("--id") + 1] if "--id" in options else title
                self._menu.append(MenuItem(kind, title, item_id, options, body))
        return holds

    def _expand(self, words):
        def value(match):
            return self._variables.get(match.group(1) or match.group(2), "")

        def expanded(part):
            if part[0] in "'\\":
                return "\1" + (part[1:-1] if part[0] == "'" else part[1])
            if part[0] == '"':
                return "\1" + _VARIABLE.sub(value, part[1:-1])
            return _VARIABLE.sub(value, part).replace(" ", "\0")

        # \0 parts the words of an unquoted value, and \1 keeps an empty quoted word.
        texts = ("".join(map(expanded, re.findall(_PART, word, re.ASCII))) for word in words)
        return [field.replace("\1", "") for text in texts for field in text.split("\0") if field]

    def _command(self, name, *arguments):
        if name == "[":
            return self._test(*arguments[:-1])
        if name == "set" or "=" in name:
            self._variables.update([(arguments[0] if name == "set" else name).split("=", 1)])
        elif name == "load_env":
            self._variables.update(self.raw_block if arguments else self._stored())
        elif name == "save_env":
            self.store(arguments[-1], self._variables.get(arguments[-1], ""))
        elif name in ("linux", "linuxefi"):
            self._linux = list(arguments)
        elif name in ("initrd", "initrdefi"):
            self._initrds = list(arguments)
        elif name == "blscfg":
            self._read_entries()
        elif name == "reboot" and self._linux[0] in self.refused:
            raise _Reboot
        elif name not in (*_WITHOUT_EFFECT, "boot", "reboot"):
            self._variables["1"] = arguments[0] if arguments else ""
            self._run(self._functions[name])
        return True

    def _read_entries(self):
        def version(path):
            return [
                (1, int(part), "") if part.isdigit() else (0, 0, part) for part in re.findall(r"\d+|[a-z]+", path.stem)
            ]

        for path in sorted((self.machine.root / "boot/loader/entries").glob("*.conf"), key=version, reverse=True):
            keys = dict(line.split(" ", 1) for line in path.read_text().splitlines() if " " in line)
            # blscfg pastes variables into the text before it is read as script.
            written = keys.get("options", "$default_kernelopts")
            options = re.sub(r"\$(\w+)", lambda name: self._variables.get(name.group(1), ""), written)
            script = f"linux {keys['linux']} {options}\ninitrd {keys['initrd']}"
            self._menu.append(MenuItem("menuentry", keys["title"], path.stem, [], parse(script)))

    def _test(self, *words):
        if len(words) == 3:
            return {"=": words[0] == words[2], "!=": words[0] != words[2]}[words[1]]
        if words[0] in ("-f", "-s"):
            return self.file(words[1]).exists()
        return bool(words[-1]) != (words[0] == "-z")
