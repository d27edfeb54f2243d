import pytest
import torch

from annotations.exceptions import GussetError
from annotations.hyperparameters import Hyperparameters
from annotations.schemes import STEEL_CORROSION
from ml_worker.training import trainer
from ml_worker.types import TrainingConfig


class LinearRegression:
    """Fits y = 2x."""

    def __init__(self, checkpoint_directory=None):
        torch.manual_seed(0)
        self.network = torch.nn.Linear(1, 1)
        self.batch_sizes = []
        self.messages = []
        hyperparameters = Hyperparameters(epochs=100, batch_size=8, learning_rate=0.2)
        self.config = TrainingConfig(
            [], STEEL_CORROSION, hyperparameters, None, None, self.record_progress, checkpoint_directory
        )

    def record_progress(self, fraction, message, **metrics):
        self.messages.append(message)

    def compute_loss(self, batch_size):
        self.batch_sizes.append(batch_size)
        x = torch.linspace(-1, 1, 8)[:, None]
        return (self.network(x) - 2 * x).square().mean()

    def fit_slope(self, compute_loss=None, **options):
        trainer.Trainer(self.network, compute_loss or self.compute_loss, 8, self.config, **options).fit()
        return self.network.weight.item()


def exhaust_memory(*arguments):
    return torch.empty(2**50)


def test_batch_size_halves_until_it_fits():
    problem = LinearRegression()
    slope = problem.fit_slope(lambda size: exhaust_memory() if size > 2 else problem.compute_loss(size))
    assert slope == pytest.approx(2, abs=0.05)
    assert problem.batch_sizes == [2] * 400
    assert "Out of memory on cpu: the batch is now 2" in problem.messages


def test_out_of_memory_at_batch_size_one_is_reported():
    with pytest.raises(GussetError, match="batch=1"):
        LinearRegression().fit_slope(exhaust_memory)


def test_out_of_memory_in_optimizer_step_is_reported(monkeypatch):
    monkeypatch.setattr(torch.optim.AdamW, "step", exhaust_memory)
    with pytest.raises(GussetError, match="batch=1"):
        LinearRegression().fit_slope()


def test_resumed_run_reaches_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(trainer, "MIN_INTERVAL_TO_DURATION_RATIO", 0)
    crashed = LinearRegression(tmp_path)
    with pytest.raises(ZeroDivisionError):
        crashed.fit_slope(lambda size: crashed.compute_loss(size) if len(crashed.batch_sizes) < 30 else 1 / 0)
    resumed = LinearRegression(tmp_path)
    assert resumed.fit_slope() == LinearRegression().fit_slope()
    assert len(resumed.batch_sizes) == 70
    assert resumed.messages[0] == "Resumed from the checkpoint at 30%"


def test_early_stopping_restores_best_weights():
    problem = LinearRegression()
    slopes = []

    def validate_model():
        slopes.append(problem.network.weight.item())
        return {"macro_f1": -abs(len(slopes) - 3)}

    assert problem.fit_slope(validate=validate_model, early_stopping_patience=4) == slopes[2]
    assert len(slopes) == 7


def test_non_finite_loss_is_reported():
    problem = LinearRegression()
    with pytest.raises(GussetError, match="diverged"):
        problem.fit_slope(lambda size: problem.compute_loss(size) * torch.nan)
