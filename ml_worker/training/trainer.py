"""The training loop of every family: mixed precision, checkpoints, out-of-memory recovery and live metrics."""

import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean
from typing import Any, Literal

import torch
from torch import nn

from annotations.atomic import create_atomically
from annotations.exceptions import GussetError
from annotations.hyperparameters import Hyperparameters
from ml_worker.device import is_out_of_memory
from ml_worker.types import TrainingConfig

CHECKPOINT_FILE = "checkpoint.pt"
REPORT_COUNT = 60
VALIDATION_COUNT = 10
REPORT_INTERVAL_SECONDS = 10
CHECKPOINT_INTERVAL_SECONDS = 30
MIN_INTERVAL_TO_DURATION_RATIO = 15
WARMUP_FRACTION = 0.1
MAX_NON_FINITE_STEPS = 10
MAX_GRADIENT_NORMS = {"adamw": 2, "sgd": 35}

LossFunction = Callable[[int], torch.Tensor]
ValidationCallback = Callable[[], dict[str, float]]


@dataclass
class TrainerState:
    batch_size: int
    sample_count: int = 0
    learning_rate_scale: float = 1.0
    best_score: float = -math.inf
    best_state_dict: dict[str, Any] = field(default_factory=dict)
    epochs_without_improvement: int = 0


class Throttle:
    """Limits a callback to one call per `min_interval_seconds`, or per 15 times its last duration if that is longer."""

    def __init__(self, min_interval_seconds: float = 0) -> None:
        self.min_interval_seconds = min_interval_seconds
        self.due_at = time.monotonic() + min_interval_seconds

    def run_if_due(self, callback: Callable[[], Any], force: bool = False) -> Any:
        started_at = time.monotonic()
        if started_at < self.due_at and not force:
            return None
        result = callback()
        duration = time.monotonic() - started_at
        self.due_at = time.monotonic() + max(self.min_interval_seconds, MIN_INTERVAL_TO_DURATION_RATIO * duration)
        return result


