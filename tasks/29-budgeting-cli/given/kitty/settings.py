import json
import os

from kitty import util


class Settings:
    """settings.json. There is no command for "renamed", just edit the file."""

    def __init__(self, home):
        self.path = os.path.join(home, "settings.json")
        self.data = {"renamed": {}, "budgets": {}}
        if os.path.exists(self.path):
            with open(self.path) as f:
                self.data.update(json.load(f))

    def save(self):
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open(self.path, "w") as f:
            json.dump(self.data, f, indent=1)

    def category(self, name):
        name = name.lower()
        return self.data["renamed"].get(name, name)

    def set_budget(self, category, month, amount):
        self.data["budgets"].setdefault(category, {})[util.month_key(month)] = float(amount)
        self.save()

    def budgets(self, month):
        key = util.month_key(month)
        out = {}
        for category, history in self.data["budgets"].items():
            earlier = [m for m in history if m <= key]
            if earlier:
                out[self.category(category)] = util.to_cents(history[max(earlier)])
        return out
