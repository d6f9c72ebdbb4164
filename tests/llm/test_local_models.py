"""`llm:api=local`, against plain passes of transformers and peft."""

import json
import shutil
import sys

import numpy as np
import pytest
import torch
from llm_tools import TICTACTOE, openings
from tiny_models import local, plain_probabilities, tiny_model

from coev import CoevError, evaluate, exploit, load_agent, load_game, make_player
from coev.agents.base import take_turn
from coev.agents.uniform import RandomAgent

transformers, peft = pytest.importorskip("transformers"), pytest.importorskip("peft")
KUHN = "openspiel:kuhn_poker"


def midgames(game, count=6, moves=3):
    batch, rows = load_game(game).batch(count), np.arange(count)
    batch.reset(rows, rows.astype(np.uint64), rows.astype(np.uint64))
    for _ in range(moves):
        take_turn(RandomAgent(), batch, rows)
    return batch.view(rows)


def by_plain_passes(agent, view, model, chat=False):
    tokenizer, policy = transformers.AutoTokenizer.from_pretrained(agent.options.model), torch.zeros(view.mask().shape)
    for row, (scene, question) in agent.questions(view).items():
        prompt = f"<system>{question.system}<user>{question.user}<assistant>" if chat else question.user
        replies = [f'{{"move": "{move}"}}' if chat else f'"{move}"' for move in scene.moves]
        policy[row, list(scene.moves.values())] = plain_probabilities(model, tokenizer, prompt, replies)
    return policy


def trained(model, folder, game="tictactoe", **options):
    agent = load_agent(local(model, **options), game)
    torch.manual_seed(0)
    for weight in agent.adapter_parameters():
        weight.data = (0.1 * torch.randn_like(weight)).half().float()
    agent.save(folder, {})
    return agent


@pytest.mark.parametrize(("kind", "packs"), [("llama", True), ("gpt2", True), ("mistral", True), ("bloom", False)])
def test_any_causal_model_gives_the_likelihoods_of_plain_passes(kind, packs, tmp_path, caplog):
    agent = load_agent(local(tiny_model(tmp_path, kind), temperature=1), "gin")
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    for view in (midgames("gin", 12), midgames("gin", 1, moves=2), midgames("gin", 1, moves=5)):
        assert agent.policy(view) == pytest.approx(by_plain_passes(agent, view, model).detach().numpy(), abs=1e-4)
    assert agent.requester.packer.packs == packs == ("one by one" not in caplog.text)


def test_the_full_prompt_goes_through_the_chat_template_and_its_rules_are_computed_once(tiny):
    agent, view = load_agent(local(tiny, prompt="FULL", temperature=1), "tictactoe"), midgames("tictactoe", 3)
    expected = by_plain_passes(agent, view, transformers.AutoModelForCausalLM.from_pretrained(tiny), chat=True)
    assert agent.policy(view) == pytest.approx(expected.detach().numpy(), abs=1e-4)
    before, later = agent.requester.packer.tokens, midgames("tictactoe", 1, moves=4)
    agent.act(later)
    assert agent.requester.packer.tokens - before < len(agent.questions(later)[0].question.system)


def test_gradients_are_those_of_plain_passes_and_an_adapter_is_an_ordinary_peft_folder(tiny, tmp_path):
    agent, view = trained(tiny, tmp_path), midgames("tictactoe")
    base = transformers.AutoModelForCausalLM.from_pretrained(tiny)
    theirs = peft.PeftModel.from_pretrained(base, tmp_path, is_trainable=True)
    expected, weights = by_plain_passes(agent, view, theirs), torch.rand(view.mask().shape)
    (agent.log_probs(view).exp() * weights).sum().backward()
    (expected * weights).sum().backward()
    wanted = [weight.grad for weight in theirs.parameters() if weight.requires_grad]
    for ours, gradient in zip(agent.adapter_parameters(), wanted, strict=True):
        assert gradient.abs().max() > 0 and torch.allclose(ours.grad, gradient, atol=1e-4)
    for name in (f"{tmp_path}:temperature=1", local(tiny, adapter=tmp_path, temperature=1)):
        assert load_agent(name, "tictactoe").policy(view) == pytest.approx(expected.detach().numpy(), abs=1e-4)


