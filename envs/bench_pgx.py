"""coev beside a PPO on Pgx, in which JAX compiles the game and the learner as one program.

Both learn from every seat of self-play, with the same network, rollout, minibatch and epochs, on one core.
It needs `pip install pgx optax`. Run it under `taskset -c 0`: JAX starts a thread for each core as Pgx is imported.
"""

import os
import time
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import jax
import jax.numpy as jnp
import optax
import pgx
import pgx.experimental
from bench_training import steps_per_second

from coev.bench import run_script, save_measurement

GAMES = {"leduc_holdem": ("leduc", 200), "connect_four": ("openspiel:connect_four", 10)}  # Ours, and its updates.
HIDDEN, N_ENVS, N_STEPS, BATCH_SIZE, N_EPOCHS = [128, 128], 1024, 8, 1024, 2


def coev_rate(game: str, updates: int) -> float:
    sizes = {"n_envs": N_ENVS, "n_steps": N_STEPS, "batch_size": BATCH_SIZE, "n_epochs": N_EPOCHS}
    network = {"kind": "mlp", "hidden": HIDDEN, "activation": "tanh"}
    fields = {"game": game, "algo": "ppo", "every_seat": True, "network": network, "benchmark_agent": "random"}
    return steps_per_second(updates * N_ENVS * N_STEPS, **fields, **sizes)


class PgxPpo:
    def __init__(self, game: str) -> None:
        self.env, self.optimizer = pgx.make(game), optax.chain(optax.clip_by_global_norm(0.5), optax.adam(1e-3))
        self.step = jax.vmap(pgx.experimental.auto_reset(self.env.step, self.env.init))
        key = jax.random.key(0)
        games = jax.vmap(self.env.init)(jax.random.split(key, N_ENVS))
        widths = [games.observation[0].size, *HIDDEN]
        weights = [self._layers(key, [*widths, outputs]) for outputs in (self.env.num_actions, 1)]
        self.update = jax.jit(self._update)
        self.state = jax.block_until_ready(self.update((weights, self.optimizer.init(weights), games, key)))

    def rate(self, updates: int) -> float:
        started = time.perf_counter()
        for _ in range(updates):
            self.state = self.update(self.state)
        jax.block_until_ready(self.state)
        return updates * N_ENVS * N_STEPS / (time.perf_counter() - started)

    @staticmethod
    def _layers(key: Any, widths: list[int]) -> list[Any]:
        draw = jax.nn.initializers.lecun_normal()
        return [(draw(key, (rows, columns)), jnp.zeros(columns)) for rows, columns in pairwise(widths)]

    @staticmethod
    def _judge(weights: Any, seen: Any, legal: Any) -> tuple[Any, Any]:
        def through(layers: list[Any]) -> Any:
            units = seen.reshape(len(seen), -1).astype(jnp.float32)
            for matrix, bias in layers[:-1]:
                units = jnp.tanh(units @ matrix + bias)
            return units @ layers[-1][0] + layers[-1][1]

        return jax.nn.log_softmax(jnp.where(legal, through(weights[0]), -1e9)), through(weights[1])[:, 0]

    def _loss(self, weights: Any, rows: Any) -> Any:
        seen, legal, moves, old_log_probs, old_values, advantages = rows
        log_probs, values = self._judge(weights, seen, legal)
        ratios = jnp.exp(log_probs[jnp.arange(len(moves)), moves] - old_log_probs)
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        gain = jnp.minimum(scaled * ratios, scaled * ratios.clip(0.8, 1.2)).mean()
        entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1).mean()
        return 0.5 * ((values - old_values - advantages) ** 2).mean() - gain - 0.05 * entropy

    def _update(self, state: Any) -> Any:
        weights, moments, games, key = state
        key, for_play, for_order = jax.random.split(key, 3)
        every = jnp.arange(N_ENVS)

        def play(games: Any, key: Any) -> Any:
            log_probs, values = self._judge(weights, games.observation, games.legal_action_mask)
            keys = jax.random.split(key, N_ENVS + 1)
            moves = jax.random.categorical(keys[-1], log_probs)
            after = self.step(games, moves, keys[:-1])
            # What follows counts for the mover, against it, or not at all.
            sign = jnp.where(after.current_player == games.current_player, 1.0, -1.0) * ~after.terminated
            rows = games.observation, games.legal_action_mask, moves, log_probs[every, moves], values
            return after, (rows, after.rewards[every, games.current_player], sign)

        def look_back(later: Any, step: Any) -> Any:
            (advantage, next_value), (value, reward, sign) = later, step
            advantage = reward + 0.99 * sign * (next_value + 0.95 * advantage) - value
            return (advantage, value), advantage

        def learn(carried: Any, part: Any) -> Any:
            gradients = jax.grad(self._loss)(carried[0], [column[part] for column in table])
            changes, moments = self.optimizer.update(gradients, carried[1])
            return (optax.apply_updates(carried[0], changes), moments), None

        games, (rows, rewards, signs) = jax.lax.scan(play, games, jax.random.split(for_play, N_STEPS))
        last = jnp.zeros(N_ENVS), self._judge(weights, games.observation, games.legal_action_mask)[1]
        advantages = jax.lax.scan(look_back, last, (rows[-1], rewards, signs), reverse=True)[1]
        table = [column.reshape(-1, *column.shape[2:]) for column in (*rows, advantages)]
        orders = [jax.random.permutation(one, len(table[0])) for one in jax.random.split(for_order, N_EPOCHS)]
        (weights, moments), _ = jax.lax.scan(learn, (weights, moments), jnp.stack(orders).reshape(-1, BATCH_SIZE))
        return weights, moments, games, key


def main(rounds: int = 3, out: Path | None = None) -> None:
    """The contenders take turns, and each is given the median of its rounds. Neither is timed while it compiles."""
    if len(os.sched_getaffinity(0)) > 1:
        raise SystemExit("JAX would take every core; start this script with taskset -c 0")
    rates = {}
    for theirs, (ours, updates) in GAMES.items():
        peer = PgxPpo(theirs)
        coev_rate(ours, 1)
        measured = [(coev_rate(ours, updates), peer.rate(100)) for _ in range(rounds)]
        coev, other = map(median, zip(*measured, strict=True))
        rates[ours] = {"coev": coev, "pgx": other, "rounds": measured}
        print(f"{ours:<24}coev {coev:>9,.0f} steps a second, Pgx {other:>9,.0f}: {coev / other:.2f} times")
    if out:
        save_measurement(out, {"per_second": rates, "peer": {"pgx": pgx.__version__, "jax": jax.__version__}})


if __name__ == "__main__":
    run_script(main)
