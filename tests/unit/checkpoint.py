"""A fake node's state, to compare with or go back to. Going back is much quicker than tuning another node."""

import copy
import os
import stat


def snapshot(node, top="/"):
    """The mode and the content of everything in the tree."""
    found, directories = {}, [node.path(top)]
    while directories:
        for entry in os.scandir(directories.pop()):
            mode, content = entry.stat(follow_symlinks=False).st_mode, None
            if stat.S_ISDIR(mode):
                directories.append(entry.path)
            elif stat.S_ISLNK(mode):
                content = os.readlink(entry.path)
            else:
                with open(entry.path, "rb", buffering=0) as stream:
                    content = stream.read()
            found[entry.path] = mode, content
    return found


class Checkpoint:
    def __init__(self, node):
        self._node, self._tree = node, snapshot(node)

    def restore(self):
        now = snapshot(self._node)
        new_links = {path for path, found in now.items() - self._tree.items() if stat.S_ISLNK(found[0])}
        for path in sorted(set(now) - set(self._tree) | new_links, reverse=True):
            (os.rmdir if stat.S_ISDIR(now[path][0]) else os.unlink)(path)
        for path, (mode, content) in sorted(self._tree.items() - now.items()):
            if stat.S_ISLNK(mode):
                os.symlink(content, path)
                continue
            if stat.S_ISDIR(mode):
                os.makedirs(path, exist_ok=True)
            else:
                with open(path, "wb") as stream:
                    stream.write(content)
            os.chmod(path, stat.S_IMODE(mode))
        return copy.deepcopy(self._node)
