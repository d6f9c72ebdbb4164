"""The batched-game interface, and the adapters that put PettingZoo's and OpenSpiel's games behind it."""
