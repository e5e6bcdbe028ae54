"""What TuneD's bootloader plugin does to grub.cfg each time that it applies a profile."""

import re

_VARIABLES = {"linux": "tuned_params", "initrd": "tuned_initrd"}
_HEADER_END = "### END /etc/grub.d/00_header ###\n"


def patch_menu(node, **values):
    text = node.grub.config.read_text()
    counts = {text.count(f"${name}") for name in values}
    text = re.sub(r"(?m)^set tuned_\w+=.*\n", "", text)
    if len(counts) > 1 or 0 in counts:
        for command, name in _VARIABLES.items():
            text = re.sub(rf" *\${name}", "", text)
            text = re.sub(rf"(?m)^\s*{command}(?:16|efi)?\s.*", rf"\g<0> ${name}", text)
    settings = "".join(f'set {name}="{value}"\n' for name, value in values.items())
    node.grub.config.write_text(text.replace(_HEADER_END, _HEADER_END + settings))
