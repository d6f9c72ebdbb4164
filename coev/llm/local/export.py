"""A model with its adapter merged in, as a folder for a server.

Ollama can be given an adapter apart, but it reorders the wrong one of its two matrices, and the model then plays worse.
"""

import shutil
import tempfile
from pathlib import Path

import torch
import transformers

from coev.agents.base import Agent
from coev.llm.local.agent import LocalAgent
from coev.llm.local.loading import without_progress_bars
from coev.support.errors import CoevError
from coev.support.files import make_folder

_OWN_POLICY = "PARAMETER repeat_penalty 1\nPARAMETER top_k 0\nPARAMETER top_p 1\n"


def export_merged(agent: Agent, out: Path) -> None:
    """`agent` is of no use afterward."""
    if not isinstance(agent, LocalAgent):
        raise CoevError(f"{agent.name} is not a model in this process; name one with api=local, or a run's llm folder")
    if out.exists():
        raise CoevError(f"{out}: already exists; choose another folder")
    model, tokenizer, modelfile = agent.requester.merged(), agent.requester.tokenizer, f"FROM .\n{_OWN_POLICY}"
    if agent.options.prompt == "compact":  # It learned from the plain text, with no chat around it.
        start = "{{ bos_token }}" * (tokenizer.encode("")[:1] == [tokenizer.bos_token_id])
        tokenizer.chat_template = start + "{% for one in messages %}{{ one.content }}{% endfor %}"
        modelfile += "TEMPLATE {{ .Prompt }}\n"
    make_folder(out.parent)
    try:
        with tempfile.TemporaryDirectory(dir=out.parent) as draft, without_progress_bars():
            folder = Path(draft, "model")
            model.to(torch.float16).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            # Ollama misses rope_theta where transformers now writes it.
            shutil.copyfile(transformers.utils.cached_file(agent.options.model, "config.json"), folder / "config.json")
            (folder / "Modelfile").write_text(modelfile)
            folder.rename(out)
    except OSError as error:
        raise CoevError(f"{out}: cannot be written ({error.strerror or error})") from None
