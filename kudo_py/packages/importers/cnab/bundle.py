"""Parses and checks a bundle.json. Fields not modelled here reach the invocation image
unchanged."""

import json
import math
import re
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError, model_validator

from kudo_py.api.base import Json, Model
from kudo_py.engine.spec.validation import repeats
from kudo_py.errors import KudoError, suggest
from kudo_py.packages.files.findings import Finding, PackageError
from kudo_py.packages.versions import parse_version

INSTALL, UPGRADE, UNINSTALL = BUILT_IN = "install", "upgrade", "uninstall"

_OUTPUTS = "/cnab/app/outputs"
_OWN_PATHS = (_OUTPUTS, "/cnab/app/run", "/cnab/bundle.json")
_OWN_VARIABLE = re.compile("CNAB_(ACTION|INSTALLATION_NAME|BUNDLE_(NAME|VERSION)|(LAST_)?REVISION)")
_VARIABLE = re.compile("[ -<>-~]+")
_DIGEST = re.compile("sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_SHAPES = {"string": "text", "bool": "true or false", "tuple": "a list"}


class BundleError(KudoError):
    """A problem in a bundle, worded to follow the file's name."""


class _Part(Model):
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, written: Any) -> Any:
        """Drop null fields, since Go writes null for an empty list or map."""
        if not isinstance(written, dict):
            return written
        return {key: value for key, value in written.items() if value is not None}


class Image(_Part):
    image: str
    image_type: str = "oci"
    content_digest: str = ""


class BundleAction(_Part):
    description: str = ""
    modifies: bool = False
    stateless: bool = False


class Destination(_Part):
    env: str = ""
    path: str = ""


class Scoped(_Part):
    """A part of a bundle that may apply to only some actions."""

    description: str = ""
    apply_to: tuple[str, ...] = ()

    def applies_to(self, action: str) -> bool:
        return not self.apply_to or action in self.apply_to


class Defined(Scoped):
    """A part of a bundle whose value has a definition."""

    definition: str


class BundleParameter(Defined):
    destination: Destination
    required: bool = False


class Credential(Scoped, Destination):
    required: bool = False

    @property
    def destination(self) -> Destination:
        return self


class BundleOutput(Defined):
    path: str


class BundleMaintainer(_Part):
    name: str = ""
    email: str = ""


class Bundle(_Part):
    schema_version: str = "1"
    name: str
    version: str
    description: str = ""
    maintainers: tuple[BundleMaintainer, ...] = ()
    invocation_images: tuple[Image, ...]
    actions: dict[str, BundleAction] = {}
    parameters: dict[str, BundleParameter] = {}
    credentials: dict[str, Credential] = {}
    outputs: dict[str, BundleOutput] = {}
    definitions: dict[str, Json | bool] = {}
    required_extensions: tuple[str, ...] = ()
    custom: Json = {}

    @property
    def every_action(self) -> dict[str, BundleAction]:
        return dict.fromkeys(BUILT_IN, BundleAction(modifies=True)) | self.actions

    @property
    def image(self) -> Image | None:
        runnable = (each for each in self.invocation_images if each.image_type in ("oci", "docker"))
        return next(runnable, None)


def parse_bundle(path: Path, text: str) -> Bundle:
    try:
        data = json.loads(
            text, object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite
        )
        json.dumps(data, ensure_ascii=False).encode()
        bundle = Bundle.model_validate(data)
        problems = list(_problems(bundle))
    except json.JSONDecodeError as error:
        problem = f"This is not JSON: {error.msg}. Give a bundle's bundle.json."
        raise PackageError([Finding(path, error.lineno, problem)]) from None
    except ValidationError as error:
        problems = list(dict.fromkeys(map(_describe_error, error.errors())))
    except UnicodeEncodeError:
        problems = ["It has half of a surrogate pair, such as \\ud800, which is no character."]
    except ValueError:
        problems = ["It has a number that is not finite, or is too large. Make that a string."]
    except BundleError as error:
        problems = [str(error)]
    if problems:
        raise PackageError(Finding(path, 0, each) for each in problems)
    return bundle


