"""A fleet's settings and layers, as typed values under current names, and what they come to for a query."""

import random
from dataclasses import dataclass, field
from typing import Any

SECTIONS = {"db": "postgres", "cache": "redis", "queue": "amqp", "mail": "smtp", "search": "solr", "storage": "blobs"}
SERVICES = ["basket", "invoicing", "ledger", "notifier", "pricing", "reports", "signup", "stock"]
KEYS = {
    "duration": ["timeout", "idle_timeout", "retry_delay"],
    "size": ["buffer", "max_message"],
    "int": ["port", "pool_size"],
    "bool": ["verify", "compress"],
    "list": ["replicas", "tags"],
    "string": ["user", "password", "address", "url", "label"],
}
# A key's earlier names, oldest first, each with the unit or sense that it had.
FORMER = {
    "timeout": [("timeout_secs", "seconds"), ("deadline", "")],
    "idle_timeout": [("idle_mins", "minutes")],
    "buffer": [("buffer_kb", "KiB")],
    "max_message": [("max_mb", "MiB"), ("limit", "")],
    "verify": [("insecure", "opposite")],
    "replicas": [("mirrors", "")],
    "user": [("login", "")],
    "pool_size": [("connections", "")],
}
WORDS = ["amber", "basalt", "cirrus", "delta", "ember", "fjord", "garnet", "heron"]
ROLES = ["web", "worker", "batch"]


@dataclass(frozen=True)
class Reference:
    name: str


@dataclass
class Setting:
    name: str
    type: str
    locked: bool
    former: list[tuple[str, str]]
    default: Any = None

    @property
    def secret(self) -> bool:
        return self.name.endswith("password")


@dataclass
class Entry:
    written: str
    action: str
    """set, append or reset; or, for one with no effect, outranked, removed or unknown."""
    setting: Setting | None
    value: Any
    """A string is a tuple of text and references."""
    unit: str = ""


@dataclass
class Layer:
    source: str
    entries: list[Entry]

    @property
    def restricted(self) -> bool:
        return self.source.startswith("hosts/") or self.source == "environ"


@dataclass
class Ini:
    includes: list["Ini"]
    plain: Layer
    qualified: dict[tuple[str, ...], Layer]

    def layers(self, env: str) -> list[Layer]:
        included = [layer for ini in self.includes for layer in ini.layers(env)]
        return [*included, self.plain, *(layer for envs, layer in self.qualified.items() if env in envs)]


@dataclass
class HostFile:
    layer: Layer
    priority: int
    match: list[str]
    excepted: list[str]
    hosts: list[str]
    """Those that the patterns were written to pick."""


@dataclass
class Query:
    service: str
    env: str
    host: str
    environ: Layer


@dataclass
class Outcome:
    values: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    warnings: list[list[str]] = field(default_factory=list)
    hidden: set[str] = field(default_factory=set)


