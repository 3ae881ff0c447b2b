"""A replay's figures as text for a terminal."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

from harness.replay.policies import BASELINE, ENGINE
from harness.replay.usage import TOLERANCE
from prime_context.wire.records import Json
from reports.text import plain, plural

NAME_WIDTH, CALL_WIDTH = 32, 54
LEGEND = (
    "none: as logged. cut and mask: as the arms `truncate` and `mask`. Lost: calls whose evidence stayed hidden.\n"
    "A bill includes recoveries, and is in tokens of uncached input. Median and worst are over transcripts."
)


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], texts: int = 1) -> str:
    """The first `texts` columns align left, and the figures after them right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{'<' if at < texts else '>'}{widths[at]}}" for at, cell in enumerate(row))
        for row in (header, *rows)
    )


def _percent(change: float) -> str:
    return f"{change:+.1f}%"


def render(report: Json) -> str:
    """The totals come last, where a long list of transcripts leaves them in sight."""
    paths = {transcript["name"]: Path(transcript["name"]).absolute() for transcript in report["transcripts"]}
    folder = commonpath([path.parent for path in paths.values()])
    names = {name: plain(str(path.relative_to(folder)), NAME_WIDTH) for name, path in paths.items()}
    sections = [_transcripts(report, names)] if len(names) > 1 else []
    sections += [_tools(report), _outputs(report, names)] if report["outputs"] else []
    return "\n\n".join([*sections, _totals(report), _usage_check(report, names), f"{LEGEND}\n{report['basis']}"])


def _transcripts(report: Json, names: dict[str, str]) -> str:
    others = [name for name in report["policies"] if name != BASELINE]

    def cell(figures: Json) -> str:
        bill, tokens = _percent(figures["bill_change"]), _percent(figures["tokens_change"])
        return f"| {bill:>7} {tokens:>6} {figures['recoveries']:>2} {figures['cache_breaks']:>3}"

    rows = []
    for transcript in sorted(report["transcripts"], key=lambda t: t["policies"][BASELINE]["bill"]):
        policies = transcript["policies"]
        logged = names[transcript["name"]], f"{transcript['calls']:,}", f"{policies[BASELINE]['bill']:,}"
        rows.append([*logged, *(cell(policies[name]) for name in others)])
    title = "Under each policy: the change in the bill, the change in prompt tokens, recoveries, cache breaks.\n"
    return title + _table(("Transcript", "Calls", "Bill", *others), rows)


def _shares(report: Json, row: Json) -> list[str]:
    return [f"{row['bills'][name] / report['policies'][BASELINE]['bill']:.1%}" for name in (BASELINE, ENGINE)]


def _tools(report: Json) -> str:
    rows = [
        [plain(tool["tool"], NAME_WIDTH), f"{tool['outputs']:,}", f"{tool['tokens']:,}", *_shares(report, tool)]
        for tool in report["tools"]
    ]
    title = "What outputs cost, as a share of the logged bill:\n"
    return title + _table(("Tool", "Outputs", "Tokens", BASELINE, ENGINE), rows)


def _outputs(report: Json, names: dict[str, str]) -> str:
    rows = []
    for output in report["outputs"]:
        where = plain(f"{output['tool']} {output['arguments']}", CALL_WIDTH), names[output["transcript"]]
        rows.append([*where, f"{output['tokens']:,}", f"{output['requests']:,}", *_shares(report, output)])
    return _table(("Dearest outputs", "Transcript", "Tokens", "Sent", BASELINE, ENGINE), rows, texts=2)


def _totals(report: Json) -> str:
    rows = []
    for name, total in report["policies"].items():
        bill = f"{total['bill']:,}", *(_percent(total[f"{key}_change"]) for key in ("bill", "median", "worst"))
        tokens = f"{total['tokens']:,}", _percent(total["tokens_change"])
        counts = (f"{total[key]:,}" for key in ("recoveries", "lost_evidence", "cache_breaks"))
        rows.append([name, *bill, *tokens, *counts])
    title = f"Estimate for {plural(len(report['transcripts']), 'transcript')}, {plural(report['calls'], 'call')}:\n"
    header = "Policy", "Bill", "Change", "Median", "Worst", "Prompt tokens", "Change", "Recoveries", "Lost"
    return title + _table((*header, "Cache breaks"), rows)


def _usage_check(report: Json, names: dict[str, str]) -> str:
    if not (total := report["usage_check"]):
        return "Not checked: no log has its provider's usage."
    summary = (
        f"Checked against the usage of {total['calls']:,} of {plural(report['calls'], 'call')}: {total['tokens']:,} "
        f"prompt tokens where the provider counted {total['provider_tokens']:,} ({_percent(total['change'])})."
    )
    rows = [
        [names[t["name"]], f"{check['tokens']:,}", f"{check['provider_tokens']:,}", _percent(check["change"])]
        for t in report["transcripts"]
        if (check := t["usage_check"]) and not check["agrees"]
    ]
    if not rows:
        return summary
    warning = f"Warning: these disagree with their own usage by over {TOLERANCE:.0%}, so their figures are unreliable."
    return "\n".join([summary, warning, _table(("Transcript", "Replay", "Provider", "Difference"), rows)])
