"""Spells a fleet's layers in INI, TOML, JSON and environment variables, as different people would."""

import json
import posixpath
import random
from collections import defaultdict
from typing import Any

from world import Entry, Fleet, HostFile, Ini, Layer, Reference

OLD_UNITS = {"seconds": 1000, "minutes": 60_000, "KiB": 2**10, "MiB": 2**20}
SIZES = {"B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


class Speller:
    def __init__(self, fleet: Fleet, seed: int) -> None:
        self.fleet, self.rng = fleet, random.Random(f"spelling {seed}")

    def _part(self, part: str | Reference) -> str:
        if isinstance(part, str):
            return part if "$5" in part else part.replace("$", "$$")
        setting = self.fleet.settings.get(part.name)
        return "${" + self.rng.choice([part.name, *(name for name, _ in (setting.former if setting else []))]) + "}"

    def _duration(self, total: int) -> str:
        parts, left = [], total
        for unit, length in (("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)):
            count, left = divmod(left, length)
            parts += [f"{count}{unit}"] * bool(count)
        return self.rng.choice(["".join(parts), " ".join(parts), f"{total / 1000:g}s", str(total)])

    def _size(self, total: int) -> str:
        units = [unit for unit, size in SIZES.items() if total * 2 % size == 0 and total * 2 >= size]
        unit = max(units, key=SIZES.__getitem__)
        return f"{total / SIZES[unit]:g}{self.rng.choice(['', ' '])}{unit}"

    def value(self, kind: str, value: Any, native: bool) -> Any:
        rng = self.rng
        if kind == "string":
            return "".join(map(self._part, value))
        if native and rng.random() < (0.2 if kind in ("duration", "size") else 0.8):
            return value
        match kind:
            case "duration":
                return self._duration(value)
            case "size":
                return self._size(value)
            case "bool":
                return rng.choice(["true", "Yes", "ON", "1"] if value else ["False", "no", "off", "0"])
            case "list":
                return rng.choice([", ", ","]).join(value) + rng.choice(["", "", ","])
        return rng.choice([str(value), f"{value:_}"])

    def entry(self, entry: Entry, native: bool) -> Any:
        if entry.action == "reset":
            return "!default"
        if not entry.setting:
            return entry.value
        if entry.unit in OLD_UNITS:
            return self.value("int", entry.value // OLD_UNITS[entry.unit], native)
        return self.value(entry.setting.type, not entry.value if entry.unit else entry.value, native)

    def _sections(self, layer: Layer) -> dict[str, dict[str, Any]]:
        sections: dict[str, dict[str, Any]] = defaultdict(dict)
        for entry in layer.entries:
            section, key = entry.written.split(".")
            sections[section][key + "+" * (entry.action == "append")] = self.entry(entry, native=True)
        return sections

    def toml(self, layer: Layer, prefix: str = "") -> str:
        return "".join(
            f"[{prefix}{section}]\n"
            + "".join(
                f"{json.dumps(key) if '+' in key else key} = {json.dumps(value)}\n" for key, value in keys.items()
            )
            + "\n"
            for section, keys in self._sections(layer).items()
        )

    def host(self, file: HostFile) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for section, keys in self._sections(file.layer).items():
            keys = {key: None if value == "!default" else value for key, value in keys.items()}
            settings |= self.rng.choice([{section: keys}, {f"{section}.{key}": value for key, value in keys.items()}])
        optional = {"except": file.excepted, "priority": file.priority if file.priority != 50 else None}
        return {"match": file.match} | {name: value for name, value in optional.items() if value} | {"set": settings}

    def _ini_line(self, entry: Entry) -> str:
        rng, text = self.rng, self.entry(entry, native=False)
        if entry.setting and entry.setting.type == "list" and entry.action != "reset" and rng.random() < 0.5:
            text = "".join(f"\n    {item}" for item in entry.value)
        elif text != text.strip() or (entry.action != "reset" and rng.random() < 0.1):
            text = f'"{text}"'
        key = entry.written.split(".")[1]
        comment = rng.choice([""] * 10 + [f"; {key} = 0\n", "# raised after the March outage\n"])
        sign = "+=" if entry.action == "append" else "="
        return (
            comment + f"{rng.choice([key] * 5 + [key.title()])}{rng.choice([f' {sign} ', f' {sign} ', sign])}{text}\n"
        )

    def ini(self, ini: Ini) -> str:
        blocks = []
        for envs, layer in [((), ini.plain), *ini.qualified.items()]:
            lines: dict[tuple[str, bool], str] = defaultdict(str)
            for entry in layer.entries:
                lines[entry.written.split(".")[0], self.rng.random() < 0.15] += self._ini_line(entry)
            qualifier = f" @{', '.join(envs)}" if envs else ""
            blocks += [
                f"[{name.upper() if apart else name}{qualifier}]\n{text}" for (name, apart), text in lines.items()
            ]
        self.rng.shuffle(blocks)
        folder = posixpath.dirname(ini.plain.source)
        includes = "".join(f"%include {posixpath.relpath(each.plain.source, folder)}\n" for each in ini.includes)
        return "\n".join([f"; {ini.plain.source}\n{includes}", *blocks])

    def environ(self, layer: Layer) -> dict[str, str]:
        ours = {f"APP_{entry.written.replace('.', '__').upper()}": self.entry(entry, False) for entry in layer.entries}
        return ours | {"APP_HOME": "/srv/app", f"{self.fleet.sections[1].upper()}__PORT": "1"}
