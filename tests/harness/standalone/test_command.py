"""`pcbench agent`: prompts, lines, caps and mistakes."""

from tests.desk import DONE, results
from tests.provider import Say, run


async def test_prompts_run_in_order_on_the_workspace_and_are_metered(desk):
    (desk.workspace / "in.txt").write_text("hello\n")
    talk = await desk.talk([run("cat in.txt | tee out.txt"), DONE, Say("Again.")], "Copy it.", "More.")
    assert results(talk.requests[1]) == ["hello\n"]
    assert (desk.workspace / "out.txt").read_text() == "hello\n"
    assert talk.out == "Done.\nAgain.\n"
    assert [(call["purpose"], call["cost_usd"]) for call in talk.calls] == [("solve", 0.0008)] * 3
    assert "Model calls: 3. Cost: $0.0024." in talk.err