def test_an_export_holds_the_adapter_and_asks_a_server_for_the_plain_prompt(tiny, tmp_path, coev):
    agent, view, out = trained(tiny, tmp_path, temperature=1), midgames("tictactoe"), tmp_path / "merged"
    assert coev("llm", "export", tmp_path, "--game", "tictactoe", "--out", out).returncode == 0
    merged = transformers.AutoModelForCausalLM.from_pretrained(out, dtype=torch.float32)
    assert agent.policy(view) == pytest.approx(by_plain_passes(agent, view, merged).detach().numpy(), abs=0.01)
    tokenizer = transformers.AutoTokenizer.from_pretrained(out)
    assert tokenizer.apply_chat_template([{"role": "user", "content": "a b"}], tokenize=False) == "a b"
    assert "already exists" in coev("llm", "export", tmp_path, "--game", "tictactoe", "--out", out).stderr
    assert "not a model in this process" in coev("llm", "export", "gold", "--out", tmp_path / "gold").stderr


def test_it_draws_moves_as_its_policy_says_and_by_default_plays_the_likeliest(tiny):
    view = openings(4000, "tictactoe")
    warm, cold = (load_agent(local(tiny, **options), "tictactoe") for options in ({"temperature": 2}, {}))
    policy = warm.policy(view)[0]
    assert np.bincount(warm.act(view), minlength=9) / 4000 == pytest.approx(policy, abs=0.03)
    assert set(cold.act(view)) == {policy.argmax()} and cold.policy(view)[0].max() == 1
    assert (warm.usage()["fallbacks"], cold.usage()["calls"]) == (0, 0)  # The cache holds likelihoods, not moves.


def test_its_exploitability_is_openspiels_figure_for_its_policy(tiny):
    pyspiel = pytest.importorskip("pyspiel")
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability

    rules, agent = pyspiel.load_game("kuhn_poker"), load_agent(local(tiny, temperature=1), KUHN)
    table, player = policy.TabularPolicy(rules), make_player(agent, KUHN)
    for row, state in zip(table.action_probability_array, table.states, strict=True):
        shown = {"observation": np.array(state.information_state_tensor()), "action_mask": np.ones(2, np.int8)}
        row[:] = player.probabilities(shown)
    found = exploit(agent, KUHN)
    assert found.exact and found.exploitability == pytest.approx(exploitability.exploitability(rules, table))
    assert evaluate(agent, "random", KUHN, games=20).exploitability == pytest.approx(found.exploitability)


def test_a_retrained_adapter_is_not_answered_from_the_cache_of_the_old(tiny, tmp_path):
    agent, view = trained(tiny, tmp_path), midgames("tictactoe")
    before = load_agent(f"{tmp_path}:temperature=1", "tictactoe").policy(view)
    first = agent.policy(view)
    for weight in agent.adapter_parameters():
        weight.data *= -2
    agent.save(tmp_path, {})
    assert np.abs(load_agent(f"{tmp_path}:temperature=1", "tictactoe").policy(view) - before).max() > 0.05
    assert (agent.policy(view) != first).any()


def test_the_cache_follows_the_chat_template_and_the_adapters_settings(tiny, tmp_path):
    model, view = shutil.copytree(tiny, tmp_path / "model"), midgames("tictactoe", 1)
    trained(model, tmp_path / "adapter", prompt="full", temperature=1)
    policies = [load_agent(tmp_path / "adapter", "tictactoe").policy(view)]
    for file, old, new in (
        (model / "chat_template.jinja", "<assistant>", "Reply:"),
        (tmp_path / "adapter/adapter_config.json", '"use_rslora": false', '"use_rslora": true'),
    ):
        file.write_text(file.read_text().replace(old, new))
        policies.append(load_agent(tmp_path / "adapter", "tictactoe").policy(view))
        assert np.abs(policies[-1] - policies[-2]).max() > 1e-3


def test_log_probs_follow_the_weights_with_or_without_gradients(tiny, tmp_path):
    agent, view = trained(tiny, tmp_path), midgames("tictactoe", 1)
    with torch.no_grad():
        agent.log_probs(view)
        for weight in agent.adapter_parameters():
            weight *= 2
        without = agent.log_probs(view)
    assert torch.allclose(without, agent.log_probs(view), atol=1e-4)


def test_a_strangers_folder_reads_no_other_file_and_a_damaged_one_is_named(tiny, tmp_path):
    trained(tiny, own := tmp_path / "own")
    trained(tiny, tmp_path / "other", "connect_four")
    with pytest.raises(CoevError, match="trained on connect_four"):
        load_agent(f"{own}:adapter={tmp_path / 'other'}", "tictactoe")
    config = json.loads((own / "adapter_config.json").read_text())
    for change, cause in (({"r": "8"}, "is damaged"), ({"megatron_config": {"a": 1}}, "not a plain LoRA adapter")):
        (own / "adapter_config.json").write_text(json.dumps(config | change))
        with pytest.raises(CoevError, match=cause):
            load_agent(own, "tictactoe")
    (own / "playbook.txt").symlink_to(tiny / "config.json")
    with pytest.raises(CoevError, match="is a link"):
        load_agent(own, "tictactoe")


