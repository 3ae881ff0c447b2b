"""The extension for pi and Prime Agent: one TypeScript file, and the bridge that it talks to."""

from pathlib import Path

EXTENSION = Path(__file__).with_name("extension.ts")
