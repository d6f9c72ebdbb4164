"""Every network learns something checkable, and then does all that the default one does."""

import numpy as np
import pytest
import torch
from gin_tools import brute_deadwood, play_out
from gymnasium import spaces
from pettingzoo import AECEnv
from training_tools import new_run

from coev import CoevConfig, CoevError, evaluate, load_agent, make_player, train
from coev.envs import gin_rummy
from coev.games.registry import load_game
from coev.gin_rummy.engine.cards import card_ids

TINY = {"curve_points": 1, "selection_games": 2, "eval_games": 2, "threads": 1}
NETWORKS = {
    "mlp": {"kind": "mlp", "hidden": [32, 16], "critic_hidden": [8], "activation": "relu"},
    "shared mlp": {"kind": "mlp", "hidden": [32], "shared": True, "belief": True},
    "mlp on cards": {"kind": "mlp", "features": "cards", "hidden": [16]},
    "conv": {"kind": "conv", "hidden": [8]},
    "deepsets": {"kind": "deepsets", "hidden": [8], "shared": True, "privileged_critic": True},
    "attention": {"kind": "attention", "hidden": [8]},
    "window": {"kind": "window", "hidden": [16], "privileged_critic": True},
    "lstm": {"kind": "lstm", "hidden": [32, 16], "privileged_critic": True},
    "believing, privileged scorer": {"kind": "scorer", "hidden": [8], "privileged_critic": True, "belief": True},
}
CASES = [(name, algo) for name in NETWORKS for algo in ("ppo", "trpo") if (name, algo) != ("lstm", "trpo")]


class Stop(Exception):
    pass


def discard_values(agent):
    """The mean value of the card that `agent` throws first, and of the cards that it holds."""
    batch, rows = agent.game.batch(300), np.arange(300)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64) + 1)
    view = batch.view(rows)
    values = np.minimum(np.arange(52) % 13 + 1, 10)
    return values[(agent.act(view) - 6) % 52].mean(), (view.observation()[:, :52] @ values).mean() / 11


def learns_resumes_and_plays(folder, network, algo):
    """Paid only for lowering its deadwood at once, a learner must come to throw high cards."""
    lesson = {"gamma": 0, "reward": {"win": 0, "loss": 0, "shaping": 0, "deadwood": 0.1}, "ent_coef": 0}
    pace = {"total_steps": 8192, "n_envs": 128, "n_steps": 8, "batch_size": 256, "n_epochs": 2, "learning_rate": 0.01}
    if (network["kind"], algo) == ("attention", "trpo"):  # Its conjugate gradients are dear.
        pace |= {"total_steps": 512, "n_envs": 16}
    half = pace["total_steps"] // 2
    config = CoevConfig(
        network=network,
        algo=algo,
        target_kl=0.1 if algo == "trpo" else None,
        curriculum={"stages": [{"opponents": {"pool": 1, "self": 1}}], "pool": {"active": 1}},
        checkpoint_seconds=0,
        out_dir=folder / "first",
        **lesson | pace | TINY,
    )

    def crash_half_way(progress):
        if progress.steps == half:
            raise Stop

    with pytest.raises(Stop):
        train(config, progress=False, on_update=crash_half_way)
    assert train(config, progress=False).resumed_at == [half]
    thrown, held = discard_values(load_agent(folder / "first"))
    assert thrown > held + 1

    against = {"stages": [{"opponents": {str(folder / "first"): 1}}]}
    second = CoevConfig(total_steps=512, n_envs=2, n_steps=256, curriculum=against, out_dir=folder / "second", **TINY)
    assert train(second, progress=False).opponents[str(folder / "first")]["games"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("name", "algo"), CASES)
