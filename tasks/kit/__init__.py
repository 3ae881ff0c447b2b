"""What tasks share. It runs on the pinned runtime, beside a task's fixture.py, service.py and checks.py."""

from kit.case import Case, Finished, Server, visible_truth
from kit.compare import close, equal, expect, same_items, same_json, same_rows
from kit.files import csv_text, write, write_csv, write_json, write_jsonl
from kit.pytests import pytest_outcomes
from kit.verdict import check, edge_check, scenario
from kit.web import App, Exchange, Request, Response, Service

__all__ = [
    "App",
    "Case",
    "Exchange",
    "Finished",
    "Request",
    "Response",
    "Server",
    "Service",
    "check",
    "close",
    "csv_text",
    "edge_check",
    "equal",
    "expect",
    "pytest_outcomes",
    "same_items",
    "same_json",
    "same_rows",
    "scenario",
    "visible_truth",
    "write",
    "write_csv",
    "write_json",
    "write_jsonl",
]
