#!/usr/bin/env python3
"""Rewrites src/model/catalog/generated.txt from LiteLLM's table of models.

Usage: scripts/update-model-table.py model_prices_and_context_window.json VERSION

The file is at the root of https://github.com/BerriAI/litellm, and VERSION is the release that it is from.
src/model/catalog/overrides.txt describes the columns.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

TABLE = Path(__file__).parent.parent / "src/model/catalog/generated.txt"
# Their prices are listed under the model's plain name. The first that has a name wins.
MAKERS = ["anthropic", "openai", "gemini", "deepseek", "xai", "moonshot", "zai", "minimax", "mistral", "dashscope"]
# They serve open models. A model that no maker lists gets the price of the most expensive host.
HOSTS = ["baseten", "cerebras", "deepinfra", "fireworks_ai", "groq", "nebius", "novita", "sambanova", "together_ai"]
CLOSED = re.compile("claude|gemini")
# LiteLLM's names for nightcrew's providers. They get rows of their own where they differ from the plain name's.
PROVIDERS = {
    "bedrock_converse": "bedrock",
    "bedrock_mantle": "bedrock",
    "deepseek": "deepseek",
    "groq": "groq",
    "mistral": "mistral",
}
# The clouds sell these at their makers' prices, and the program adds the surcharge for a region.
RESOLD = re.compile(r"anthropic\.|openai\.gpt-\d")
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]
# The levels of families for which LiteLLM lists none.
FAMILY_EFFORTS = {"deepseek-(v4|flash)": "high,max", "gemini-[34]|gpt-oss": "low,medium,high"}


@dataclass(frozen=True)
class Row:
    input: float
    output: float
    cache_read: float
    cache_write: float
    window: int
    max_output: int
    images: str
    efforts: str
    long: str

    def text(self, name: str) -> str:
        prices = [f"{price:g}" for price in (self.input, self.output, self.cache_read, self.cache_write)]
        return " ".join([name, *prices, str(self.window), str(self.max_output), self.images, self.efforts, self.long])


def key(name: str) -> str:
    return name.lower().replace(".", "-")


def plain(name: str) -> str:
    return key(name.rsplit("/", 1)[-1])


def efforts(name: str, entry: Entry) -> str:
    """The levels that the model takes: `-` for none, and `?` where that is not known."""
    maker = entry["litellm_provider"]
    if listed := entry.get("reasoning_effort_levels"):
        return ",".join(level for level in EFFORTS if level in listed)
    for family, levels in FAMILY_EFFORTS.items():
        if re.search(family, name):
            return levels
    if maker in ("anthropic", "openai"):
        if not entry.get("supports_adaptive_thinking" if maker == "anthropic" else "supports_reasoning"):
            return "-"
        usual = ("low", "medium", "high")
        return ",".join(level for level in EFFORTS if entry.get(f"supports_{level}_reasoning_effort", level in usual))
    return "-" if maker in MAKERS and not entry.get("supports_reasoning") else "?"


def surcharge(entry: Entry) -> str:
    """`TOKENS:IN:OUT`. Where there are several steps, the highest prices apply from the first."""
    steps = [(int(tier["range"][0]), tier, "") for tier in entry.get("tiered_pricing", [])[1:]]
    for field in entry:
        if found := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", field):
            steps.append((int(found[2]) * 1000, entry, found[1]))
    if not steps:
        return "-"
    factors = [
        max([1, *(prices.get(field + suffix, 0) / entry[field] for _, prices, suffix in steps)])
        for field in ("input_cost_per_token", "output_cost_per_token")
    ]
    return f"{min(step[0] for step in steps)}:{factors[0]:.4g}:{factors[1]:.4g}"


def rows(source: dict[str, Entry], provider: str) -> Iterator[tuple[str, Row]]:
    """The provider's models that call tools and have a price."""
    for name, listed in sorted(source.items()):
        if listed.get("litellm_provider") != provider or listed.get("mode") not in ("chat", "responses"):
            continue
        entry = {**listed.get("tiered_pricing", [{}])[0], **listed}
        needed = ["supports_function_calling", "input_cost_per_token", "output_cost_per_token", "max_input_tokens"]
        if not all(entry.get(field) for field in needed) or ":" in name.removesuffix(":0"):
            continue
        price = entry["input_cost_per_token"]
        yield name.removeprefix(f"{provider}/"), Row(
            input=round(price * 1e6, 6),
            output=round(entry["output_cost_per_token"] * 1e6, 6),
            cache_read=round(min(entry.get("cache_read_input_token_cost") or price, price) * 1e6, 6),
            cache_write=round(max(entry.get("cache_creation_input_token_cost") or price, price) * 1e6, 6),
            window=int(entry["max_input_tokens"]),
            max_output=int(entry.get("max_output_tokens") or 8192),
            images="yes" if entry.get("supports_vision") else "no",
            efforts=efforts(name, entry),
            long=surcharge(entry),
        )


def table(source: dict[str, Entry]) -> dict[str, Row]:
    found: dict[str, Row] = {}
    for maker in MAKERS:
        for name, row in rows(source, maker):
            found.setdefault(plain(name), row)
    hosted = [(plain(name), row) for host in HOSTS for name, row in rows(source, host) if not CLOSED.search(name)]
    for name, row in sorted(hosted, key=lambda pair: pair[1].input + pair[1].output, reverse=True):
        found.setdefault(name, replace(row, window=min(other.window for same, other in hosted if same == name)))
    for theirs, ours in PROVIDERS.items():
        for name, row in rows(source, theirs):
            is_resold = ours == "bedrock" and ("/" in name or RESOLD.search(name))
            if not is_resold and found.get(plain(name)) != row:
                found.setdefault(f"{ours}/{key(name)}", row)
    # The program finds a dated snapshot under its undated name.
    undated = {name: re.sub(r"-20[\d-]+$", "", name) for name in found}
    return {name: row for name, row in found.items() if undated[name] == name or found.get(undated[name]) != row}


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    found = table(json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")))
    head = [
        "# Written by scripts/update-model-table.py. Put corrections in overrides.txt, which describes the columns.",
        f"# The figures are from LiteLLM {sys.argv[2]}, copyright (c) 2023 Berri AI, under the MIT licence in LICENSE-LiteLLM.",
    ]
    lines = [*head, *(row.text(name) for name, row in sorted(found.items()))]
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote {len(found)} rows to {TABLE.name}.")


if __name__ == "__main__":
    main()
