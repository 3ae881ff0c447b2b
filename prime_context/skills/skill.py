"""A `SKILL.md` file: YAML front matter, then the instructions."""

import re
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from prime_context.errors import BadInput

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


class Skill(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    name: str = Field(max_length=64, pattern="^[a-z0-9]+(-[a-z0-9]+)*$")
    description: str = Field(min_length=1, max_length=1024)
    triggers: list[Annotated[str, StringConstraints(min_length=2, max_length=80)]] = Field(default=[], max_length=16)
    instructions: str = Field(min_length=1)
    metadata: dict[str, Any] = {}
    only_by_name: bool = Field(default=False, alias="disable-model-invocation", exclude=True)

    @property
    def learnt(self) -> bool:
        return self.metadata.get("author") == "model"


def validated(fields: object) -> Skill:
    try:
        return Skill.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f"`{problem['loc'][0] if problem['loc'] else 'skill'}`: {problem['msg']}") from None


def read_skill(text: str) -> Skill:
    import yaml

    if not (parts := FRONT_MATTER.match(text)):
        raise BadInput("it must start with front matter between two lines of ---")
    try:
        # This loader builds only strings, lists and mappings.
        fields = yaml.load(parts[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        first = text.count("\n", 0, parts.start(1)) + 1
        where = f" at line {first + mark.line}" if mark else ""
        raise BadInput(f"the front matter is not valid YAML{where}: {str(error).splitlines()[0]}") from None
    return validated((fields if isinstance(fields, dict) else {}) | {"instructions": parts[2]})


def write_skill(skill: Skill) -> str:
    import yaml

    fields = yaml.safe_dump(skill.model_dump(exclude={"instructions"}), sort_keys=False, allow_unicode=True)
    return f"---\n{fields}---\n\n{skill.instructions}\n"