class Fleet:
    def __init__(self, seed: int) -> None:
        rng = self.rng = random.Random(seed)
        self.sections = rng.sample(sorted(SECTIONS), 4)
        self.releases: list[list[str]] = [[], [], []]
        self.settings = {
            f"{section}.{key}": self._setting(section, key, kind)
            for section in self.sections
            for kind, keys in KEYS.items()
            for key in keys
        }
        self.releases[1].append(f"Moved section `{SECTIONS[self.sections[0]]}` to `{self.sections[0]}`.")
        self.removed = [f"{self.sections[1]}.legacy_mode", f"{self.sections[2]}.debug"]
        self.releases[2] += [f"Removed `{name}`." for name in self.removed]
        for setting in self.settings.values():
            setting.default = self._value(setting)

        self.base = self.layer("base.toml", 30)
        preview, region = rng.choice(["preview", "qa"]), f"prod-{rng.choice(['eu', 'us', 'ap'])}"
        self.parents = {"dev": "", preview: "dev", "staging": "", "prod": "staging", region: "prod"}
        network = self._ini("shared/net/tls.ini", [])
        shared = [self._ini("shared/pools.ini", [network]), self._ini("shared/logging.ini", [])]
        self.services = {
            name: self._ini(f"services/{name}.ini", rng.sample(shared, index % 3))
            for index, name in enumerate(rng.sample(SERVICES, 6))
        }
        self.environments = {
            env: {
                scope: self.layer(f"environments/{env}.toml", 7) for scope in [*rng.sample(list(self.services), 3), ""]
            }
            for env in self.parents
        }
        self.hosts = [f"{role}-{number:02}" for role in ROLES for number in (1, 2, 3, 11)]
        self.host_files = self._host_files()

    def _setting(self, section: str, key: str, kind: str) -> Setting:
        """Keys were renamed in the first and third releases, and one section moved in the second."""
        at = self.sections.index(section)
        first_home = section if at else SECTIONS[section]
        keys = FORMER.get(key, []) if at < 2 or (at == 2 and self.rng.random() < 0.5) else []
        between = keys[1][0] if len(keys) > 1 else key
        former = []
        if keys:
            old, unit = f"{first_home}.{keys[0][0]}", keys[0][1]
            former.append((old, unit))
            new = f"`{first_home}.{between}`."
            renamed = f"Renamed `{old}`{f' (in {unit})' * bool(unit)} to {new}"
            self.releases[0].append(f"Replaced `{old}` with its opposite, {new}" if unit == "opposite" else renamed)
        if not at:
            former.append((f"{first_home}.{between}", ""))
        if between != key:
            former.append((f"{section}.{between}", ""))
            self.releases[2].append(f"Renamed `{section}.{between}` to `{section}.{key}`.")
        return Setting(f"{section}.{key}", kind, key == "verify" or (key == "max_message" and at % 2 == 0), former)

    def _string(self, name: str) -> tuple[str | Reference, ...]:
        rng, (section, key) = self.rng, name.split(".")
        word = rng.choice(WORDS)
        user, password, address, port, url = (
            Reference(f"{section}.{each}") for each in ("user", "password", "address", "port", "url")
        )
        choices: dict[str, list[tuple[str | Reference, ...]]] = {
            "user": [(word,), (Reference("@service"), "_rw"), (f"{rng.randrange(99):04}",)],
            "password": [(f"{word} ;{rng.randrange(99)}%#",), (f"pa$${word}=",), ("${" + word + "}",)],
            "address": [(f"{word}.", Reference("@env"), ".example.net"), (f"{word}.example.net",)],
            "url": [("tcp://", user, ":", password, "@", address, ":", port), ("tcp://", user, "@", address, "/#main")],
            "label": [(f" {word} ",), ("",), (Reference("@host"), " via ", url), ("no",), (word, " at $5 a day")],
        }
        return rng.choice(choices[key])

    def _value(self, setting: Setting, unit: str = "") -> Any:
        rng = self.rng
        if unit in ("seconds", "minutes", "KiB", "MiB"):
            return rng.randint(1, 90) * {"seconds": 1000, "minutes": 60_000, "KiB": 2**10, "MiB": 2**20}[unit]
        match setting.type:
            case "duration":
                return rng.randint(1, 99) * rng.choice([10, 100, 1000, 15_000, 300_000])
            case "size":
                return rng.randint(1, 64) * rng.choice([1, 10**3, 10**6, 10**9, 2**10, 2**19, 2**30])
            case "int":
                return rng.choice([0, rng.randint(1, 64), rng.randint(1024, 40_000)])
            case "bool":
                return rng.random() < 0.5
            case "list":
                return rng.sample(WORDS, rng.choice([0, 1, 2, 2, 3]))
        return self._string(setting.name)

    def layer(self, source: str, size: int) -> Layer:
        rng, entries = self.rng, []
        lists = [setting for setting in self.settings.values() if setting.type == "list"]
        chosen = {
            setting.name: setting for setting in [*rng.sample(list(self.settings.values()), size), rng.choice(lists)]
        }
        for setting in chosen.values():
            names = [*setting.former, (setting.name, "")]
            at = rng.randrange(len(names))
            (written, unit), roll = names[at], rng.random()
            appends = setting.type == "list" and roll > 0.4 and source != "environ"
            action = "reset" if roll < 0.08 else "append" if appends else "set"
            value = rng.sample(WORDS, 2) if appends else self._value(setting, unit)
            entries.append(Entry(written, action, setting, value, unit))
            if at and action == "set" and rng.random() < 0.25:
                written, unit = rng.choice(names[:at])
                entries.append(Entry(written, "outranked", setting, self._value(setting, unit), unit))
        if rng.random() < 0.25:
            entries.append(Entry(rng.choice(self.removed), "removed", None, "on"))
        if rng.random() < 0.25:
            entries.append(Entry(rng.choice([f"{self.sections[0]}.timout", "tracing.level"]), "unknown", None, "5"))
        rng.shuffle(entries)
        return Layer(source, entries)

    def _ini(self, source: str, includes: list[Ini]) -> Ini:
        first, second = self.rng.sample([env for env in self.parents if env != "prod"], 2)
        qualified = {("prod",): self.layer(source, 4), (first, second): self.layer(source, 4)}
        return Ini(includes, self.layer(source, 10), qualified)

    def _host_files(self) -> list[HostFile]:
        rng, hosts = self.rng, self.hosts
        groups = [([f"{role}-*"], list[str](), [host for host in hosts if host.startswith(role)]) for role in ROLES]
        groups += [
            (["*-0[12]"], ["batch-*"], ["web-01", "web-02", "worker-01", "worker-02"]),
            (["w*-?1", "batch-03"], [], ["web-01", "web-11", "worker-01", "worker-11", "batch-03"]),
            (["*-??"], ["web-0?", "*-11"], [host for host in hosts[4:] if not host.endswith("11")]),
            (["web-1"], [], []),
        ]
        priorities = rng.sample([5, 20, 50, 50, 50, 90, 100], len(groups))
        return [
            HostFile(self.layer(f"hosts/{name}.json", 9), priority, *group)
            for name, priority, group in zip(rng.sample(WORDS, len(groups)), priorities, groups, strict=True)
        ]

    def query(self) -> Query:
        rng = self.rng
        host = rng.choice([*self.hosts, "laptop"])
        return Query(rng.choice(list(self.services)), rng.choice(list(self.parents)), host, self.layer("environ", 3))

    def _newest_first(self, query: Query) -> list[Layer]:
        files = [file for file in self.host_files if query.host in file.hosts]
        files.sort(key=lambda file: (file.priority, file.layer.source), reverse=True)
        layers, env = [query.environ, *(file.layer for file in files)], query.env
        while env:
            layers += [
                self.environments[env][scope] for scope in (query.service, "") if scope in self.environments[env]
            ]
            env = self.parents[env]
        return [*layers, *reversed(self.services[query.service].layers(query.env)), self.base]

    def outcome(self, query: Query) -> Outcome:
        """Looks down from the top layer for each setting, where a loader would build up from the bottom."""
        outcome, warnings = Outcome(), set()
        touches: dict[str, list[tuple[str, Entry]]] = {name: [] for name in self.settings}
        for layer in self._newest_first(query):
            for entry in layer.entries:
                if not entry.setting:
                    warnings.add((entry.action, layer.source, entry.written))
                elif entry.setting.locked and layer.restricted:
                    warnings.add(("locked", layer.source, entry.written))
                else:
                    if entry.written != entry.setting.name:
                        warnings.add(("renamed", layer.source, entry.written))
                    if entry.action != "outranked":
                        touches[entry.setting.name].append((layer.source, entry))
        outcome.warnings = [list(warning) for warning in sorted(warnings)]
        values = outcome.values
        for name, setting in self.settings.items():
            value, appended = setting.default, list[str]()
            for _, entry in touches[name]:
                if entry.action != "append":
                    value = entry.value if entry.action == "set" else value
                    break
                appended = entry.value + appended
            values[name] = list(dict.fromkeys(value + appended)) if appended else value
            outcome.origins[name] = touches[name][0][0] if touches[name] else "default"
            if setting.type == "string":
                # A string refers only to settings that come before it in KEYS.
                known = values | {"@service": query.service, "@env": query.env, "@host": query.host}
                values[name] = "".join(str(known[part.name]) if isinstance(part, Reference) else part for part in value)
                if setting.secret or any(Reference(secret) in value for secret in outcome.hidden):
                    outcome.hidden.add(name)
        return outcome
