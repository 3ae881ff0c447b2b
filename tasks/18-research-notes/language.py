"""The group's vocabulary. A term is known first and spelt afterwards, so the truth needs no tokeniser."""

import itertools
import random

NOUNS = """seed bank plot root sample transect quadrat seedling canopy soil site survey trait shoot flower pollinator
community density colony family anomaly nutrient fertiliser colour behaviour metre fibre mould herbivore meadow fen
ridge gradient treatment control replicate model residual estimate sensor logger core layer patch margin hedge stem
gap frond spore tiller rhizome sward exclosure burn flood drought frost fire season cohort enzyme isotope filter"""
OTHERS = """moisture biomass grass moss fungus analysis status nitrogen phosphorus sulphur grazing mowing germination
dispersal richness cover litter decline increase higher lower sparse dense early late wet dry shaded grey measured
counted weighed flowering significant uncertain repeated névé naïve rôle gas ph co2 15n 2019 2022 40 250"""
STOPWORDS = ["the", "of", "and", "in", "a", "with", "was", "at", "for", "this", "has", "on"]
SPELLINGS = {
    "fertilizer": "fertiliser",
    "color": "colour",
    "behavior": "behaviour",
    "meter": "metre",
    "fiber": "fibre",
    "mold": "mould",
    "sulfur": "sulphur",
    "gray": "grey",
}
UNACCENTED = str.maketrans("éïô", "eio")
PHRASES = [
    ["seed", "bank"],
    ["soil", "moisture"],
    ["root", "biomass"],
    ["early", "frost"],
    ["canopy", "gap", "density"],
]

type Terms = list[str]


class Language:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.forms: dict[str, list[str]] = {}
        for term in NOUNS.split() + OTHERS.split():
            forms = [term, *(variant for variant, preferred in SPELLINGS.items() if preferred == term)]
            if term in NOUNS.split():
                forms += [
                    f"{form[:-1]}ies" if form.endswith("y") and not form.endswith("ey") else f"{form}s"
                    for form in forms
                ]
            self.forms[term] = [*forms, term.translate(UNACCENTED)]
        self.common = rng.sample(list(self.forms), len(self.forms))
        starts = ["Car", "Fes", "Jun", "Ran", "Sal", "Tri", "Ver", "Lot", "Gal", "Pot", "Cir", "Agr"]
        middles = ["tuc", "ic", "on", "ifol", "ent", "ul", "ast", "om", "iv", "ell", "an", "od"]
        names = ["".join(parts) for parts in itertools.product(starts, middles, ["a", "um", "us", "is", "ia", "ex"])]
        self.taxa = rng.sample(names, len(names))
        self.forms |= {name: [name] for name in self.taxa}
        self._terms = self.common + self.taxa
        self._weights = list(itertools.accumulate(1 / (rank + 12) for rank in range(len(self._terms))))

    def terms(self, count: int) -> Terms:
        terms = self.rng.choices(self._terms, cum_weights=self._weights, k=count)
        if count > 2 and self.rng.random() < 0.3:
            place = self.rng.randrange(count)
            terms[place:place] = self.rng.choice(PHRASES)
        return terms

    def spell(self, terms: Terms) -> list[str]:
        chance = self.rng.random
        words = []
        for term in terms:
            if (draw := chance()) < 0.25:
                words.append(STOPWORDS[int(draw * 4 * len(STOPWORDS))])
            forms = self.forms[term]
            words.append(forms[int(chance() * len(forms))])
        return words

    def sentence(self, terms: Terms) -> str:
        text = " ".join(self.spell(terms))
        return text[:1].upper() + text[1:]

    def noise(self) -> str:
        """Real words for places that are not text, so that indexing those places shows."""
        return " ".join(self.rng.sample(self.common, 2))
