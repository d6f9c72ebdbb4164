"""Answers a question by the likelihood of each choice, so that no answer is unusable."""

import hashlib
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from jinja2 import TemplateError
from torch import Tensor

from coev.llm.cache import digest, open_cache
from coev.llm.local import loading
from coev.llm.local.packing import Packer, Tokens, shared_length
from coev.llm.options import LlmOptions
from coev.llm.prompts.questions import SEEDS, Answer, Question
from coev.support.arrays import Floats
from coev.support.errors import CoevError
from coev.support.threads import torch_threads

_TOKENS_ON_A_CPU = 384  # In one pass. A long one costs the square of its length, and a short one wastes the processor.
_TOKENS_ON_A_GPU = 4096
_REMEMBERED = 20_000  # Questions.

_log = logging.getLogger(__name__)


class Likelihoods(NamedTuple):
    log_probs: Tensor
    """Of each choice. Each token is drawn from those that keep the reply legal, as under a server's grammar."""
    legality: Tensor
    """The log-probability that a token would keep the reply legal unaided: the mean where replies part."""


class _Parsed(NamedTuple):
    prompt: Tokens
    replies: list[Tokens]
    forks: dict[Tokens, list[int]]  # The starts of replies that can go on in several ways, with those tokens.

    def sequences(self) -> list[Tokens]:
        return [self.prompt + start for start in self.forks]