def test_a_model_that_cannot_be_had_or_does_not_fit_is_refused_before_any_game(tiny, tmp_path, monkeypatch, coev):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    huge, empty, wordless = (shutil.copytree(tiny, tmp_path / name) for name in ("huge", "empty", "wordless"))
    config = json.loads((tiny / "config.json").read_text())
    (huge / "config.json").write_text(json.dumps(config | {"intermediate_size": 2**36}))
    (empty / "model.safetensors").unlink()
    for file in wordless.glob("tokenizer*"):
        file.unlink()
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    for model, cause in (
        ("nobody/nothing", "nobody/nothing cannot be downloaded, and is no folder here"),
        ("qwen2.5:7b", "qwen2.5:7b cannot be downloaded"),
        (huge, "does not fit in memory"),
        (empty, "cannot be loaded"),
        (wordless, "tokenizer"),
        (tmp_path / "t5", "not a causal language model"),
    ):
        refused = coev("eval", local(model), "random", "--game", "tictactoe")
        assert refused.returncode == 2 and cause in refused.stderr


@pytest.mark.parametrize("other", [{"seed": 1}, {"hidden_size": 16}, {"num_hidden_layers": 1}, {"kind": "gpt2"}])
def test_an_adapter_is_refused_by_any_model_but_its_own(tiny, tmp_path, other):
    trained(tiny, tmp_path / "adapter")
    spec = local(tiny_model(tmp_path / "other", **other), adapter=tmp_path / "adapter")
    with pytest.raises(CoevError, match="the adapter does not match"):
        load_agent(spec, "tictactoe")
    load_agent(local(shutil.copytree(tiny, tmp_path / "moved"), adapter=tmp_path / "adapter"), "tictactoe")
    if "seed" not in other:  # Of someone else's adapter, only the shapes can tell.
        (tmp_path / "adapter" / "llm.json").unlink()
        with pytest.raises(CoevError, match="the adapter does not match"):
            load_agent(spec, "tictactoe")


def test_a_saved_model_is_held_to_its_game_and_words_and_runs_no_code(tiny, tmp_path, monkeypatch):
    trained(tiny, tmp_path, describe=TICTACTOE)
    name, saved = f"{tmp_path}:describe={TICTACTOE}", json.loads((tmp_path / "llm.json").read_text())
    assert evaluate(name, "random", "tictactoe", games=2).games == 2
    for spec, game, changes, cause in (
        (tmp_path, "tictactoe", {}, "runs no code. If you trust that function, add :describe="),
        (name, "connect_four", {}, "trained on tictactoe, so it cannot play connect_four"),
        (name, "tictactoe", {"words_version": 2}, "version 2 of the game's words"),
        (name, "tictactoe", {"options": {"transcript": "x"}}, 'does not set "transcript"'),
        (name, "tictactoe", {"options": {"host": "127.0.0.1:9"}}, "to send your COEV_LLM_TOKEN"),
        (name, "tictactoe", {"format": "coev-llm/2"}, "upgrade coev"),
    ):
        monkeypatch.setenv("COEV_LLM_TOKEN", "secret")
        (tmp_path / "llm.json").write_text(json.dumps(saved | changes))
        with pytest.raises(CoevError, match=cause):
            load_agent(spec, game)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("llm:api=local,host=127.0.0.1:9", "takes no `host`"),
        ("llm:api=local,reasoning=100", "takes no `reasoning`"),
        ("llm:api=local,timeout=5", "takes no `timeout`"),
        ("llm:adapter=x", "`adapter` is for api=local"),
        ("llm:prompt=compact,template=x", "takes no `template`"),
        ("llm:api=local,adapter=nowhere", "nowhere: holds no adapter_config.json"),
    ],
)
def test_options_that_cannot_work_together_are_named(spec, cause):
    with pytest.raises(CoevError, match=cause):
        load_agent(spec)


def test_the_extra_is_named_where_it_is_missing(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("coev.llm.local")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "peft", None)
    with pytest.raises(CoevError, match=r"needs the package peft; pip install 'coev\[local\]'"):
        load_agent("llm:api=local")