def test_a_network_learns_resumes_and_serves_as_an_opponent(tmp_path, name, algo):
    learns_resumes_and_plays(tmp_path, NETWORKS[name], algo)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "frozen", "beside"),
    [("ppo", True, False), ("ppo", False, False), ("trpo", True, True), ("trpo", False, True)],
)
def test_an_embedding_is_used_frozen_unfrozen_or_beside_the_planes(tmp_path, coev, algo, frozen, beside):
    coev("record", "random", "random", "--games=20", "--out", tmp_path / "games")
    coev("embed", tmp_path / "games", "--set=hidden=[128]", "--set=epochs=1", "--out", file := tmp_path / "embedding")
    use = {"file": file, "frozen": frozen, "beside": beside}
    learns_resumes_and_plays(tmp_path, {"kind": "mlp", "hidden": [32], "embedding": use}, algo)

    from safetensors.torch import load_file

    before = load_file(file)["layers.0.weight"]
    file.unlink()  # The agent carries its own copy.
    after = load_agent(tmp_path / "first").network.stage.embedding.layers[0].weight
    assert torch.equal(before, after) == frozen


def test_weight_decay_shrinks_the_weights(tmp_path):
    def size(decay):
        config = CoevConfig(total_steps=1000, weight_decay=decay, out_dir=tmp_path / str(decay), **TINY)
        return load_agent(train(config, progress=False).out_dir).network.rows.weight.norm()

    assert size(50) < 0.7 * size(0)


@pytest.mark.parametrize("kind", ["mlp", "scorer"])
def test_only_the_critic_reads_the_rivals_cards(kind):
    run = new_run(n_envs=8, network={"kind": kind, "privileged_critic": True})
    batch, network = run.episodes.batch, run.agent.network
    run.matchmaker.begin_rollout(0, 1)
    inputs, public = torch.from_numpy(run.learner.algorithm.env.reset()), sum(network.shape[:2])
    rival_hands = batch.hands["held"][np.arange(8), 1 - run.episodes.seats]
    if kind == "mlp":
        assert np.array_equal(inputs[:, public : public + 52], rival_hands[:, None] >> np.arange(52) & 1)
    else:
        deadwood = [brute_deadwood(set(card_ids(int(hand)))) for hand in rival_hands]
        assert 25 * inputs[:, public].numpy() == pytest.approx(deadwood)
    scrambled = torch.cat([inputs[:, :public], inputs[:, public:].flip(0)], dim=1)
    assert torch.equal(network.logits(inputs), network.logits(scrambled))
    assert not torch.equal(network.values(inputs), network.values(scrambled))


def test_an_lstm_remembers_within_a_hand_and_forgets_between_hands(tmp_path):
    train(CoevConfig(total_steps=100, network=NETWORKS["lstm"], out_dir=tmp_path, **TINY), progress=False)
    env, player = gin_rummy.env(), make_player(tmp_path)

    def hand(forget_at_each_turn=False):
        env.reset(seed=0)
        player.reset()
        gold, moves = make_player("gold"), []

        def choose(name, seen):
            if name == "player_0":
                if forget_at_each_turn:
                    player.reset()
                moves.append(player.act(seen))
            return moves[-1] if name == "player_0" else gold.act(seen)

        play_out(env, choose)
        return moves

    assert hand() == hand() != hand(forget_at_each_turn=True)
    agent = load_agent(tmp_path)
    first, again = (evaluate(agent, agent, games=20, threads=threads) for threads in (1, 2))
    assert (first.win_margin, first.mean_length) == (0, again.mean_length)