class LocalModel:
    """Safe to share between threads, until it is trained."""

    def __init__(self, options: LlmOptions, base_digest: str | None = None) -> None:
        """`base_digest` is that of the weights on which the adapter was trained, if it is known."""
        self._options = options
        self._threads = options.threads or torch.get_num_threads()
        self.module, self.tokenizer = loading.load_model(options)
        self.base_digest = self._digest = loading.sample_digest(self.module)
        self.packer = Packer(self.module)
        if not self.packer.packs:
            _log.warning("llm: %s cannot share its work between prompts, so it takes them one by one", options.model)
        self._adapted: Any = None
        self._is_merged = False
        if options.adapter:
            is_base = base_digest == self.base_digest if base_digest else None
            self._adapted = loading.with_adapter(self.module, options.adapter, options.model, is_base)
            weights = b"".join(one.cpu().numpy().tobytes() for one in loading.adapter_weights(self._adapted).values())
            scale = self._adapted.active_peft_config.lora_alpha
            self._digest = digest(self.base_digest, hashlib.sha256(weights).hexdigest(), scale)[:16]
            if self.module.dtype == torch.float32:  # At 16 bits the sum would round most of the adapter away.
                self._adapted.merge_adapter()
                self._is_merged = True
        self._settings_digest = loading.settings_digest(self.module, self._adapted)
        self.packer.forget()
        self._cache = open_cache(options.cache, options.cache_size)
        self._remembered: dict[Question, Floats] = {}
        self._lock = threading.Lock()
        self._learns = False

    def identity(self) -> dict[str, Any]:
        """All but the question that decides an answer."""
        return self._options.model_dump(include={"api", "model", "temperature", "dtype"}) | {"weights": self._digest}

    def with_former(self, identity: dict[str, Any]) -> list[dict[str, Any]]:
        return [identity]

    def ask(self, questions: Sequence[Question]) -> list[Answer]:
        started = time.perf_counter()
        known, computed = self._recall([question.unseeded() for question in questions])
        seconds, answers = (time.perf_counter() - started) / max(len(computed), 1), []
        for question, log_probs in zip(questions, known, strict=True):
            totals = self._tempered(log_probs).cumsum()
            choice = question.choices[totals.searchsorted(question.seed / SEEDS * totals[-1], "right")]
            is_new = question.unseeded() in computed
            computed.discard(question.unseeded())
            answers.append(Answer(choice, cached=not is_new, calls=int(is_new), seconds=seconds * is_new))
        return answers

    def probabilities(self, questions: Sequence[Question]) -> list[Floats]:
        """With which `ask` gives each choice."""
        return [self._tempered(one) for one in self._recall([question.unseeded() for question in questions])[0]]

    def score(self, questions: Sequence[Question]) -> Iterator[dict[int, Likelihoods]]:
        """One pass at a time, by each question's index. They have gradients, if torch is keeping them."""
        if self._learns:
            self.packer.forget()
        parsed = [self._parse(question) for question in questions]
        most = _TOKENS_ON_A_CPU if self.module.device.type == "cpu" else _TOKENS_ON_A_GPU
        indices, size, last = list[int](), 0, None
        for index in sorted(range(len(parsed)), key=lambda index: parsed[index].prompt):
            prompt = parsed[index].prompt
            size += len(prompt) - shared_length(prompt, last or prompt) + len(parsed[index].forks)
            if indices and size > most:
                yield self._pass({one: parsed[one] for one in indices})
                indices, size = [], 0
            indices, last = [*indices, index], prompt
        if indices:
            yield self._pass({one: parsed[one] for one in indices})

    def trainable(self, rank: int) -> dict[str, Tensor]:
        """The adapter's weights. One of this rank is added if there is none."""
        if not self._adapted:
            self._adapted = loading.with_new_adapter(self.module, rank)
        elif self._is_merged:
            self._adapted.unmerge_adapter()
        self._learns, self._is_merged, self._cache = True, False, None
        weights = {name: weight for name, weight in self._adapted.named_parameters() if ".lora_" in name}
        return {name: weight.requires_grad_() for name, weight in weights.items()}

    @contextmanager
    def held_still(self) -> Iterator[None]:
        """A model that learns remembers no answer, since its weights may change at any time. Within this it does."""
        self._forget()
        self._learns = False
        try:
            yield
        finally:
            self._learns = True

    def merged(self) -> Any:
        """A plain transformers model, which takes this one's weights with it."""
        if self._adapted and self._is_merged:
            return self._adapted.unload()
        return self._adapted.merge_and_unload() if self._adapted else self.module

    def save_adapter(self, folder: Path) -> str | None:
        """Gives the digest of the model beneath it, if there is one."""
        if not self._adapted:
            return None
        loading.save_adapter(self._adapted, folder)
        return self.base_digest

    def _forget(self) -> None:
        self._remembered.clear()
        self.packer.forget()

    def _recall(self, questions: list[Question]) -> tuple[list[Floats], set[Question]]:
        """The log-probabilities of each one's choices, and which had to be computed."""
        with self._lock, torch.no_grad():
            if self._learns or len(self._remembered) > _REMEMBERED:
                self._forget()
            known = self._remembered
            keys = {one: self._key(one) if self._cache else "" for one in dict.fromkeys(questions) if one not in known}
            for question, key in keys.items():
                match self._cache and self._cache.get(key):
                    case [*numbers] if [type(number) for number in numbers] == [float] * len(question.choices):
                        known[question] = np.array(numbers)
            new = [question for question in keys if question not in known]
            for scored in self.score(new):
                for index, likelihoods in scored.items():
                    known[new[index]] = log_probs = likelihoods.log_probs.cpu().double().numpy()
                    if self._cache:
                        self._cache.put(keys[new[index]], log_probs.tolist())
            return [known[question] for question in questions], set(new)

    def _key(self, question: Question) -> str:
        """By its tokens, so that another tokenizer or chat template makes it another question."""
        return digest("local", self._digest, self._settings_digest, str(self.module.dtype), self._parse(question)[:2])

    def _tempered(self, log_probs: Floats) -> Floats:
        if not self._options.temperature:
            return (np.arange(len(log_probs)) == log_probs.argmax()).astype(float)
        weights = np.exp((log_probs - log_probs.max()) / self._options.temperature)
        return weights / weights.sum()

    def _prompt(self, question: Question) -> list[int]:
        if not (question.is_chat and self.tokenizer.chat_template):
            return self.tokenizer.encode(question.text())
        options = {"add_generation_prompt": True, "enable_thinking": False, "return_dict": False}
        try:
            return self.tokenizer.apply_chat_template(question.messages(), **options)
        except TemplateError:  # It takes no system message.
            return self.tokenizer.apply_chat_template([{"role": "user", "content": question.text()}], **options)

    def _parse(self, question: Question) -> _Parsed:
        prompt = self._prompt(question)
        texts = [question.reply_with(choice) for choice in question.choices]
        replies = [tuple(tokens) for tokens in self.tokenizer(texts, add_special_tokens=False)["input_ids"]]
        if len(set(replies)) < len(replies):
            raise CoevError(f"llm: {self._options.model} reads two of these alike: {', '.join(question.choices)}")
        context = getattr(self.module.config.get_text_config(), "max_position_embeddings", None) or np.inf
        if len(prompt) + max(map(len, replies)) > context:
            raise CoevError(f"llm: a prompt of {len(prompt):,} tokens does not fit in {self._options.model}")
        following: dict[Tokens, dict[int, None]] = {}
        for reply in replies:
            for length, token in enumerate(reply):
                following.setdefault(reply[:length], {})[token] = None
        return _Parsed(
            tuple(prompt), replies, {start: list(ways) for start, ways in following.items() if len(ways) > 1}
        )

    def _pass(self, parsed: dict[int, _Parsed]) -> dict[int, Likelihoods]:
        with torch_threads(self._threads):
            logits = self.packer.logits([sequence for one in parsed.values() for sequence in one.sequences()])
        totals = logits.logsumexp(dim=1)
        if not totals.isfinite().all():
            raise CoevError(f"llm: the outputs of {self._options.model} are not finite numbers")
        forks = [ways for one in parsed.values() for ways in one.forks.values()]
        rows = [row for row, ways in enumerate(forks) for _ in ways]
        legal = (logits[rows, [token for ways in forks for token in ways]] - totals[rows]).split(list(map(len, forks)))
        at_forks, scored = iter(legal), {}
        for index, one in parsed.items():
            steps, legality = dict[Tokens, Tensor](), []
            for (start, ways), log_probs in zip(one.forks.items(), at_forks, strict=False):
                steps |= {(*start, token): step for token, step in zip(ways, log_probs.log_softmax(0), strict=True)}
                legality.append(log_probs.logsumexp(0))
            paths = [
                [steps[reply[:end]] for end in range(len(reply) + 1) if reply[:end] in steps] for reply in one.replies
            ]
            whole = torch.stack([torch.stack(path).sum() for path in paths])
            scored[index] = Likelihoods(whole, torch.stack(legality).mean())
        return scored
