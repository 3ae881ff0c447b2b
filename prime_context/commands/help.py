"""The arguments and the help of each `/pc` command, apart from the commands so that `--help` loads none of them."""

COMMANDS = {
    "status": ("", "Show how often each mechanism fired, and the usage with that of children."),
    "task": ("", "Show the task's snapshot on this branch."),
    "list": ("[offset=N]", "List the archived outputs, newest first."),
    "read": ("ID [A:B]", "Show an output, or its lines A to B."),
    "search": ("ID|all TEXT", "Find exact text in one output or in all."),
    "focus": ("TEXT|clear", "Set what the task is about now."),
    "add": ("TEXT", "Add an open item."),
    "done": ("ID", "Close an item, or lift a constraint."),
    "pin": ("ID", "Keep an output's id in front of the model through compaction."),
    "unpin": ("ID", "Undo pin."),
    "mode": ("on|off", "With off, new results are archived but sent whole."),
    "cleanup": (
        "current|--older-than AGE",
        "Delete this archive, or all that have not been used for AGE, such as 30d.",
    ),
    "learn": ("--topic TEXT [--from FILE]...", "Have the model write a skill."),
    "doctor": ("", "Report bad settings, bad skills and faults of the archive."),
}
ALIASES = {"observations": "list", "show": "read"}
