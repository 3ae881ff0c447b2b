import pytest

from tests.prime_context.conversation import code, id_in, log, size

CODE = code(168)


def test_short_output_passes_through(host):
    assert host.run(log(50)) == log(50)


def test_a_clean_log_keeps_head_tail_and_odd_lines_and_gives_no_hint(host):
    view = host.run(log(900) + "config: using the fallback ledger\n" + log(900) + "12 passed, 0 failed\n")
    assert "L1: 12:00:01 INFO step 1 " in view
    assert "L901: config: using the fallback ledger\n" in view
    assert "L1802: 12 passed, 0 failed\n" in view
    assert size(view) < 1200
    assert "search" not in view
    assert "status=" not in view


@pytest.mark.parametrize(
    "failure",
    [
        "  File \"/w/ledger.py\", line 88, in post\n    book[key] += amount\n    ~~~~^^^^^\nKeyError: 'cash'",
        "E       assert 3 == 4\n\ntests/test_ledger.py:12: AssertionError",
        "--- FAIL: TestPost (0.00s)\n    ledger_test.go:31: got 3, want 4",
        "error[E0308]: mismatched types\n --> src/main.rs:4:18",
        "TypeError: rows is not iterable\n    at post (/w/ledger.js:9:14)",
        "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        '{"level":"error","msg":"disk full"}',
    ],
)
def test_a_failure_keeps_its_message_and_location_among_many_shapes(host, failure):
    noise = "".join(f"{a}{b}{c} ready\n" for a in "abcdefgh" for b in "ijklmnop" for c in "qrstuvwx")
    view = host.run(noise + log(50) + failure + "\n" + log(50) + noise)
    assert [line for line in failure.split("\n") if f": {line}\n" not in view] == []


def test_failures_that_differ_in_a_name_or_place_are_all_kept_and_repeats_are_not(host):
    distinct = [f"src/a.c:{n}: error: expected ';'" for n in range(10, 20)] + [f"FAILED test_{n}" for n in range(10)]
    repeats = "".join(f"12:00:{n % 60} ERROR timeout after {n} ms\n" for n in range(3000))
    view = host.run(log(50) + repeats + log(50) + "".join(f"{line}\n{log(9)}" for line in distinct) + log(50))
    assert [line for line in distinct if f": {line}\n" not in view] == []
    assert view.count("ERROR timeout") == 1
    assert "[More failure lines are omitted: search or read obs_1]" in view


def test_a_long_line_shows_both_ends(host):
    view = host.run(log(50) + "fetching" + "\r 50%" * 900_000 + "\rerror: connection reset\n" + log(50))
    assert "[L51 omitted, a long line: fetching" in view
    assert "error: connection reset]" in view
    assert "L101: " in view


def test_the_hosts_error_flag_is_shown(host):
    assert 'status="error"' in host.run(log(500), is_error=True)


@pytest.mark.parametrize("command", ["cat app.py", "cd src && sed -n '1,9p;20,900p' a.go", "git diff HEAD~1"])
def test_a_source_file_that_was_asked_for_stays_whole(host, command):
    assert host.run(log(500), command) == log(500)


@pytest.mark.parametrize("command", ["cat app.log", "python app.py | head -500", "cat > a.py <<EOF\nEOF\npython a.py"])
def test_naming_a_source_file_is_not_reading_it(host, command):
    assert id_in(host.run(log(500), command)) == "obs_1"


def test_source_is_known_by_its_text_too_unless_it_is_enormous(host):
    assert host.run(CODE, "for f in $(ls); do cat $f; done") == CODE
    assert id_in(host.run(CODE * 20, "cat bundle.py")) == "obs_2"


def test_a_capsule_that_saves_little_is_not_used(host):
    text = "".join(f"{a}{b} {'x' * 70}\n" for a in "abcdefgh" for b in "ijklmnop")
    assert size(text) > host.engine.config.min_text_bytes
    assert host.run(text) == text


def test_a_count_of_zero_is_not_a_failure_and_hides_none(host):
    clean = "".join(f"batch {n}: 12 passed, 0 failed\n" for n in range(3000))
    view = host.run(clean + "batch 7: 2 passed, 10 failed\n" + clean)
    assert "L3001: batch 7: 2 passed, 10 failed\n" in view
    assert "More failure" not in view
