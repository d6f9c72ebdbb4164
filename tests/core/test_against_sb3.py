"""coev's buffer, policies and TRPO against stock stable-baselines3, from the same weights and on the same rollouts."""

import copy

import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import TRPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper
from torch.nn.utils import parameters_to_vector
from training_tools import advance, new_run

from coev.training.sb3.buffer import LeanBuffer

ENVS, STEPS, FEATURES = 32, 8, 18
MLP = {"hidden": [16, 8], "activation": "tanh"}
SETTINGS = {"n_steps": STEPS, "batch_size": 128, "learning_rate": 1e-3, "gamma": 0.9, "gae_lambda": 0.8}
PPO_SETTINGS = {"n_epochs": 3, "ent_coef": 0.03, "clip_range": 0.01, "vf_coef": 0.4, "max_grad_norm": 0.3}


def shuffle_alike(monkeypatch, stock):
    """Stock flattens a rollout env by env, and coev step by step, so one shuffle has other numbers for each."""

    def permutation(rows):
        order = np.random.default_rng(0).permutation(rows)
        return order % ENVS * STEPS + order // ENVS if stock else order

    monkeypatch.setattr(np.random, "permutation", permutation)
    monkeypatch.setattr(np.random, "randint", lambda rows: rows // 3)  # Where the recurrent buffer cuts.


@pytest.mark.parametrize("batch_size", [100, None])
def test_the_buffer_gives_stocks_advantages_and_minibatches_each_time_it_is_filled(monkeypatch, batch_size):
    arguments = (STEPS, spaces.Box(-9, 9, (5,)), spaces.Discrete(4), "cpu", 0.8, 0.9, ENVS)
    ours, stock = LeanBuffer(*arguments), RolloutBuffer(*arguments)
    for seed in range(2):
        found = []
        for buffer in (ours, stock):
            random = np.random.default_rng(seed)
            buffer.reset()
            for _ in range(STEPS):
                rewards, values, log_probs = torch.from_numpy(random.normal(size=(3, ENVS))).float()
                observations, actions = random.normal(size=(ENVS, 5)), random.integers(4, size=(ENVS, 1))
                buffer.add(observations, actions, rewards.numpy(), random.random(ENVS) < 0.3, values, log_probs)
            buffer.compute_returns_and_advantage(values, random.random(ENVS) < 0.3)
            shuffle_alike(monkeypatch, buffer is stock)
            found.append([*buffer.get(batch_size), *buffer.get(batch_size)])
        assert len(found[0]) == (6 if batch_size else 2)
        torch.testing.assert_close(*found, atol=0, rtol=0, check_dtype=False)


class Tape(VecEnvWrapper):
    """Notes what an env is given and gives, and after `rewind` plays that back."""

    def __init__(self, env):
        super().__init__(env)
        self.actions, self.shown, self.playback = [], [], None

    def rewind(self):
        self.playback = iter(self.shown)

    def step_async(self, actions):
        if not self.playback:
            self.actions.append(torch.tensor(actions))
            self.venv.step_async(actions)

    def step_wait(self):
        return self._note(self.venv.step_wait)

    def reset(self):
        return self._note(self.venv.reset)

    def _note(self, call):
        if self.playback:
            return next(self.playback)
        self.shown.append(copy.deepcopy(shown := call()))
        return shown


class WithoutMask(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, FEATURES)

    def forward(self, inputs):
        self.legal = inputs[:, FEATURES:] > 0
        return inputs[:, :FEATURES]


def stock_twin(algorithm, tape, network, settings):
    """A stock algorithm and policy with `network`'s weights, which is masked and makes the moves on the tape.

    Also its weights, in the order of `network`'s.
    """
    layout = {"net_arch": [], "lstm_hidden_size": 16} if network.recurrent else {"net_arch": [16, 8]}
    name, layout["features_extractor_class"] = "MlpLstmPolicy" if network.recurrent else "MlpPolicy", WithoutMask
    stock = algorithm(name, tape, policy_kwargs=layout, device="cpu", **settings)
    policy, towers = stock.policy, stock.policy.mlp_extractor
    actor, critic = (policy.lstm_actor, policy.lstm_critic) if network.recurrent else towers.children()
    weights = [one for part in (actor, policy.action_net, critic, policy.value_net) for one in part.parameters()]
    for theirs, ours in zip(weights, network.parameters(), strict=True):
        theirs.data.copy_(ours)
    policy.action_net.register_forward_hook(lambda _, __, logits: logits.where(policy.features_extractor.legal, -1e8))
    policy.action_dist.sample = lambda: tape.actions.pop(0)
    return stock, weights


def train_both(monkeypatch, algorithm, updates, network, ours, theirs):
    """How far each of the two moved each weight, the metrics of coev's last update, and the stock algorithm."""
    run = new_run(game="tictactoe", n_envs=ENVS, network=network, lr_schedule="constant", **SETTINGS, **ours)
    learner, network = run.learner.algorithm, run.agent.network
    for weights in network.parameters():  # A new policy is all but uniform, which would hide mistakes.
        weights.data += 0.2 * torch.randn_like(weights)
    start = copy.deepcopy(network)
    learner.env = tape = Tape(learner.env)
    stock, stock_weights = stock_twin(algorithm, tape, network, SETTINGS | theirs)

    shuffle_alike(monkeypatch, stock=False)
    metrics = advance(run, updates)[-1]
    tape.rewind()
    shuffle_alike(monkeypatch, stock=True)
    stock.learn(updates * ENVS * STEPS)
    before = parameters_to_vector(start.parameters())
    moves = [(parameters_to_vector(after) - before).detach() for after in (network.parameters(), stock_weights)]
    return *moves, metrics, stock


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(("algorithm", "network"), [(PPO, MLP), (RecurrentPPO, {"kind": "lstm", "hidden": [16]})])
def test_two_ppo_updates_move_the_weights_as_stock_does(monkeypatch, algorithm, network, compiled):
    fields = PPO_SETTINGS | {"compiled": compiled}
    ours, theirs, metrics, stock = train_both(monkeypatch, algorithm, 2, network, fields, PPO_SETTINGS)
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()
    logged = stock.logger.name_to_value
    assert logged["train/clip_fraction"] > 0
    assert metrics["entropy"] == pytest.approx(-logged["train/entropy_loss"], rel=1e-4)
    for name in ("value_loss", "approx_kl", "explained_variance"):
        assert metrics[name] == pytest.approx(logged[f"train/{name}"], rel=1e-2)


@pytest.mark.parametrize("compiled", [True, False])
def test_a_trpo_update_takes_the_step_of_stocks_exact_second_derivatives(monkeypatch, compiled):
    fields = {"algo": "trpo", "target_kl": 0.02, "n_epochs": 3, "compiled": compiled}
    settings = {"target_kl": 0.02, "n_critic_updates": 3}
    ours, theirs, metrics, stock = train_both(monkeypatch, TRPO, 1, MLP, fields, settings)
    actor = sum(one.numel() for name, one in stock.policy.named_parameters() if "value" not in name)
    assert (ours - theirs)[:actor].norm() < 0.02 * theirs[:actor].norm()
    assert (ours - theirs)[actor:].norm() < 1e-3 * theirs[actor:].norm()
    logged = stock.logger.name_to_value
    assert metrics["approx_kl"] == pytest.approx(logged["train/kl_divergence_loss"], rel=0.02)
    assert metrics["policy_loss"] == pytest.approx(-logged["train/policy_objective"], rel=0.02)