class Trainer:
    """Trains `network` in place, with linear warmup and cosine decay.

    The schedule counts samples, not steps, because the batch size is halved when memory runs out.

    Args:
        compute_loss: Draws a batch of the given size, and returns its loss.
        validate: Returns one metric to maximize, by name.
        early_stopping_patience: If positive, the learning rate is instead halved on a plateau, training stops after
            this many epochs without improvement, and the best epoch's weights are restored.
    """

    def __init__(
        self,
        network: nn.Module,
        compute_loss: LossFunction,
        samples_per_epoch: int,
        config: TrainingConfig[Hyperparameters],
        validate: ValidationCallback = dict,
        *,
        optimizer_name: Literal["adamw", "sgd"] = "adamw",
        early_stopping_patience: int = 0,
    ) -> None:
        self.network = network
        self.compute_loss = compute_loss
        self.samples_per_epoch = samples_per_epoch
        self.validate = validate
        self.early_stopping_patience = early_stopping_patience
        self.hyperparameters = config.hyperparameters
        self.report_progress = config.report_progress
        self.checkpoint_path = config.checkpoint_directory and config.checkpoint_directory / CHECKPOINT_FILE
        self.state = TrainerState(self.hyperparameters.batch_size)
        self.total_samples = samples_per_epoch * self.hyperparameters.epochs
        if config.max_steps:
            self.total_samples = min(self.total_samples, config.max_steps * self.state.batch_size)
        self.trainable_parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.device = self.trainable_parameters[0].device
        self.optimizer: torch.optim.Optimizer = (
            torch.optim.SGD(self.trainable_parameters, momentum=0.9, weight_decay=1e-4)
            if optimizer_name == "sgd"
            else torch.optim.AdamW(self.trainable_parameters, weight_decay=0.05, fused=True)
        )
        self.max_gradient_norm = MAX_GRADIENT_NORMS[optimizer_name]
        self.scaler = torch.amp.GradScaler(enabled=self.device.type == "cuda")
        self.recent_losses: list[float] = []
        self.non_finite_step_count = 0

    @property
    def progress(self) -> float:
        return min(self.state.sample_count / self.total_samples, 1)

    @property
    def is_finished(self) -> bool:
        return self.progress == 1 or 0 < self.early_stopping_patience <= self.state.epochs_without_improvement

    def fit(self) -> None:
        self._load_checkpoint()
        validation_throttle = Throttle()
        checkpoint_throttle = Throttle(CHECKPOINT_INTERVAL_SECONDS)
        report_throttle = Throttle(REPORT_INTERVAL_SECONDS)
        self.network.train()
        while not self.is_finished:
            has_crossed = partial(self._has_crossed_interval, self.state.sample_count)
            self._run_step()
            metrics = None
            if self.early_stopping_patience and has_crossed(self.samples_per_epoch):
                metrics = self._end_epoch()
            elif not self.early_stopping_patience and has_crossed(self.total_samples / VALIDATION_COUNT):
                metrics = validation_throttle.run_if_due(self._run_validation, force=self.is_finished)
            checkpoint_throttle.run_if_due(self._save_checkpoint)
            report_throttle.run_if_due(
                partial(self._report_metrics, metrics or {}),
                force=bool(metrics) or has_crossed(self.total_samples / REPORT_COUNT),
            )
        if self.state.best_state_dict:
            self.network.load_state_dict(self.state.best_state_dict)
        self.network.eval()

    def _has_crossed_interval(self, previous_sample_count: int, interval: float) -> bool:
        epsilon = 1e-9  # The last multiple of a fractional interval must not round down.
        return int(self.state.sample_count / interval + epsilon) > int(previous_sample_count / interval + epsilon)

    def _compute_learning_rate(self) -> float:
        state = self.state
        if self.early_stopping_patience:
            return self.hyperparameters.learning_rate * state.learning_rate_scale
        fraction = (state.sample_count + state.batch_size / 2) / max(self.total_samples, state.batch_size)
        scale = min(fraction / WARMUP_FRACTION, (1 + math.cos(math.pi * min(fraction, 1))) / 2)
        return self.hyperparameters.learning_rate * scale

    def _run_step(self) -> None:
        try:
            loss = self._update_weights()
        except FloatingPointError:  # Detectron2 raises it for non-finite proposals.
            loss = math.nan
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            return self._halve_batch_size()
        self.state.sample_count += self.state.batch_size
        if math.isfinite(loss):
            self.recent_losses.append(loss)
            self.non_finite_step_count = 0
            return None
        self.non_finite_step_count += 1
        if self.non_finite_step_count >= MAX_NON_FINITE_STEPS or self.is_finished:
            raise GussetError(
                f"Training diverged: the loss is {loss} with rate={self.hyperparameters.learning_rate}. "
                "Set a lower rate."
            )

    def _update_weights(self) -> float:
        self.optimizer.zero_grad()
        self.optimizer.param_groups[0]["lr"] = self._compute_learning_rate()
        with torch.autocast(self.device.type, enabled=self.device.type == "cuda"):
            loss = self.compute_loss(self.state.batch_size)
        self.scaler.scale(loss).backward()
        if loss.isfinite():
            self.scaler.unscale_(self.optimizer)
            nn.utils.clip_grad_norm_(self.trainable_parameters, self.max_gradient_norm)
            self.scaler.step(self.optimizer)
            self.scaler.update()
        return loss.item()

    def _halve_batch_size(self) -> None:
        if self.state.batch_size == 1:
            raise GussetError(f"Out of memory on {self.device} with batch=1. Reduce side, or select a smaller model.")
        self.state.batch_size //= 2
        # A failure in the optimizer's step leaves its state partly allocated, and the scaler between two calls.
        self.optimizer.state.clear()
        self.scaler = torch.amp.GradScaler(init_scale=self.scaler.get_scale(), enabled=self.scaler.is_enabled())
        self.report_progress(self.progress, f"Out of memory on {self.device}: the batch is now {self.state.batch_size}")

    def _run_validation(self) -> dict[str, float]:
        self.optimizer.zero_grad()  # Frees the gradients' memory.
        self.network.eval()
        metrics = self.validate()
        self.network.train()
        return metrics

    def _end_epoch(self) -> dict[str, float]:
        metrics = self._run_validation()
        state = self.state
        (score,) = metrics.values()
        if score >= state.best_score:
            state.best_score = score
            state.best_state_dict = deepcopy(self.network.state_dict())
            state.epochs_without_improvement = 0
        else:
            state.epochs_without_improvement += 1
            if state.epochs_without_improvement % max(self.early_stopping_patience // 2, 1) == 0:
                state.learning_rate_scale /= 2
        return metrics

    def _report_metrics(self, metrics: dict[str, float]) -> None:
        if self.recent_losses:
            epoch_count = self.hyperparameters.epochs
            epoch = min(math.ceil(self.state.sample_count / self.samples_per_epoch), epoch_count)
            loss = fmean(self.recent_losses)
            self.report_progress(self.progress, f"Epoch {epoch} of {epoch_count}", loss=loss, **metrics)
            self.recent_losses.clear()

    def _get_stateful_objects(self) -> dict[str, Any]:
        return {"network": self.network, "optimizer": self.optimizer, "scaler": self.scaler}

    def _save_checkpoint(self) -> None:
        """Only the code that wrote a checkpoint resumes it, so its keys are not a stored format."""
        if self.checkpoint_path:
            checkpoint = {name: value.state_dict() for name, value in self._get_stateful_objects().items()}
            with create_atomically(self.checkpoint_path) as partial_path:
                torch.save(checkpoint | {"trainer": vars(self.state)}, partial_path)

    def _load_checkpoint(self) -> None:
        if self.checkpoint_path and self.checkpoint_path.exists():
            checkpoint = torch.load(self.checkpoint_path, self.device, weights_only=True)
            for name, value in self._get_stateful_objects().items():
                # The scaler's state is empty if the checkpoint was written on a CPU.
                if checkpoint[name]:
                    value.load_state_dict(checkpoint[name])
            self.state = TrainerState(**checkpoint["trainer"])
            self.report_progress(self.progress, f"Resumed from the checkpoint at {self.progress:.0%}")
