"""Follow an MJCF model's includes and assets, inside one folder.

The result names no path, so MuJoCo, which would open any, is never shown one of the user's.
"""

import math
import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from reward_audit_client.errors import UsageError

MAX_BYTES, MAX_XML_BYTES = 256 * 2**20, 8 * 2**20
MAX_ELEMENTS, MAX_DEPTH, MAX_INCLUDES = 50_000, 200, 1000
MAX_PIXELS, MAX_PATH = 2**26, 255
# Other formats are read by decoders that may open further files.
ASSET_KINDS = (".stl", ".obj", ".msh", ".skn", ".png", ".ktx", ".bin")
FOLDERS = ("assetdir", "meshdir", "texturedir")
COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


@dataclass
class Folder:
    """`used` are the files that were asked for, by their paths from `root`."""

    root: Path
    used: dict[str, Path] = field(default_factory=dict)
    _bytes: int = 0

    def find(self, written: str, *within: str) -> str:
        """The path of a file in the first of these subfolders that has it."""
        if len(posixpath.join(max(within, key=len), written).encode()) > MAX_PATH:
            raise UsageError(f"The path to {written[:60]!r} is over {MAX_PATH} bytes. Shorten it.")
        names = [_inside(base, written) for base in within]
        name = next((each for each in names if each and (self.root / each).is_file()), names[0])
        path = name and Path(os.path.realpath(self.root / name))
        if not (name and path and path.is_relative_to(self.root.resolve())):
            raise UsageError(
                f"The path {posixpath.join(within[0], written)!r} leaves the task file's folder"
                f"{', by a link' if name else ''}. Copy the file there, or move the task file up, "
                "and write paths that are relative."
            )
        if not path.is_file():
            raise UsageError(f"The task needs {name!r}, which is not in the task file's folder.")
        if name not in self.used:
            self.used[name] = path
            self._bytes += path.stat().st_size
        if self._bytes > MAX_BYTES:
            raise UsageError(
                f"The task's files hold over {MAX_BYTES:,} bytes, which is the limit. Leave out "
                "meshes and textures that are only for show."
            )
        return name


def _inside(base: str, written: str) -> str | None:
    name = posixpath.normpath(posixpath.join(base, written).replace("\\", "/"))
    outside = PureWindowsPath(written).anchor or PureWindowsPath(name).anchor
    return None if outside or name.split("/")[0] == ".." else name