def absolute_path(path: str) -> str:
    """Normalise a destination's path. A relative one starts at the root."""
    return path and "/" + "/".join(part for part in path.split("/") if part not in ("", "."))


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    for key in repeats(key for key, _ in pairs):
        raise BundleError(f'The key "{key}" appears twice in one object. Remove one.')
    return dict(pairs)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _describe_error(error: Any) -> str:
    steps = error["loc"][:2] if error["loc"][:1] == ("definitions",) else error["loc"]
    where = f"`{'.'.join(map(str, steps))}`" if steps else "A bundle"
    if error["type"] == "missing":
        return f"{where} is missing. Add it."
    shape = _SHAPES.get(error["type"].partition("_")[0]) if steps == error["loc"] else None
    return f"{where} must be {shape or 'an object'}."


def _problems(bundle: Bundle) -> Iterator[str]:
    if not re.match(r"v?1(\.|$)", bundle.schema_version):
        yield f'Its `schemaVersion` is "{bundle.schema_version}", and only 1.x can be imported.'
    if parse_version(bundle.version) is None:
        yield f'Its `version` is "{bundle.version}". Give a semantic version, such as 1.2.0.'
    yield from _image_problems(bundle.image)
    for name in sorted(bundle.actions.keys() & BUILT_IN):
        yield f'The action "{name}" is built in. Take it out of `actions`.'
    defined: dict[str, Defined] = {
        **{f'Parameter "{name}"': each for name, each in bundle.parameters.items()},
        **{f'Output "{name}"': each for name, each in bundle.outputs.items()},
    }
    for subject, each in defined.items():
        if each.definition not in bundle.definitions:
            hint = suggest(each.definition, bundle.definitions)
            yield f'{subject} has the unknown definition "{each.definition}". {hint}'
        if isinstance(each, BundleOutput) and not _is_below(absolute_path(each.path), _OUTPUTS):
            yield f'{subject} has the path "{each.path}". It must be below {_OUTPUTS}/.'
    yield from _destination_problems(bundle)


def _image_problems(image: Image | None) -> Iterator[str]:
    if image is None or not re.fullmatch(r"[-\w./:@\[\]]+", image.image, re.ASCII):
        yield '`invocationImages` must name an image whose `imageType` is "oci" or "docker".'
    elif digest := image.content_digest:
        if not _DIGEST.fullmatch(digest):
            yield f'The `contentDigest` "{digest}" is not "sha256:" and 64 hexadecimal digits.'
        elif image.image.partition("@")[2] not in ("", digest):
            yield f"The image {image.image} has another digest than its `contentDigest`."


def _destination_problems(bundle: Bundle) -> Iterator[str]:
    given: dict[str, BundleParameter | Credential] = {
        **{f'parameter "{name}"': each for name, each in bundle.parameters.items()},
        **{f'credential "{name}"': each for name, each in bundle.credentials.items()},
    }
    places: dict[str, list[str]] = {}
    for subject, each in given.items():
        env, path = each.destination.env, absolute_path(each.destination.path)
        if not (env or path):
            yield f"The {subject} has neither an `env` nor a `path`. Give it one."
        if env and (not _VARIABLE.fullmatch(env) or _OWN_VARIABLE.fullmatch(env)):
            yield f'The {subject} cannot go to the variable "{env}". Choose another.'
        if path and not _can_be_mounted(path):
            yield f"The {subject} cannot go to the file {path}. Choose another."
        for place in filter(None, (env, path)):
            places.setdefault(place, []).append(subject)
    for place, subjects in places.items():
        # A file cannot also be the folder of another.
        above = (str(each) for each in PurePosixPath(place).parents)
        pairs = [(place, *pair) for pair in combinations(subjects, 2)]
        pairs += ((at, *pair) for at in above for pair in product(places.get(at, ()), subjects))
        for at, one, other in pairs:
            actions = filter(given[one].applies_to, bundle.every_action)
            if any(map(given[other].applies_to, actions)):
                yield f"The {one} and the {other} both go to {at}. Move one."


def _can_be_mounted(path: str) -> bool:
    overlaps = (own == path or _is_below(own, path) or _is_below(path, own) for own in _OWN_PATHS)
    return path != "/" and ".." not in path.split("/") and not any(overlaps)


def _is_below(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/") and ".." not in path.split("/")
