"""A configuration tree, a few transcripts of the old tool, and queries with their right answers."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from formats import Speller
from world import Entry, Fleet, HostFile, Ini, Layer, Outcome, Query, Reference

from kit import write, write_json

NEWS = [
    "Durations may now have fractions.",
    "Raised the default of `{0}.pool_size`; see `{0}.port` too.",
    "Decided against renaming `{0}.tags` to `{0}.labels`.",
]


@dataclass
class Asked:
    arguments: list[str]
    """Service, environment and host."""
    environ: dict[str, str]
    outcome: Outcome

    def command(self, program: str) -> str:
        variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in self.environ.items())
        return f"{variables} {program} {shlex.join(self.arguments)}"

    def shown(self) -> str:
        outcome, lines, section = self.outcome, ["# service={} env={} host={}".format(*self.arguments)], ""
        for name, value in sorted(outcome.values.items()):
            if name.split(".")[0] != section:
                section = name.split(".")[0]
                lines += ["", f"[{section}]"]
            text = "<hidden>" if name in outcome.hidden else json.dumps(value)
            lines.append(f"{name.split('.')[1]} = {text}  # {outcome.origins[name]}")
        lines += [""] * bool(outcome.warnings)
        lines += [f"! {kind}: {name} in {source}" for kind, source, name in outcome.warnings]
        return "\n".join(lines) + "\n"


@dataclass
class Truth:
    asked: list[Asked]
    strings: list[str]
    renamed: list[str]
    circles: list[tuple[list[str], list[str]]]
    """A query's arguments, and the settings on its circle."""


def write_ini(root: Path, speller: Speller, ini: Ini, written: set[str]) -> None:
    if ini.plain.source not in written:
        written.add(ini.plain.source)
        write(root / ini.plain.source, speller.ini(ini))
        for included in ini.includes:
            write_ini(root, speller, included, written)


def write_tree(root: Path, fleet: Fleet, speller: Speller) -> None:
    schema = {
        name: {"type": setting.type, "default": speller.value(setting.type, setting.default, native=True)}
        | {flag: True for flag, has in (("secret", setting.secret), ("locked", setting.locked)) if has}
        for name, setting in fleet.settings.items()
    }
    write_json(root / "schema.json", schema)
    releases = [
        f"## {version}\n\n" + "".join(f"- {entry}\n" for entry in [*entries, news.format(fleet.sections[3])])
        for version, entries, news in zip(["2.4", "2.9", "2.10"], fleet.releases, NEWS, strict=True)
    ]
    write(root / "CHANGELOG.md", "\n".join(["# Changes to the settings, newest first\n", *reversed(releases)]))
    write(root / "base.toml", speller.toml(fleet.base))
    written: set[str] = set()
    for ini in fleet.services.values():
        write_ini(root, speller, ini, written)
    for env, scopes in fleet.environments.items():
        extends = f'extends = "{fleet.parents[env]}"\n\n' if fleet.parents[env] else ""
        tables = [speller.toml(layer, f"service.{scope}." if scope else "all.") for scope, layer in scopes.items()]
        write(root / f"environments/{env}.toml", extends + "".join(tables))
    for file in fleet.host_files:
        write_json(root / file.layer.source, speller.host(file))
    leftover = HostFile(fleet.layer("hosts/old.json.bak", 9), 99, ["*"], [], [])
    write_json(root / leftover.layer.source, speller.host(leftover))


def add_circles(fleet: Fleet) -> dict[str, list[str]]:
    """Gives the settings on each new host's circle. A later file breaks the circle of the host `mended`."""
    first, second, *_ = fleet.sections
    circles = {"selfish": [f"{second}.label"], "round": [f"{first}.user", f"{second}.address", f"{first}.url"]}
    for host, names in [*circles.items(), ("mended", circles["round"])]:
        entries = [
            Entry(name, "set", fleet.settings[name], ("x", Reference(target)))
            for name, target in zip(names, names[1:] + names[:1], strict=True)
        ]
        fleet.host_files.append(HostFile(Layer(f"hosts/{host}.json", entries), 110, [host], [], [host]))
    mends = [Entry(name, "set", fleet.settings[name], ("plain",)) for name in circles["round"][:2]]
    fleet.host_files.append(HostFile(Layer("hosts/fix.json", mends), 120, ["mended"], [], ["mended"]))
    return circles


def generate(out: Path, seed: int, stage: int, edge: bool) -> Truth:
    fleet = Fleet(seed)
    speller = Speller(fleet, seed)
    circles = add_circles(fleet) if edge else {}
    write_tree(out / "inputs/fleet", fleet, speller)
    service = next(iter(fleet.services))
    queries = [Query(service, "prod", "mended", Layer("environ", []))] if edge else [fleet.query() for _ in range(40)]
    asked = [
        Asked([query.service, query.env, query.host], speller.environ(query.environ), fleet.outcome(query))
        for query in queries
    ]
    # The checks ask only what no transcript answers.
    saved = 0 if edge else 4
    for number, each in enumerate(asked[:saved], 1):
        write(out / f"inputs/transcripts/{number}.txt", f"$ {each.command('confd show')}\n{each.shown()}")
    return Truth(
        asked[saved:],
        [name for name, setting in fleet.settings.items() if setting.type == "string"],
        [name for name, setting in fleet.settings.items() if setting.former and setting.type != "string"],
        [([service, "prod", host], names) for host, names in circles.items()],
    )
