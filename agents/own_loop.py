"""A whole PPO of your own, top to bottom, that takes only the games and the grading from coev."""

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.distributions import Categorical

from coev import Agent, View, evaluate, make_vec_env

ENVS, ROLLOUT, EPOCHS, MINIBATCHES = 256, 8, 4, 4
GAMMA, LAMBDA, CLIP, ENTROPY, RATE = 0.99, 0.95, 0.2, 0.01, 3e-3


class ActorCritic(nn.Module):
    def __init__(self, observation_size: int, num_actions: int) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(observation_size, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh())
        self.actor, self.critic = nn.Linear(64, num_actions), nn.Linear(64, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        hidden = self.body(observations)
        return Categorical(logits=self.actor(hidden).masked_fill(~masks, -1e8)), self.critic(hidden)[:, 0]


class Greedy(Agent):
    """The network's best move, as an agent that coev can grade."""

    def __init__(self, network: ActorCritic) -> None:
        self.network = network

    @torch.no_grad()
    def act(self, view: View) -> np.ndarray:
        policy, _ = self.network(torch.tensor(view.observation()).float().flatten(1), torch.tensor(view.mask()))
        return policy.mode.numpy()


def main(game: str = "tictactoe", opponent: str = "random", steps: int = 100_000, seed: int = 0) -> None:
    torch.manual_seed(seed)
    envs = make_vec_env(game, ENVS, opponent, seed)
    network = ActorCritic(envs.single_observation_space.shape[0], envs.single_action_space.n)
    optimizer = torch.optim.Adam(network.parameters(), RATE)
    observation, info = envs.reset()

    for _ in range(steps // (ENVS * ROLLOUT)):
        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT):
                shown = torch.tensor(observation), torch.tensor(info["action_mask"])
                policy, value = network(*shown)
                action = policy.sample()
                observation, reward, terminated, truncated, info = envs.step(action.numpy())
                ending = torch.tensor(reward).float(), torch.tensor(terminated | truncated)
                rollout.append((*shown, action, policy.log_prob(action), value, *ending))
            _, next_value = network(torch.tensor(observation), torch.tensor(info["action_mask"]))
        observations, masks, actions, log_probs, values, rewards, dones = map(torch.stack, zip(*rollout, strict=True))

        advantages, advantage = torch.zeros_like(rewards), 0
        for step in reversed(range(ROLLOUT)):
            advantage = rewards[step] - values[step] + GAMMA * ~dones[step] * (next_value + LAMBDA * advantage)
            advantages[step], next_value = advantage, values[step]

        data = [part.flatten(0, 1) for part in (observations, masks, actions, log_probs, values, advantages)]
        for _ in range(EPOCHS):
            for rows in torch.randperm(ENVS * ROLLOUT).chunk(MINIBATCHES):
                seen, mask, action, old_log_prob, old_value, advantage = (part[rows] for part in data)
                policy, value = network(seen, mask)
                ratio = (policy.log_prob(action) - old_log_prob).exp()
                gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                loss = 0.5 * (value - old_value - advantage) ** 2 - gain - ENTROPY * policy.entropy()
                optimizer.zero_grad()
                loss.mean().backward()
                optimizer.step()

    envs.close()
    print(evaluate(Greedy(network), opponent, game))


if __name__ == "__main__":
    typer.run(main)
