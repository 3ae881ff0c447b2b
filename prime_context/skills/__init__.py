"""Skills: a library of short procedures, which of them a request calls for, and how new ones are learnt."""