class Mjcf:
    """`xml` has its includes in place, and its files are keys of `assets`."""

    def __init__(self, folder: Folder, written: str) -> None:
        self.assets: dict[str, Path | bytes] = {}
        self._folder, self._open = folder, list[str]()
        self._origin: dict[Element, str] = {}
        self._sizes: dict[str, int] = {}
        self._xml_bytes = self._pixels = self._reads = 0
        self.xml = ElementTree.tostring(self._model(folder.find(written, ""), 0), "unicode")

    def _model(self, name: str, depth: int) -> Element:
        home = posixpath.dirname(name)
        root = self._read(name, home, depth)
        settings = {k: v for each in root.iter("compiler") for k, v in each.attrib.items()}
        for element in root.iter():
            if element.tag == "model":
                self._attached(element, name, depth)
            elif element.tag == "compiler":
                element.attrib = {k: v for k, v in element.items() if k not in FOLDERS}
            else:
                self._take_assets(element, home, settings)
        if self._pixels > MAX_PIXELS:
            raise _too_large(f"textures and height fields of over {MAX_PIXELS:,} points")
        _require_few(self._size(root))
        return root

    def _read(self, name: str, home: str, depth: int) -> Element:
        if name in self._open:
            raise UsageError(f"{name!r} includes itself. Remove the cycle.")
        path = self._folder.used[name]
        self._xml_bytes += path.stat().st_size
        self._reads += 1
        if self._xml_bytes > MAX_XML_BYTES or self._reads > MAX_INCLUDES:
            raise _too_large(f"over {MAX_XML_BYTES:,} bytes of XML or {MAX_INCLUDES:,} includes")
        root = _parsed(path.read_bytes(), name)
        self._open.append(name)
        self._expand(root, name, home, depth)
        self._open.pop()
        return root

    def _expand(self, element: Element, name: str, home: str, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise _too_large(f"elements that are nested over {MAX_DEPTH} deep")
        _require_few(len(self._origin))
        if element.tag == "plugin" or "plugin" in element.attrib:
            raise UsageError(
                f"{name!r} uses a MuJoCo plugin, which is code, and a task file runs none. Remove "
                "it, or give the library a function that makes the environment."
            )
        self._origin[element], children = posixpath.dirname(name), list[Element]()
        for child in element:
            if child.tag == "include":
                found = self._folder.find(child.get("file", ""), home, self._origin[element])
                children += self._read(found, home, depth + 1)
            else:
                self._expand(child, name, home, depth + 1)
                children.append(child)
        element[:] = children

    def _attached(self, element: Element, name: str, depth: int) -> None:
        """Another model, of which `attach` makes copies."""
        found = self._folder.find(element.get("file", ""), self._origin[element])
        self._open.append(name)
        root = self._model(found, depth + 10)
        self._open.pop()
        self._sizes[element.get("name") or root.get("model", "")] = self._size(root)
        element.set("file", self._key(ElementTree.tostring(root), ".xml"))
        element.attrib.pop("content_type", None)

    def _take_assets(self, element: Element, home: str, settings: dict[str, str]) -> None:
        own = "texturedir" if element.tag == "texture" else "meshdir"
        usual = posixpath.join(home, settings.get(own, settings.get("assetdir", "")))
        if element.tag in ("texture", "hfield"):
            sides = (element.get(each, "") for each in ("width", "height", "nrow", "ncol"))
            self._pixels += _product(" ".join(sides))
        for attribute, written in element.items():
            if not (attribute.startswith("file") and written):
                continue
            file = PureWindowsPath(written)
            written = file.name if settings.get("strippath") == "true" else written
            found = self._folder.find(written, usual, self._origin[element])
            if (kind := file.suffix.lower()) not in ASSET_KINDS:
                raise UsageError(
                    f"The asset {found!r} must be one of {', '.join(ASSET_KINDS)}. Convert it."
                )
            element.set(attribute, self._key(self._folder.used[found], kind))
            element.attrib.pop("content_type", None)
            if attribute == "file" and not element.get("name"):
                element.set("name", file.stem)  # As MuJoCo would have named it.

    def _key(self, content: Path | bytes, kind: str) -> str:
        known = next((key for key, each in self.assets.items() if each == content), None)
        self.assets[key := known or f"asset{len(self.assets)}{kind}"] = content
        return key

    def _size(self, element: Element) -> int:
        size = 1
        for child in element:
            size += self._size(child)
        if element.tag == "attach":  # With no model named, it copies part of this one.
            size += self._sizes.get(element.get("model", ""), len(self._origin))
        return size * _product(element.get("count", ""))


def _product(numbers: str) -> int:
    return math.prod(max(int(each[:12]), 1) for each in re.findall("[0-9]+", numbers)[:6])


def _parsed(content: bytes, name: str) -> Element:
    # MuJoCo lets `--` stand in a comment, and anything before the declaration. XML does not.
    text = COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n"), content)
    text = re.sub(rb"<\?xml[^<>]*\?>", b"", text, count=1)
    if b"<!ENTITY" in text or b"\0" in text:
        raise UsageError(f"{name!r} must be plain XML in UTF-8, with no entities.")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise UsageError(f"{name!r} is not valid XML in UTF-8: {error}.") from error
    if root.tag not in ("mujoco", "mujocoinclude"):
        raise UsageError(
            f"{name!r} must be MJCF, which starts with <mujoco>; it starts with <{root.tag[:40]}>. "
            "MuJoCo saves a URDF as MJCF with `MjSpec.from_file(path).to_xml()`."
        )
    return root


def _require_few(elements: int) -> None:
    if elements > MAX_ELEMENTS:
        raise _too_large(f"over {MAX_ELEMENTS:,} elements, counting each copy")


def _too_large(what: str) -> UsageError:
    return UsageError(f"The model is too large: it has {what}. Simplify it.")