class Recall(AECEnv):
    """Each seat is shown a digit once, and two turns later must name it. Action 4 is the only way to wait."""

    metadata = {"name": "recall"}  # noqa: RUF012
    possible_agents = ("first", "second")

    def observation_space(self, agent):
        return spaces.Dict(observation=spaces.Box(0, 1, (4,)), action_mask=spaces.Box(0, 1, (5,), np.int8))

    def action_space(self, agent):
        return spaces.Discrete(5)

    def reset(self, seed=None, options=None):
        self.agents, self.turn, self.agent_selection = list(self.possible_agents), 0, "first"
        self.digits = dict(zip(self.agents, np.random.default_rng(seed).integers(4, size=2), strict=True))
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        shown = np.eye(4, dtype=np.float32)[self.digits[agent]] * (self.turn < 2)
        return {"observation": shown, "action_mask": np.int8([1, 1, 1, 1, 0] if self.turn >= 4 else [0, 0, 0, 0, 1])}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            return self._was_dead_step(action)
        assert self.observe(agent)["action_mask"][action]
        self._cumulative_rewards[agent] = 0
        self.rewards = dict.fromkeys(self.agents, 0) | {agent: float(action == self.digits[agent])}
        self._accumulate_rewards()
        self.turn += 1
        self.agent_selection = self.agents[self.turn % 2]
        self.terminations = dict.fromkeys(self.agents, self.turn == 6)


@pytest.mark.slow
def test_an_lstm_solves_a_game_that_needs_memory_and_an_mlp_cannot(tmp_path):
    def grade(kind):
        fields = {"total_steps": 8000, "n_envs": 32, "n_steps": 8, "learning_rate": 0.01, "eval_games": 400}
        network = {"kind": kind, "hidden": [16, 16]}
        config = CoevConfig(env_fn=Recall, network=network, out_dir=tmp_path / kind, **TINY | fields)
        return train(config, progress=False)

    lstm, mlp = grade("lstm"), grade("mlp")
    assert lstm.eval["random"].mean_return == 1
    assert mlp.eval["random"].mean_return == pytest.approx(0.25, abs=0.08)
    # As opponents they remember too: a learner wins only where the other seat names the wrong digit.
    for name in ("self", "pool"):
        assert lstm.opponents[name]["wins"] < 0.25 * lstm.opponents[name]["games"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"algo": "trpo", "network": {"kind": "lstm"}}, "no recurrent TRPO"),
        ({"network": {"kind": "conv", "features": "cards"}}, "reads the planes"),
        ({"network": {"kind": "attention", "hidden": [30]}}, "multiple of 4"),
        ({"network": {"kind": "mlp", "shared": True, "critic_hidden": [8]}}, "takes no critic_hidden"),
        ({"network": {"embedding": {"file": "e"}}}, "an embedding feeds an mlp or lstm"),
        ({"env_fn": Recall, "network": {"kind": "deepsets"}}, "for the games gin and gin-standard"),
        ({"env_fn": Recall, "reward": {"shaping": 0.1}}, "reward.shaping is for the games gin"),
        ({"total_steps": 0}, "must be 1 or more"),
        ({"imitation": {"method": "dagger", "dataset": "d"}}, "needs `teacher`"),
        ({"imitation": {"method": "clone"}}, "either a `dataset` or a `teacher`"),
        ({"imitation": {"method": "awr", "dataset": "d"}, "network": {"privileged_critic": True}}, "no hidden cards"),
    ],
)
def test_a_combination_that_cannot_work_is_refused_when_the_config_is_read(fields, cause):
    with pytest.raises(CoevError, match=cause):
        CoevConfig.parse(fields)


def test_the_window_network_treats_suits_alike():
    planes, batch, rows = load_agent("planes"), load_game("gin").batch(200), np.arange(200)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64) + 1)
    swap = (np.array([2, 0, 3, 1])[:, None] * 13 + np.arange(13)).ravel()
    actions = np.concatenate([np.arange(6), 6 + swap, 58 + swap])
    columns = np.concatenate([(52 * np.arange(4)[:, None] + swap).ravel(), 208 + actions])
    for _ in range(8):
        view = batch.view(rows[batch.mover >= 0])
        inputs = torch.from_numpy(planes.encoder.encode(view).inputs)
        logits = planes.network.logits(inputs)
        assert np.array_equal(logits > -1e7, view.mask())
        torch.testing.assert_close(planes.network.logits(inputs[:, columns]), logits[:, actions], atol=1e-3, rtol=0)
        batch.step(view.rows, planes.act(view))
