from reports.render.breakdown import bucket_table, purpose_table
from reports.stats.compare import compare_arms
from reports.stats.ledger import make_ledger
from tests.reports.runs import attempt, call, pair, saved


def tables(run):
    ledger = make_ledger(run)
    return [table(ledger, compare_arms(ledger)[0]).rows for table in (bucket_table, purpose_table)]


def test_each_breakdown_has_its_own_total(tmp_path):
    attempts = [attempt("a", "vanilla", 0.5), attempt("a", "context", 0.75, output_tokens=1400)]
    calls = [call("a", "vanilla"), call("a", "context"), call("a", "context", 2, purpose="recovery", cost_usd=0.25)]
    buckets, purposes = tables(saved(tmp_path, attempts, calls))
    assert buckets[3:] == [
        ["Output", "$0.0120", "$0.0420", "$0.0300 more"],
        ["Total", "$0.0145", "$0.0445", "$0.0300 more"],
    ]
    assert purposes == [
        ["Calls for solve", "$0.5000 in 1", "$0.5000 in 1", "the same"],
        ["Calls for recovery", "$0.0000 in 0", "$0.2500 in 1", "$0.2500 more"],
        ["Total", "$0.5000 in 1", "$0.7500 in 2", "$0.2500 more"],
    ]


def test_no_total_is_made_of_unknown_parts(tmp_path):
    assert tables(saved(tmp_path, pair("a", 1, 2, output_tokens=None))) == [[], []]
