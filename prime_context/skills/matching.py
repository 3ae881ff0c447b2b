"""Which skills a user's message calls for, by its words alone."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from prime_context.skills.skill import Skill

# Chinese and Japanese put no space between words, so each of their characters counts as one.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|(?<!s)s)$")
COMMON = """about add after all also and any are been before but can code could does each file fix for from get has have
how into its just make may more must need new not now one only other our out please project run should skill some task
than that the their them then there these they this use used user using want was way were what when where which while
who why will with work would you your"""
END_CHARACTERS = 8000
"""Only so much is read at each end of a message. What is pasted between them is not the request."""
NEAR = 40
"""Words count together only if they stand within two stretches of this many."""
CONFIDENT_WORDS, PLAUSIBLE_WORDS, SURE_WORDS = 3, 2, 6


def words(text: str) -> list[str]:
    return [ENDING.sub("", word) for word in WORD.findall(unicodedata.normalize("NFKC", text).casefold())]


@dataclass(frozen=True, slots=True)
class Match:
    skill: Skill
    confident: bool


class Matcher:
    def __init__(self, skills: Sequence[Skill]) -> None:
        common = set(words(COMMON))
        self._skills = []
        for skill in skills:
            # A name of one word, such as `review`, comes up by chance.
            name = skill.name if "-" in skill.name else f"{skill.name} skill"
            phrases = [" ".join(found) for phrase in (name, *skill.triggers) if (found := words(phrase))]
            topic = {word for word in words(f"{skill.name} {skill.description}") if len(word) > 2} - common
            if skill.only_by_name:
                phrases, topic = [" ".join(words(f"{skill.name} skill"))], set()
            self._skills.append((skill, phrases, topic))

    def matches(self, text: str) -> list[Match]:
        """The skills that are at least plausible, best first."""
        if len(text) > 2 * END_CHARACTERS:
            text = f"{text[:END_CHARACTERS]} {text[-END_CHARACTERS:]}"
        said = words(text)
        sentence = f" {' '.join(said)} "
        stretches = [set(said[start : start + 2 * NEAR]) for start in range(0, len(said), NEAR)]
        ranked = []
        for skill, phrases, topic in self._skills:
            named = sum(f" {phrase} " in sentence for phrase in phrases)
            shared = max((len(topic & stretch) for stretch in stretches), default=0)
            confident = named > 0 or shared >= max(CONFIDENT_WORDS, min(len(topic) / 2, SURE_WORDS))
            if confident or shared >= PLAUSIBLE_WORDS:
                ranked.append(((confident, named, shared), Match(skill, confident)))
        return [match for _, match in sorted(ranked, key=lambda pair: pair[0], reverse=True)]
