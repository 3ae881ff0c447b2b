"""Loads a service's settings from a confd tree. As a command: layerconf.py ROOT SERVICE ENV HOST."""

import itertools
import json
import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

UNITS = {"": 1, "ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "seconds": 1000, "minutes": 60_000}
UNITS |= {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
CHANGES = [
    r"Renamed `(?P<old>\S+)`(?: \(in (?P<unit>\w+)\))? to `(?P<new>\S+)`\.",
    r"Replaced `(?P<old>\S+)` with its (?P<unit>opposite), `(?P<new>\S+)`\.",
    r"Moved section `(?P<old>\S+)` to `(?P<new>\S+)`\.",
    r"Removed `(?P<old>\S+)`\.",
]

# A source, and its values by name as written. A name that appends ends in a plus.
Layer = tuple[str, dict[str, Any]]


class ConfigError(Exception):
    pass


@dataclass
class Config:
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    warnings: list[tuple[str, str, str]] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)


def convert(kind: str, raw: Any, old_unit: str = "") -> Any:
    text = str(raw).strip()
    match kind:
        case "string":
            return raw
        case "bool":
            return (text.lower() in ("true", "yes", "on", "1")) != (old_unit == "opposite")
        case "list":
            items = raw if isinstance(raw, list) else re.split(r"[,\n]", text)
            return [item.strip() for item in items if item.strip()]
    amounts = re.findall(r"([\d._]+) *([A-Za-z]*)", text)
    return int(sum(Decimal(number) * UNITS[unit or old_unit] for number, unit in amounts))


def flatten(table: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in table.items():
        flat |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def ini_layers(root: Path, path: Path, env: str) -> Iterator[Layer]:
    plain: dict[str, str] = {}
    qualified: dict[str, str] = {}
    target, section, name = plain, "", ""
    for line in path.read_text("utf-8").splitlines():
        if not line.strip() or line[0] in ";#":
            continue
        if line[0].isspace():
            target[name] += f"\n{line.strip()}"
        elif line.startswith("%include"):
            yield from ini_layers(root, (path.parent / line.split()[1]).resolve(), env)
        elif line.startswith("["):
            section, _, envs = line.strip("[] ").lower().partition("@")
            target = plain if not envs else qualified if env in re.split(r"[, ]+", envs) else {}
        else:
            key, value = line.split("=", 1)
            name = f"{section}.{key}".replace(" ", "").lower()
            target[name] = value
    for values in (plain, qualified):
        unquoted = {name: re.sub(r'(?s)^"(.*)"$', r"\1", value.strip()) for name, value in values.items()}
        yield path.relative_to(root).as_posix(), unquoted


def environment_layers(root: Path, env: str, service: str) -> Iterator[Layer]:
    source = f"environments/{env}.toml"
    document = tomllib.loads((root / source).read_text("utf-8"))
    if "extends" in document:
        yield from environment_layers(root, document["extends"], service)
    yield source, flatten(document.get("all", {}))
    yield source, flatten(document.get("service", {}).get(service, {}))


def host_layers(root: Path, host: str) -> Iterator[Layer]:
    files = {path.name: json.loads(path.read_bytes()) for path in root.glob("hosts/*.json")}
    for name in sorted(files, key=lambda name: (files[name].get("priority", 50), name)):
        wanted, excepted = (
            any(fnmatchcase(host, pattern) for pattern in files[name].get(key, [])) for key in ("match", "except")
        )
        if wanted and not excepted:
            yield f"hosts/{name}", flatten(files[name]["set"])


def environ_layer(environ: Mapping[str, str]) -> Layer:
    ours = [name for name in environ if name.startswith("APP_") and "__" in name]
    return "environ", {name[4:].lower().replace("__", "."): environ[name] for name in ours}


class Loader:
    def __init__(self, root: Path) -> None:
        self.schema = json.loads((root / "schema.json").read_bytes())
        entries = re.findall(r"(?m)^- (.*)", (root / "CHANGELOG.md").read_text("utf-8"))
        matches = (re.fullmatch(pattern, entry) for entry in reversed(entries) for pattern in CHANGES)
        self.changes = [match.groupdict() for match in matches if match]
        self.config = Config({name: self.default(name) for name in self.schema}, dict.fromkeys(self.schema, "default"))

    def default(self, name: str) -> Any:
        return convert(self.schema[name]["type"], self.schema[name]["default"])

    def follow(self, name: str) -> tuple[str, str, int]:
        """The current name (empty if it was removed), the unit under this one, and how many changes lie between."""
        unit, age = "", 0
        for change in self.changes:
            if name == change["old"] and "new" not in change:
                return "", unit, age
            if change["old"] in (name, name.split(".")[0]):
                name = change["new"] + name.removeprefix(change["old"])
                unit, age = unit or change.get("unit") or "", age + 1
        return name, unit, age

    def apply(self, source: str, values: dict[str, Any]) -> None:
        config, done = self.config, set()
        restricted = source == "environ" or source.startswith("hosts/")
        for spelt in sorted(values, key=lambda spelt: self.follow(spelt.rstrip("+"))[2]):
            written, raw = spelt.rstrip("+"), values[spelt]
            name, unit, age = self.follow(written)
            if name not in self.schema or (restricted and self.schema[name].get("locked")):
                kind = "locked" if name in self.schema else "unknown" if name else "removed"
                config.warnings.append((kind, source, written))
                continue
            if age:
                config.warnings.append(("renamed", source, written))
            if name in done:
                continue
            done.add(name)
            value = self.default(name) if raw in (None, "!default") else convert(self.schema[name]["type"], raw, unit)
            if spelt.endswith("+"):
                value = list(dict.fromkeys(config.values[name] + value))
            config.values[name], config.origins[name] = value, source

    def fill_in(self, arguments: dict[str, str]) -> None:
        config, templates = self.config, dict(self.config.values)

        def expand(name: str, trail: list[str]) -> str:
            if name in trail:
                raise ConfigError(f"circular reference: {' -> '.join([*trail[trail.index(name) :], name])}")
            if self.schema[name].get("secret"):
                config.hidden.update([*trail, name])

            def replacement(match: re.Match[str]) -> str:
                if match[1] is None:
                    return "$"
                return (
                    arguments[match[1]] if match[1] in arguments else expand(self.follow(match[1])[0], [*trail, name])
                )

            return re.sub(r"\$\$|\$\{(.*?)\}", replacement, str(templates[name]))

        for name, setting in self.schema.items():
            if setting["type"] == "string":
                config.values[name] = expand(name, [])
            elif setting.get("secret"):
                config.hidden.add(name)


def load(root: str | Path, service: str, env: str, host: str, environ: Mapping[str, str] | None = None) -> Config:
    root = Path(root).resolve()
    loader = Loader(root)
    layers = [
        ("base.toml", flatten(tomllib.loads((root / "base.toml").read_text("utf-8")))),
        *ini_layers(root, root / f"services/{service}.ini", env),
        *environment_layers(root, env, service),
        *host_layers(root, host),
        environ_layer(os.environ if environ is None else environ),
    ]
    for layer in layers:
        loader.apply(*layer)
    loader.fill_in({"@service": service, "@env": env, "@host": host})
    loader.config.warnings = sorted(set(loader.config.warnings))
    return loader.config


def main(root: str, service: str, env: str, host: str) -> int:
    try:
        config = load(root, service, env, host)
    except ConfigError as error:
        print(error, file=sys.stderr)
        return 2
    print(f"# service={service} env={env} host={host}")
    for section, names in itertools.groupby(sorted(config.values), lambda name: name.split(".")[0]):
        print(f"\n[{section}]")
        for name in names:
            text = "<hidden>" if name in config.hidden else json.dumps(config.values[name])
            print(f"{name.split('.')[1]} = {text}  # {config.origins[name]}")
    if config.warnings:
        print()
    for kind, source, name in config.warnings:
        print(f"! {kind}: {name} in {source}")
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
