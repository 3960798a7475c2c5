import pytest
import torch

from adaptbench.testing import fault_in
from adaptbench.toolkit.networks import GradientSteps


class Smoothed(GradientSteps):
    def loss(self, output):
        return output.negative_log_likelihood() - 0.01 * output.logits.log_softmax(-1).mean(-1).sum()


class Unseeded(GradientSteps):
    def loss(self, output):
        return (output.logits * torch.randn_like(output.logits)).sum()


class Infinite(GradientSteps):
    def loss(self, output):
        return output.negative_log_likelihood() / 0


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("method", "check"), [(Smoothed, None), (Unseeded, "repeatable"), (Infinite, "finite")]
)
def test_a_users_loss_is_checked_on_a_tiny_network(method, check):
    fault = fault_in(method)
    assert (fault and fault.check) == check, fault
